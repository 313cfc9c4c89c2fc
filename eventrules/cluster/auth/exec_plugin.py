"""Credentials from a program, as EKS, GKE and AKS issue them.

The program runs when first needed, when its credential has expired, and after a 401. Calls that
arrive meanwhile share that run. Its standard error is ours, so login prompts are seen. Its
standard output is never shown.
"""

import asyncio
import base64
import math
import os
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec

from eventrules.cluster.auth.endpoint import Endpoint
from eventrules.cluster.auth.identity import Identity, bearer
from eventrules.cluster.auth.kubeconfig import Section
from eventrules.cluster.caches import SingleFlight
from eventrules.cluster.errors import CredentialsError, short_line

V1 = "client.authentication.k8s.io/v1"
V1BETA1 = "client.authentication.k8s.io/v1beta1"
# Long enough for a login in a browser. A hung plugin must not stop us for ever.
TIMEOUT_SECONDS = 300.0
MAX_OUTPUT_BYTES = 1024 * 1024


class _ExecStatus(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _ExecStatus


class ExecPlugin:
    def __init__(self, spec: Section, cluster: Section, endpoint: Endpoint) -> None:
        self._argv = [_command(spec), *spec.texts("args")]
        self._env = {item.text("name"): item.text("value") for item in spec.sections("env")}
        self._api_version = _api_version(spec)
        self._mode = _interactive_mode(spec)
        self._hint = short_line(spec.text("installHint"))
        self._spec: dict[str, Any] = {}
        if spec.get("provideClusterInfo", bool):
            self._spec["cluster"] = _cluster_info(cluster, endpoint)
        self._title = f"the credential plugin {short_line(self._argv[0], 200)}"
        self._identity: Identity | None = None
        self._expires = math.inf
        self._renewal = SingleFlight(self._renew)

    async def get(self, rejected: Identity | None = None) -> Identity:
        # The wall clock, because the monotonic one stands still while a laptop sleeps.
        if rejected is self._identity or time.time() >= self._expires:
            self._identity = None
        return self._identity or await self._renewal.run()

    async def close(self) -> None:
        await self._renewal.cancel()

    async def _renew(self) -> Identity:
        status = self._parse(await self._run())
        certificate, key = status.client_certificate_data or "", status.client_key_data or ""
        if bool(certificate) != bool(key) or not (status.token or certificate):
            raise self._error("gave neither a token nor a certificate with its key")
        authorization = bearer(status.token, f"the token of {self._title}") if status.token else ""
        expiry = status.expiration_timestamp
        self._expires = expiry.timestamp() if expiry else math.inf
        self._identity = Identity(authorization, certificate.encode(), key.encode())
        return self._identity

    def _parse(self, output: bytes) -> _ExecStatus:
        try:
            credential = msgspec.json.decode(output, type=_ExecCredential)
        except (ValueError, RecursionError):
            raise self._error("did not print an ExecCredential as JSON") from None
        if credential.api_version != self._api_version:
            raise self._error(
                f"answered as {short_line(credential.api_version, 60)}, but the kubeconfig asks "
                f"for {self._api_version}; upgrade the plugin or change `apiVersion`"
            )
        return credential.status

    async def _run(self) -> bytes:
        process = await self._start()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                output = await self._output(process)
                status = await process.wait()
        except TimeoutError:
            raise self._error(f"did not finish within {TIMEOUT_SECONDS:g}s") from None
        finally:
            await _end(process)
        if status:
            raise self._error(f"failed with exit status {status}; you may need to log in again")
        return output

    async def _output(self, process: asyncio.subprocess.Process) -> bytes:
        assert process.stdout is not None
        try:
            await process.stdout.readexactly(MAX_OUTPUT_BYTES)
        except asyncio.IncompleteReadError as end:
            return end.partial
        raise self._error("printed 1 MiB or more, which is no ExecCredential")

    async def _start(self) -> asyncio.subprocess.Process:
        interactive = self._mode != "Never" and os.isatty(0)
        if self._mode == "Always" and not interactive:
            raise self._error("has `interactiveMode: Always`, but standard input is no terminal")
        info = {
            "kind": "ExecCredential",
            "apiVersion": self._api_version,
            "spec": {**self._spec, "interactive": interactive},
        }
        env = {**os.environ, **self._env}
        env["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(info).decode()
        try:
            return await asyncio.create_subprocess_exec(
                *self._argv,
                env=env,
                stdin=None if interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
            )
        except FileNotFoundError:
            fix = self._hint or "install it, or put it on PATH"
            raise self._error(f"was not found; {fix}") from None
        except OSError as error:
            raise self._error(f"could not be started: {error.strerror}") from None
        except ValueError:
            raise self._error("has an argument or variable that no program can take") from None

    def _error(self, problem: str) -> CredentialsError:
        return CredentialsError(f"{self._title} {problem}")


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            process.kill()
        with suppress(TimeoutError):  # A child of the plugin may keep the pipe open.
            await asyncio.wait_for(process.communicate(), 1)


def _command(spec: Section) -> str:
    command = spec.text("command")
    if not command:
        raise spec.error("`exec` needs a `command`")
    return str(spec.path("command")) if os.sep in command else command


def _api_version(spec: Section) -> str:
    version = spec.text("apiVersion")
    if version not in (V1, V1BETA1):
        raise spec.error(
            f"`exec.apiVersion` must be {V1} or {V1BETA1}; "
            "write the kubeconfig again with a current version of your provider's tool"
        )
    return version


def _interactive_mode(spec: Section) -> str:
    default = "IfAvailable" if spec.text("apiVersion") == V1BETA1 else ""
    mode = spec.text("interactiveMode") or default
    if mode not in ("Never", "IfAvailable", "Always"):
        raise spec.error("`exec.interactiveMode` must be Never, IfAvailable or Always")
    return mode


def _cluster_info(cluster: Section, endpoint: Endpoint) -> dict[str, Any]:
    extensions = {
        item.text("name"): item.values.get("extension") for item in cluster.sections("extensions")
    }
    optional = {
        "tls-server-name": endpoint.tls_server_name,
        "insecure-skip-tls-verify": endpoint.insecure,
        "certificate-authority-data": base64.b64encode(endpoint.authority).decode(),
        "proxy-url": cluster.text("proxy-url"),
        "disable-compression": cluster.get("disable-compression", bool),
    }
    return {
        "server": cluster.text("server"),
        **{key: value for key, value in optional.items() if value},
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }
