"""One run of `spark-submit` against the sandbox."""

import math
import re
import time
from pathlib import Path

from tests.spark.errors import CheckError, expect
from tests.spark.kubelet import Kubelet

SCRIPTS = Path(__file__).parent
PATIENCE = 300  # Seconds for each step. Four JVMs start slowly on a busy machine.
POLL_INTERVAL = 0.2
PI_TOLERANCE = 0.02  # Twelve standard deviations of the job's estimate.
# Spark's own 10 s pass on a busy machine before a new JVM has made its first TLS connection.
TIMEOUTS = {
    f"spark.kubernetes.{client}.{phase}Timeout": PATIENCE * 1000
    for client in ("submission", "driver")
    for phase in ("connection", "request")
}


class Job:
    """Its pods start and end only while `wait` runs. `check_engine` raises to end a wait early."""

    def __init__(self, cluster, processes, spark, command, check_engine):
        self._cluster, self._processes, self._check_engine = cluster, processes, check_engine
        environment = spark.environment(processes.folder, cluster.kubeconfig)
        self._kubelet = Kubelet(cluster, processes, spark, environment)
        local_settings = {
            "spark.master": f"k8s://{cluster.control_plane.server}",
            "spark.kubernetes.container.image": "example.invalid/spark",
            "spark.ui.enabled": "false",  # It would listen on every address.
            **TIMEOUTS,
        }
        script = f"local://{SCRIPTS / command.script}"
        words = spark.submit_command(local_settings, *command.options, script, *command.arguments)
        print(f"$ {command}")
        self._submit = processes.start_logged("spark-submit", words, environment)

    def pods(self, role):
        return self._cluster.list("v1", "Pod", labels={"spark-role": role})

    def started(self, role):
        pods = self._kubelet.started.values()
        return [pod for pod in pods if pod["metadata"]["labels"]["spark-role"] == role]

    def wait(self, what, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            ended = self._submit.poll()  # Read first, so the condition sees what it left behind.
            self._kubelet.sync(self._cluster.list("v1", "Pod"))
            if value := condition():
                return value
            self._check_engine()
            if ended is not None or time.monotonic() > deadline:
                why = f"{PATIENCE} s passed" if ended is None else f"spark-submit gave {ended}"
                raise CheckError(f"{why} while waiting for {what}\n{self._processes.log_endings()}")
            time.sleep(POLL_INTERVAL)

    def wait_for_pod(self, role):
        return self.wait(f"the first {role} pod", lambda: self.pods(role))[0]

    def wait_until_hung(self, role, reason):
        """Return a pod that the scheduler turns down. It is an error if the job does not hang."""

        def turned_down():
            if self.started(role):
                raise CheckError(f"the job never hung: its {role} started with no help")
            return [pod for pod in self.pods(role) if _scheduling(pod).get("reason") == reason]

        pod = self.wait(f"the {role} to be {reason}", turned_down)[0]
        print(f"The job hangs. {pod['metadata']['name']} is {pod['status']['phase']}:")
        print(f"  {_scheduling(pod)['message']}")
        return pod

    def finish(self):
        """Wait for the job to succeed, and print its result."""
        self.wait("the job to finish", lambda: self._submit.poll() is not None)
        [driver] = self.pods("driver")
        result = re.search(r"Pi is roughly (\S+)", self._log_of(driver))
        if not result or abs(float(result[1]) - math.pi) > PI_TOLERANCE:
            raise CheckError(f"the job did not work out pi\n{self._processes.log_endings()}")
        for name, pod in self._kubelet.started.items():
            print(f"{name} ran on {pod['spec']['nodeName']}")
        expect("the driver's phase", driver["status"]["phase"], "Succeeded")
        print(result[0])

    def _log_of(self, pod):
        name = pod["metadata"]["name"]
        return self._processes.log(name) if name in self._kubelet.started else ""


def _scheduling(pod):
    conditions = pod["status"].get("conditions", [])
    return next((each for each in conditions if each["type"] == "PodScheduled"), {})
