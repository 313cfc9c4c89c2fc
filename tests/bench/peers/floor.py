"""The least that Python can do: no rules, retries, version checks or logs.

It decodes two fields of an unrelated pod, and asks for no compression and the smallest replies.
"""

import asyncio
import base64
import gc
import ssl
import sys

import aiohttp
import msgspec
import uvloop
from job import DONE, PREFIX, patch_for, team_labels

PATCH_HEADERS = {
    "Content-Type": "application/merge-patch+json",
    "Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
}
# With more than one rule on each pod, it sends a patch for each, one after the other.
TEAM_PATCHES = [
    msgspec.json.encode({"metadata": {"labels": team_labels(number)}})
    for number in range(1, int(sys.argv[2]))
]


class Head(msgspec.Struct, gc=False):
    name: str
    resourceVersion: str
    namespace: msgspec.Raw
    labels: msgspec.Raw


class Pod(msgspec.Struct, gc=False):
    metadata: Head
    spec: msgspec.Raw


class Spec(msgspec.Struct, gc=False):
    nodeName: str = ""
    tolerations: list = []


class Page(msgspec.Struct, gc=False):
    metadata: dict
    items: list[Pod]


class Event(msgspec.Struct, gc=False):
    type: str
    object: Pod


decode = msgspec.json.decode
decode_page = msgspec.json.Decoder(Page).decode
decode_events = msgspec.json.Decoder(Event).decode_lines
decode_spec = msgspec.json.Decoder(Spec).decode


async def patch(session, pod):
    head, spec = pod.metadata, decode_spec(pod.spec)
    if spec.nodeName or DONE in decode(head.labels):
        return
    path = f"/api/v1/namespaces/{decode(head.namespace)}/pods/{head.name}"
    for body in (msgspec.json.encode(patch_for(spec.tolerations)), *TEAM_PATCHES):
        async with session.patch(path, data=body, headers=PATCH_HEADERS) as reply:
            await reply.read()


async def follow(session, tasks):
    query = {"limit": "500", "continue": ""}
    while True:
        async with session.get("/api/v1/pods", params=query) as reply:
            page = decode_page(await reply.read())
        for pod in page.items:
            if pod.metadata.name.startswith(PREFIX):
                tasks.create_task(patch(session, pod))
        version = page.metadata["resourceVersion"]
        query["continue"] = page.metadata.get("continue")
        page = pod = None
        if not query["continue"]:
            break
    while True:  # The server ends watches, and drops those that fall behind.
        query, rest = {"watch": "1", "resourceVersion": version}, b""
        async with session.get("/api/v1/pods", params=query) as reply:
            while chunk := await reply.content.readany():
                lines, _, rest = (rest + chunk).rpartition(b"\n")
                for event in decode_events(lines):
                    head = event.object.metadata
                    version = head.resourceVersion
                    if event.type == "ADDED" and head.name.startswith(PREFIX):
                        tasks.create_task(patch(session, event.object))


async def main(config):
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    session = aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=authority), limit=32),
        headers={"Authorization": f"Bearer {user['token']}", "Accept-Encoding": "identity"},
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    gc.freeze()
    async with session, asyncio.TaskGroup() as tasks:
        await follow(session, tasks)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as kubeconfig:  # noqa: PTH123 - pathlib is one more import.
        uvloop.run(main(decode(kubeconfig.read())))
