"""What one scenario runs on: a new sandbox, a release of Spark and an engine."""

from contextlib import closing, contextmanager

from eventrules.sandbox import ControlPlane
from tests.spark.engine import Engine
from tests.spark.job import Job
from tests.spark.processes import Processes
from tests.support.admission import Policies, printed_policies
from tests.support.cluster import Cluster
from tests.support.recipes import RULES


class Testbed:
    def __init__(self, cluster, processes, spark, page, engine_command):
        self.cluster, self.page = cluster, page
        self.engine = Engine(cluster, processes, engine_command)
        self._processes, self._spark = processes, spark
        for name, text in page.templates.items():
            (processes.folder / name).write_text(text)

    def submit(self, command):
        return Job(self.cluster, self._processes, self._spark, command, self.engine.check)

    def start_recipe(self, name):
        self.engine.start(name, (RULES / f"{name}.yaml").read_text("utf-8"))

    def install_policies(self, name):
        print(f"$ eventrules admission {name}.yaml --api-version v1beta1")
        Policies(self.cluster).install(printed_policies(RULES / f"{name}.yaml"))


@contextmanager
def new_testbed(spark, page, engine_command):
    with ControlPlane() as sandbox, closing(Cluster(sandbox)) as cluster, Processes() as processes:
        testbed = Testbed(cluster, processes, spark, page, engine_command)
        try:
            yield testbed
        finally:
            testbed.engine.stop()
