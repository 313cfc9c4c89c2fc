import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.cluster.errors import ClusterError
from eventrules.cluster.listwatch.list import next_size
from eventrules.cluster.listwatch.pages import PageReader

MEBIBYTE = 2**20
# Whatever looks like the text between two items, or like the start or the end of their list.
KEYS = st.sampled_from(["metadata", "items", 'a"items', "k"])
TEXTS = st.sampled_from(['},{"metadata":', '"items":[', "]}", "\\", "€"])
VALUES = st.recursive(
    TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2)
)
ITEMS = st.lists(st.builds(lambda value: {"metadata": value}, VALUES), max_size=8)


def encoded(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def read(text, chunk_size, batch_bytes=1):
    """The items that came early, the others, and the list's version."""
    reader = PageReader(batch_bytes)
    chunks = (text[at : at + chunk_size] for at in range(0, len(text), chunk_size))
    early = [bytes(item) for chunk in chunks for item in reader.feed(chunk)]
    page = reader.finish()
    return early, [bytes(item) for item in page.items or ()], page.metadata.version


@given(items=ITEMS, others=ITEMS, chunk_size=st.integers(1, 200), data=st.data())
def test_every_item_comes_once_and_in_order(items, others, chunk_size, data):
    metadata = {"resourceVersion": "7", **data.draw(st.sampled_from([{}, {"items": others}]))}
    parts = [("metadata", metadata), ("items", items), ('other"items', others)]
    page = dict(data.draw(st.permutations(parts)))
    early, late, version = read(encoded(page), chunk_size)
    assert (early + late, version) == ([encoded(item) for item in items], "7")


def test_items_come_early_though_their_parts_look_like_items():
    item = {"apiVersion": "a/v1", "metadata": {"managedFields": [{"apiVersion": "a/v1"}] * 5}}
    early, late, _ = read(encoded({"items": [item] * 1000, "metadata": {}}), 1000, 4000)
    assert len(late) < 40
    assert early + late == [encoded(item)] * 1000


@pytest.mark.parametrize("chunk_size", [20, MEBIBYTE])
def test_an_item_too_deep_for_python_loses_no_neighbour(chunk_size):
    deep = b'{"metadata":' + b"[" * 5000 + b"]" * 5000 + b"}"
    items = [b'{"metadata":1}', deep, b'{"metadata":2}', b'{"metadata":3}']
    early, late, _ = read(b'{"metadata":{},"items":[' + b",".join(items) + b"]}", chunk_size)
    assert [each for each in early + late if len(each) < 20] == [items[0], *items[2:]]
    assert len(early + late) == 4


def test_a_page_that_is_cut_short_is_not_taken_for_a_whole_one():
    text = encoded({"metadata": {}, "items": [{"metadata": {}}] * 3})
    for end in range(len(text)):
        with pytest.raises(ClusterError):
            read(text[:end], 1)


@pytest.mark.parametrize(
    ("size", "mebibytes", "seconds", "expected"),
    [
        (500, 3, 0.1, 1000),
        (1000, 20, 0.1, 1000),
        (1000, 3, 1.5, 1000),
        (2000, 40, 0.1, 1000),
        (2000, 3, 3.0, 1000),
    ],
)
def test_pages_grow_only_while_they_are_small_and_quick(size, mebibytes, seconds, expected):
    assert next_size(size, mebibytes * MEBIBYTE, seconds) == expected
