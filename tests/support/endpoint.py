"""A loopback HTTP server for the `http` trigger to call."""

import contextlib
import json
import ssl
import threading
from collections import deque
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    method: str
    path: str
    headers: Message  # Looked up in any letter case.
    body: bytes
    status: int | None = None  # None until it is answered.

    @property
    def json(self):
        return json.loads(self.body)


class Endpoint:
    """Records each request on arrival, and answers 200 unless told otherwise."""

    def __init__(self, host="127.0.0.1", certificate=None):
        self.requests = []
        self._statuses = deque()
        self._is_refused = None
        self._released = threading.Event()
        self._released.set()
        self._hangs_after_headers = False
        self._closed = False
        self._redirect = None
        self._flooding = False
        self._body, self._headers = b"", {}
        self._server = ThreadingHTTPServer((host, 0), _Handler, bind_and_activate=False)
        self._server.request_queue_size = 256
        self._server.endpoint = self
        self._certificate = certificate

    def __enter__(self):
        self._server.server_bind()
        self._server.server_activate()
        host, self.port = self._server.server_address
        self.url = f"{'https' if self._certificate else 'http'}://{host}:{self.port}"
        if self._certificate:
            identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            identity.load_cert_chain(*self._certificate)
            self._server.socket = identity.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closed = True
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def reply_with(self, *statuses):
        """Answer the next requests with these statuses, in order."""
        self._statuses.extend(statuses)

    def set_body(self, body, headers=None):
        """Of every answer. Anything but bytes is sent as JSON."""
        self._body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._headers = {"Content-Type": "application/json", **(headers or {})}

    def refuse(self, is_refused):
        """Answer 503 to each call for which this holds. None ends that."""
        self._is_refused = is_refused

    def hang(self, *, after_headers=False):
        """Answer nothing, or only the headers, until `release`."""
        self._hangs_after_headers = after_headers
        self._released.clear()

    def release(self):
        self._released.set()

    def redirect(self, url, status=307):
        self._redirect = (status, url)

    def flood(self):
        """Follow the headers with a body that never ends."""
        self._flooding = True

    def answer(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        self.requests.append(call := Call(handler.command, handler.path, handler.headers, body))
        if not self._hangs_after_headers:
            self._released.wait()
        if self._redirect:
            call.status, url = self._redirect
            handler.send_response(call.status)
            handler.send_header("Location", url)
        else:
            call.status = self._next_status(call)
            handler.send_response(call.status)
        length = {} if self._flooding else {"Content-Length": len(self._body)}
        for name, value in (length | self._headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        if self._hangs_after_headers:
            self._released.wait()
        handler.wfile.write(self._body)
        while self._flooding and not self._closed:
            handler.wfile.write(b"x" * 65536)

    def _next_status(self, call):
        if (is_refused := self._is_refused) and is_refused(call):
            return 503
        try:
            return self._statuses.popleft()
        except IndexError:
            return 200


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _answer(self):
        self.server.endpoint.answer(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _answer

    def log_message(self, *arguments):
        pass
