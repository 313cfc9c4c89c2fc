"""A stand-in for a kubelet on loopback, from which the real API server reads logs."""

import contextlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from urllib.parse import parse_qsl, urlsplit

from tests.support.cluster import node

HANGS, ENDLESS, FAILS = object(), object(), object()


class Kubelet:
    """Serves the node `name`. A container with no log is answered as one that has not started."""

    name = "logs-node"

    def __init__(self, cluster, control_plane):
        self.requests = []  # Each as (pod, container).
        self._logs = {}
        self._cluster = cluster
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.kubelet = self
        identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.load_cert_chain(*control_plane.serving_certificate)
        self._server.socket = identity.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        host, port = self._server.server_address
        manifest = node(self.name)
        manifest["status"] |= {
            "addresses": [{"type": "InternalIP", "address": host}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        }
        self._cluster.create(manifest)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def set_log(self, pod, log, container="main", *, previous=False):
        """`log` is bytes, HANGS, ENDLESS or FAILS."""
        self._logs[pod, container, previous] = log

    def answer(self, handler):
        url = urlsplit(handler.path)
        query, (pod, container) = dict(parse_qsl(url.query)), url.path.split("/")[-2:]
        self.requests.append((pod, container))
        log = self._logs.get((pod, container, query.get("previous") == "true"))
        if log is HANGS:
            self._closed.wait()
            return
        handler.send_response(400 if log is None else 500 if log is FAILS else 200)
        handler.end_headers()
        while log is ENDLESS and not self._closed.wait(0.01):
            handler.wfile.write(b"x" * 65536)
        if isinstance(log, bytes):
            lines = b"".join(BytesIO(log).readlines()[-int(query.get("tailLines", 0)) :])
            handler.wfile.write(lines[: int(query.get("limitBytes", len(lines)))])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with contextlib.suppress(OSError):
            self.server.kubelet.answer(self)

    def log_message(self, *arguments):
        pass
