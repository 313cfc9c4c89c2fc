"""Helm and kustomize, and a stand-in for the kubelet's part in starting a Deployment's pod."""

import base64
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

import urllib3
import yaml

from eventrules.analysis.permissions import Need
from eventrules.analysis.roles import policy_rules
from eventrules.sandbox.packages import install
from tests.support.engine import Process
from tests.support.selection import REAL_CACHE

ROOT = Path(__file__).parents[2]
BASE, CHART = ROOT / "deploy/base", ROOT / "deploy/helm/eventrules"
LIVY = ROOT / "rules/livy-tolerations.yaml"
_TOOLS = ["kubernetes-helm==4.2.0", "kustomize==5.8.1"]


def install_tools(name, specs):
    """Like the sandbox's `install`, but it also works in a test that is not live."""
    with patch.dict(os.environ, XDG_CACHE_HOME=REAL_CACHE):
        return install(name, specs)


def tools_folder():
    return install_tools("deploy-tools", _TOOLS)


def tool(name, *arguments, stdin="", status=0):
    """Its output, or with a `status` other than 0, its complaint."""
    command = [tools_folder() / name, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def reserve_address():
    """A socket and its address, which no parallel test can be given until the socket is closed.

    A server can listen there, because both set SO_REUSEADDR and this socket never listens.
    """
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation, f"127.0.0.1:{reservation.getsockname()[1]}"


def objects_in(text):
    return [each for each in yaml.safe_load_all(text) if each]


def only(kind, objects):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


def chart(*options, values="", status=0, namespace="eventrules", release="eventrules"):
    call = ["template", release, CHART, "-n", namespace, "-f", "-", *options]
    output = tool("helm", *call, stdin=values, status=status)
    return output if status else objects_in(output)


def pod_spec(objects):
    return only("Deployment", objects)["spec"]["template"]["spec"]


def rbac_of(objects):
    """Without labels, and without the entries that a wider one covers."""
    found = {}
    for each in objects:
        if "Role" in each["kind"]:
            each["metadata"].pop("labels", None)
            found[each["kind"], each["metadata"].get("namespace")] = each
    assert found
    roles = {place or "": each for (_, place), each in found.items() if "rules" in each}
    entries = policy_rules(
        Need(place, *parts, name)
        for place, role in roles.items()
        for entry in role["rules"]
        for parts in product(entry["apiGroups"], entry["resources"], entry["verbs"])
        for name in entry.get("resourceNames", [""])
    )
    for place, role in roles.items():
        role["rules"] = entries[place]
    return found


def printed_rbac(*arguments):
    done = Process("rbac", *arguments).wait()
    assert done.status == 0, done.stderr
    return done.stdout


@cache
def livy_values():
    return printed_rbac(LIVY, "--helm-values")


@contextmanager
def running_pod(cluster, deployment, folder):
    """Gives the process, its token, and a function that fetches from its port.

    The mounts move into `folder`, and the ports to free ones on loopback. Nothing else differs.
    """
    namespace, spec = deployment["metadata"]["namespace"], deployment["spec"]["template"]["spec"]
    [container] = spec["containers"]
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    api = f"/api/v1/namespaces/{namespace}"
    sources = {each["name"]: each["configMap"]["name"] for each in spec["volumes"]}
    moved = {}
    for each in container["volumeMounts"]:
        files = cluster.expect("GET", f"{api}/configmaps/{sources[each['name']]}")["data"]
        place = folder / each["name"]
        mount(place, files)
        moved[each["mountPath"]] = str(place)
        moved |= {f"{each['mountPath']}/{name}": str(place / name) for name in files}
    account = f"{api}/serviceaccounts/{spec['serviceAccountName']}"
    token = cluster.expect("POST", f"{account}/token", {"spec": {}})["status"]["token"]
    authority = cluster.control_plane.ca_file.read_text()
    mount(folder / "account", {"token": token, "namespace": namespace, "ca.crt": authority})
    reservation, address = reserve_address()
    listen = f"--listen=:{ports['http']}"
    [rules] = (each["mountPath"] for each in container["volumeMounts"] if each["name"] == "rules")
    assert {rules, listen} <= set(container["args"])
    moved[listen] = f"--listen={address}"
    if "webhooks" in ports:
        webhooks = f"--webhooks=:{ports['webhooks']}"
        assert webhooks in container["args"]
        moved[webhooks] = "--webhooks=127.0.0.1:0"
    server = urlsplit(cluster.control_plane.server)
    environment = {
        "EVENTRULES_SERVICE_ACCOUNT_DIR": str(folder / "account"),
        "KUBERNETES_SERVICE_HOST": server.hostname,
        "KUBERNETES_SERVICE_PORT": str(server.port),
        "KUBECONFIG": "",
    }

    def secret(reference):
        data = cluster.expect("GET", f"{api}/secrets/{reference['name']}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    for source in container.get("envFrom", []):
        environment |= secret(source["secretRef"])
    for variable in container.get("env", []):
        if reference := variable.get("valueFrom", {}).get("secretKeyRef"):
            environment[variable["name"]] = secret(reference)[reference["key"]]
        else:
            environment[variable["name"]] = moved.get(variable["value"], variable["value"])

    def fetch(path):
        try:
            with urllib3.connection_from_url(f"http://{address}", retries=False) as pool:
                reply = pool.request("GET", path)
        except urllib3.exceptions.HTTPError:
            return None
        return reply.data.decode() if reply.status == 200 else None

    process = Process(*(moved.get(each, each) for each in container["args"]), env=environment)
    try:
        yield process, token, fetch
    finally:
        print(process.kill().stderr)  # Shown if the test has failed.
        reservation.close()


def mount(folder, files):
    """Lays the files out as the kubelet does, and like it, replaces earlier ones all at once."""
    folder.mkdir(parents=True, exist_ok=True)
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
