"""What an operator sees behind a proxy that holds a watch's headers until its first event."""

from tests.support.cluster import config_map
from tests.support.operations import LISTEN, Listener
from tests.support.proxy import HoldHeaders, Respond

MAPS = """
name: maps
watch: {resource: configmaps, namespaces: [$NS]}
triggers:
  - log: seen
"""


def test_probes_and_metrics_recover_with_no_event(engines, cluster, namespace, proxy):
    outage = proxy.inject(Respond(429), watch=True, times=None)
    proxy.inject(HoldHeaders(), watch=True, times=None)
    engine = engines.start(MAPS, *LISTEN)
    listener = Listener(engine)
    listener.wait_for("watch_state", 1, rule="maps", state="failing")
    outage.remove()
    listener.wait_for("watch_state", 1, rule="maps", state="watching")
    assert listener.is_ready()
    cluster.create(config_map("a", namespace))
    engine.wait_for_actions()
    assert listener.value("watch_state", rule="maps", state="failing") == 0
    assert engine.stderr.count("cannot list or watch") == 1
