"""The pinned releases of Spark, installed into the user's cache with the Java that each needs."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from eventrules.sandbox import SandboxError, install
from eventrules.sandbox.packages import cache_folder


@dataclass(frozen=True)
class Release:
    version: str
    java: str
    executor_class: str
    python: str | None = None  # For a release that cannot use this Python.


CURRENT = Release("4.3.0", "17", "org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend")
OLD = Release("2.4.8", "8", "org.apache.spark.executor.CoarseGrainedExecutorBackend", python="3.7")

# The first two suit JVMs that live for seconds. The last leaves nothing in /tmp.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
# Which of the two variables reaches a build depends on the version of pip.
_PIP_SETTINGS = dict.fromkeys(
    ("PIP_CONSTRAINT", "PIP_BUILD_CONSTRAINT"),
    Path(__file__).with_name("build-constraints.txt").as_uri(),
)


@dataclass(frozen=True)
class Spark:
    release: Release
    home: Path
    java: Path
    python: Path

    def submit_command(self, settings, *arguments):
        options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
        return [self.home / "bin/spark-submit", *options, *arguments]

    def environment(self, folder, kubeconfig):
        """All that Spark's processes get, so the user's own settings and clusters stay out."""
        return {
            "PATH": f"{self.java.parent}:/usr/bin:/bin",
            "HOME": str(folder),
            "JAVA_TOOL_OPTIONS": f"{_JAVA_OPTIONS} -Djava.io.tmpdir={folder} -Duser.home={folder}",
            "KUBECONFIG": str(kubeconfig),
            "KUBERNETES_AUTH_TRYSERVICEACCOUNT": "false",
            "PYSPARK_PYTHON": str(self.python),
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_LOCAL_IP": "127.0.0.1",
        }


def installed(release):
    specs = [f"openjdk={release.java}", *([f"python={release.python}"] if release.python else [])]
    programs = install(f"java-{release.java}", specs)
    python = programs / "python" if release.python else Path(sys.executable)
    return Spark(release, _pyspark(release.version), programs / "java", python)


def _pyspark(version):
    home = cache_folder() / f"pyspark-{version}"
    if not home.exists():
        print(f"Installing pyspark {version} into {home} (first use only)", file=sys.stderr)
        # It gets its name last, so an interrupted install is never taken for a whole one.
        with tempfile.TemporaryDirectory(prefix=f"{home.name}.", dir=home.parent) as target:
            pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check"]
            options = ["--no-deps", "--no-compile", "--no-cache-dir", "--target", target]
            command = [*pip, *options, f"pyspark=={version}"]
            # An interrupted pip leaves its download behind, so that goes in this folder too.
            environment = os.environ | _PIP_SETTINGS | {"TMPDIR": target}
            if subprocess.call(command, stdout=sys.stderr, env=environment):
                raise SandboxError(f"pip could not install pyspark {version}")
            if not home.exists():  # Another run may have been quicker.
                Path(target, "pyspark").rename(home)
    return home
