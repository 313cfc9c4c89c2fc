"""Runs the real `eventrules run`, with only the Roles that `eventrules rbac` prints."""

import contextlib
import subprocess

import yaml

from tests.spark.errors import CheckError
from tests.support.engine import COMMAND

STOP_TIMEOUT = 30


class Engine:
    """`command` stands for `eventrules`. In it, `{folder}` is where the engine's files are."""

    def __init__(self, cluster, processes, command):
        self._cluster, self._processes, self._process = cluster, processes, None
        self._folder = processes.folder / "engine"
        self._folder.mkdir()
        self._folder.chmod(0o755)
        self._command = [word.replace("{folder}", str(self._folder)) for word in command]

    def start(self, name, rules):
        path, user = self._write(f"{name}.yaml", rules), self._cluster.user([])
        self._grant(user, path)
        kubeconfig = self._write("kubeconfig", user.kubeconfig.read_text())
        print("$ eventrules run", path.name, "--kubeconfig", kubeconfig.name)
        command = [*self._command, "run", path, "--kubeconfig", kubeconfig]
        try:
            self._process = self._processes.start(command)
        except OSError as error:
            raise CheckError(f"cannot run {command[0]}: {error.strerror}") from error

    def check(self):
        if self._process and self._process.poll() is not None:
            raise CheckError(f"the engine exited with {self._process.returncode}")

    def stop(self):
        """Gently, because a container's client can pass SIGTERM on, but not SIGKILL."""
        if process := self._process:
            self._process = None
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT)

    def _grant(self, user, path):
        print(f"$ eventrules rbac {path.name} --service-account {user.name}")
        command = [*COMMAND, "rbac", path, "--service-account", user.name]
        printed = yaml.safe_load_all(subprocess.check_output(command))
        for manifest in [self._cluster.create(each) for each in printed]:
            rules, namespace = manifest.get("rules", []), manifest["metadata"].get("namespace")
            user.wait_until_granted(rules, namespace)
            for rule in rules:
                verbs, resources = ", ".join(rule["verbs"]), ", ".join(rule["resources"])
                print(f"  {resources} in {namespace or 'the whole cluster'}: {verbs}")

    def _write(self, name, text):
        path = self._folder / name
        path.write_text(text)
        path.chmod(0o644)  # For a container's user. The folder above keeps other users out.
        return path
