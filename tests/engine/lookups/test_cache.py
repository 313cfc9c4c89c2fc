"""What a cache keeps decoded, which is most of the memory of a watched list."""

import asyncio

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.lookups.cache import Cache, IndexKey
from eventrules.kube.objects import Resource
from eventrules.planning.queries import Coverage, ListObjects
from tests.support.virtual_time import on_virtual_time

PODS = Resource("", "v1", "Pod", "pods", True)
EVERY_POD = IndexKey.of(ListObjects(PODS, ""))


def mirror_of(*metadata):
    cache = Cache(Coverage(PODS))
    for each in metadata:
        cache.seen(Snapshot.of_body({"metadata": each}, PODS))
    return cache


@on_virtual_time
async def test_an_object_stays_decoded_for_as_long_as_it_is_asked_for():
    cache = mirror_of({"name": "a"})
    [first] = cache.answer(EVERY_POD)
    for _ in range(20):
        await asyncio.sleep(3)
        assert cache.answer(EVERY_POD)[0] is first
    await asyncio.sleep(11)
    [later] = cache.answer(EVERY_POD)
    assert later == first
    assert later is not first


async def test_objects_share_the_equal_parts_of_their_managed_fields():
    def pod(name):
        fields = {"f:spec": {"f:nodeName": {}}, "f:status": {f'k:{{"ip":"{name}"}}': {".": {}}}}
        return {"name": name, "managedFields": [{"fieldsV1": fields}, {"manager": "bare"}]}

    found = [each["metadata"] for each in mirror_of(pod("a"), pod("b")).answer(EVERY_POD)]
    assert found == [pod("a"), pod("b")]
    one, other = (each["managedFields"][0]["fieldsV1"] for each in found)
    assert one["f:spec"] is other["f:spec"]
