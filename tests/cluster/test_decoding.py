import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.cluster.errors import ClusterError, api_error
from eventrules.cluster.http import stream
from eventrules.cluster.http.stream import EventReader
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.objects import Resource
from eventrules.language.text import printable

NODES = Resource("", "v1", "Node", "nodes", False)


def line(**body):
    return json.dumps({"type": "ADDED", "object": body}, ensure_ascii=False).encode() + b"\n"


@given(st.lists(st.text(), max_size=5), st.integers(1, 80))
def test_events_are_the_same_however_the_bytes_are_split(texts, size):
    data = b"".join(line(text=text) for text in texts) + b'\r\n{"type": "cut'
    reader = EventReader()
    found = [e for at in range(0, len(data), size) for e in reader.feed(data[at : at + size])]
    assert [json.loads(bytes(event.object))["text"] for event in found] == texts


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(stream, "MAX_EVENT_BYTES", 10)
    with pytest.raises(ClusterError, match="larger than"):
        EventReader().feed(b"x" * 11)


def test_each_body_is_a_fresh_copy_with_its_kind():
    snapshot = Snapshot(b'{"metadata": {"name": "a", "labels": null}}', NODES)
    snapshot.body()["metadata"].clear()
    assert (snapshot.name, snapshot.namespace, snapshot.labels) == ("a", "", {})
    metadata = {"name": "a", "labels": None}
    assert snapshot.body() == {"apiVersion": "v1", "kind": "Node", "metadata": metadata}


def test_a_retained_snapshot_lets_go_of_its_buffer():
    buffer = line(metadata={"name": "a"})
    alone = sys.getrefcount(buffer)
    snapshot = Snapshot(stream._EVENT.decode(buffer).object, NODES)
    assert sys.getrefcount(buffer) > alone
    assert snapshot.retain().body()["metadata"] == {"name": "a"}
    assert sys.getrefcount(buffer) == alone


def test_an_object_too_deep_to_parse_has_a_name_but_no_false_body():
    deep = line(metadata={"name": 'a"[{'}, spec="X").replace(b'"X"', b"[" * 10**5 + b"]" * 10**5)
    [event] = EventReader().feed(deep)
    snapshot = Snapshot(event.object, NODES)
    assert snapshot.name == 'a"[{'
    with pytest.raises(ClusterError, match="too deeply"):
        snapshot.body()


@given(st.binary() | st.text().map(lambda text: json.dumps({"message": text * 200}).encode()))
def test_any_refusal_is_one_short_printable_line(body):
    text = str(api_error(body, 502))
    assert printable(text) == text
    assert len(text) < 1200
