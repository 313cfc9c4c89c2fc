"""Where a definition declares keys, a patch gives what a forced server-side apply gives."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.openapi import Schemas
from eventrules.kube.merge.apply import preview_apply
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from tests.support.custom_lists import GADGETS, GROUP, SCHEMA, gadget
from tests.support.merge_samples import REPLACE

OBJECTS = 20
PATCHES_EACH = 12
APPLY = {"Content-Type": "application/apply-patch+yaml"}
AS_A_NEWCOMER = {"dryRun": "All", "fieldManager": "newcomer", "force": "true"}


class Specs:
    def __init__(self, seed):
        self._random = Random(seed)

    def next(self):
        return self._some_of(
            ports=self._ports(),
            tags=self._few("abcde"),
            parts=[self._part(name) for name in self._few("wxyz")],
            volumes=[{"id": each, "name": "same"} for each in self._few("klm")],
            zones={zone: self._few("abc") for zone in self._few(["east", "west"])},
            steps=[{"run": step} for step in self._few("pqr")],
        )

    def _part(self, name):
        size = {"size": self._some_of(x=self._random.randrange(2), y=self._random.randrange(2))}
        return {"id": name, **self._some_of(tags=self._few("abcd"), ports=self._ports(), **size)}

    def _ports(self):
        ports = []
        for port, protocol in self._few([(80, "TCP"), (80, "UDP"), (443, "TCP"), (53, "UDP")]):
            is_implied = protocol == "TCP" and self._random.random() < 0.5
            key = {"port": port} if is_implied else {"port": port, "protocol": protocol}
            ports.append(key | self._some_of(note=self._random.choice("mn")))
        return ports

    def _few(self, choices):
        return self._random.sample(choices, self._random.randint(1, min(3, len(choices))))

    def _some_of(self, **fields):
        return {key: value for key, value in fields.items() if self._random.random() < 0.6}


@pytest.mark.kubernetes("1.29", "the order in which an apply merges a set")
async def test_a_patch_merges_declared_lists_as_an_apply_does(cluster, namespace):
    cluster.install_crd(GROUP, "Gadget", "gadgets", schema=SCHEMA)
    async with connect(load_credentials(cluster.kubeconfig, None)) as client:
        served = await Discovery(client).resolve(GADGETS)
        resource = replace(served, schema=await Schemas(client).of(served))
    specs, kept = Specs("declared keys"), Counter()
    for number in range(OBJECTS):
        live = cluster.create(gadget(f"g{number}", namespace, specs.next()))
        path = cluster.path(live)
        for spec in (specs.next() for _ in range(PATCHES_EACH)):
            manifest = gadget(f"g{number}", namespace, spec)
            applied = cluster.expect("PATCH", path, manifest, headers=APPLY, query=AS_A_NEWCOMER)
            patch = spec | {key: [*spec[key], REPLACE] for key in spec.keys() & {"steps"}}
            resolved = resolve_patch(resource, live, spelled_out({"spec": patch}))
            patched = cluster.expect("PATCH", path, resolved.body, query={"dryRun": "All"})
            assert patched["spec"] == applied["spec"], (live["spec"], spec)

            saved = gadget(f"g{number}", namespace, live["spec"])  # With no managed fields.
            previewed = preview_apply(resource, saved, manifest, "newcomer")
            assert previewed["spec"] == resolved.result["spec"], (live["spec"], spec)
            kept.update(key for key in spec if len(applied["spec"][key]) > len(spec[key]))
    assert min(kept[key] for key in ("ports", "tags", "parts", "volumes", "zones")) >= 10
    assert kept["steps"] == 0
