"""Kubeconfig files and credential plugins for tests."""

import json
import sys

V1 = "client.authentication.k8s.io/v1"
_PLUGIN = """\
import json, os, pathlib, sys
folder = pathlib.Path(__file__).parent
with (folder / "runs").open("a") as runs:
    run = {"info": json.loads(os.environ["KUBERNETES_EXEC_INFO"]), "args": sys.argv[1:]}
    print(json.dumps({**run, "region": os.environ.get("REGION")}), file=runs)
exec((folder / "action").read_text())
"""


def write_kubeconfig(path, *, name="test", cluster=None, user=None, namespace=None, current=True):
    """One context, cluster and user, all with the same name."""
    cluster = {"server": "https://127.0.0.1:6443", **(cluster or {})}
    context = {"cluster": name, "user": name, "namespace": namespace}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name if current else "",
        "contexts": [{"name": name, "context": context}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {}}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config, indent=1, default=str))
    return path


class Plugin:
    """An exec plugin that records its runs. `spec` suits a kubeconfig in the same folder."""

    def __init__(self, folder):
        self._folder = folder
        (folder / "runs").touch()
        (folder / "plugin").write_text(f"#!{sys.executable} -S\n{_PLUGIN}")
        (folder / "plugin").chmod(0o755)
        self.spec = {"apiVersion": V1, "command": "./plugin", "interactiveMode": "Never"}

    def does(self, code):
        (self._folder / "action").write_text(code)

    def gives(self, api_version=V1, **status):
        credential = {"apiVersion": api_version, "kind": "ExecCredential", "status": status}
        self.does(f"print({json.dumps(credential)!r})")

    @property
    def runs(self):
        return [json.loads(line) for line in (self._folder / "runs").read_text().splitlines()]
