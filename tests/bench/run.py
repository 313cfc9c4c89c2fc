"""Runs the chosen scenarios, and rewrites the results after each trial."""

import json
import os
import platform
import re
import subprocess
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

from eventrules import __version__
from eventrules.sandbox.versions import chosen_version
from tests.bench.api import connect
from tests.bench.chart import svg
from tests.bench.results import Results, number
from tests.bench.scenarios import SCENARIOS, in_turn
from tests.bench.tables import markdown
from tests.bench.trial import Setting, trial

_PEER_PACKAGES = {"kopf": "kopf", "watch-loop": "kubernetes-asyncio", "floor": "aiohttp"}


def say(text):
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


async def fill(api, pods):
    say(f"loading up to {pods:,} unrelated pods")
    await api.prepare()
    await api.populate(pods)


async def run(plane, load, options):
    (options.out / "trials").mkdir(parents=True, exist_ok=True)
    async with connect(plane) as api:
        await fill(api, load.pods)
        folder = options.out / "trials"
        setting = Setting(plane, api, load, folder, options.peers_python, options.profile)
        results = Results(await _about(setting, options.engines))
        for name, stages in SCENARIOS.items():
            for scenario in stages if name in options.scenarios else ():
                await _run_scenario(setting, name, scenario, options, results)
    results.complete = True
    _write(results, options.out)
    return results


async def _run_scenario(setting, name, scenario, options, results):
    if not (entrants := [each for each in scenario.entrants if each.engine in options.engines]):
        return
    if scenario.growth > 1:
        load = replace(setting.load, pods=setting.load.pods * scenario.growth)
        setting = replace(setting, load=load)
        await fill(setting.api, load.pods)
    for round_number in range(options.rounds or scenario.rounds):
        for entrant in in_turn(entrants, round_number):
            title = f"{name}-{entrant.name}-{round_number + 1}"
            say(title)
            async with trial(setting, entrant, title) as this:
                figures = await scenario.measure(this)
            say("  " + " ".join(f"{key}={number(value)}" for key, value in figures.items()))
            results.add(name, entrant.name, figures)
            _write(results, options.out)


def _write(results, folder):
    (folder / "results.json").write_text(json.dumps(asdict(results), indent=1) + "\n")
    (folder / "results.md").write_text(markdown(results), encoding="utf-8")
    if results.racers():
        (folder / "performance.svg").write_text(svg(results))


async def _about(setting, engines):
    packages = [package for engine, package in _PEER_PACKAGES.items() if engine in engines]
    script = "import importlib.metadata as m, sys; print(*map(m.version, sys.argv[1:]))"
    found = subprocess.check_output([setting.peers_python, "-c", script, *packages], text=True)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "load": asdict(setting.load),
        "pod_bytes": await setting.api.pod_bytes(),
        "machine": f"{len(os.sched_getaffinity(0))} cores of {model[1]}",
        "versions": {
            "eventrules": __version__,
            "Python": platform.python_version(),
            "Kubernetes": str(chosen_version()),
            **dict(zip(packages, found.split(), strict=True)),
        },
        "scheduler": setting.plane.scheduler,
        "profiler": setting.profiler,
    }
