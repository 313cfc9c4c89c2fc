"""A real Alertmanager, on loopback and with no peers."""

import re
from contextlib import closing, contextmanager

import urllib3
import yaml

from eventrules.sandbox.processes import ProcessGroup
from tests.support.debian import debian_program
from tests.support.waiting import wait_for

_NAME = "prometheus-alertmanager"


@contextmanager
def alertmanager(config):
    """Yields a function that sends it alerts, as Prometheus does."""
    program = debian_program(_NAME, _NAME, data="/usr/share/prometheus/alertmanager")
    with closing(ProcessGroup(program.parent)) as processes:
        folder = processes.folder
        (folder / "usr").symlink_to(program.parents[1])  # It does not start without its templates.
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        flags = {
            "config.file": folder / "config.yaml",
            "storage.path": folder / "data",
            "web.listen-address": "127.0.0.1:0",
            "cluster.listen-address": "",
        }
        processes.start(_NAME, flags)

        def port():
            processes.check()
            log = (folder / f"{_NAME}.log").read_text()
            return re.search(r'Listening on" address=127\.0\.0\.1:(\d+)', log)

        with urllib3.HTTPConnectionPool("127.0.0.1", int(wait_for(port)[1]), timeout=60) as pool:

            def send(*alerts):
                reply = pool.request("POST", "/api/v2/alerts", json=alerts)
                assert reply.status == 200, reply.data

            yield send
