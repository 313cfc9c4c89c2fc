"""A plain kubernetes-asyncio watch loop, in the manner of that library's examples."""

import asyncio
import sys

from job import DONE, PREFIX, patch_for
from kubernetes_asyncio import client, config, watch


async def main(kubeconfig):
    await config.load_kube_config(kubeconfig, persist_config=False)
    async with client.ApiClient() as api, watch.Watch() as watcher:
        core = client.CoreV1Api(api)
        async for event in watcher.stream(core.list_pod_for_all_namespaces):
            pod = event["object"]
            if event["type"] != "ADDED" or not pod.metadata.name.startswith(PREFIX):
                continue
            if pod.spec.node_name or DONE in (pod.metadata.labels or {}):
                continue
            patch = patch_for(event["raw_object"]["spec"].get("tolerations", []))
            await core.patch_namespaced_pod(pod.metadata.name, pod.metadata.namespace, patch)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
