import pytest

from eventrules.kube.diff import changes, shows_change

A, B, C = {"key": "a"}, {"key": "b"}, {"key": "c"}


def test_changes_names_each_leaf_and_takes_lists_whole():
    before = {"same": 1, "gone": 2, "map": {"list": [1]}}
    after = {"same": 1, "map": {"list": [1, 2]}, "new": {"deep": 3}}
    assert list(changes(before, after)) == [
        (("gone",), 2, None),
        (("map", "list"), [1], [1, 2]),
        (("new", "deep"), None, 3),
    ]


@pytest.mark.parametrize(
    ("before", "after", "live", "landed"),
    [
        (1, 2, 2, True),
        (1, 2, 1, False),
        (1, 2, 3, False),
        (1, None, None, True),
        (1, None, 1, False),
        (1, True, 1, False),
        (None, {"a": 1}, {"a": 1, "later": 2}, True),
        (None, {"a": 1}, "text", False),
        ({"a": 1}, {}, None, True),
        ({"a": 1}, {}, {"a": 1}, False),
        ({"a": 1}, {}, {"later": 2}, True),
        ([A], [A, B], [A, B, C], True),
        ([A], [A, B], [A, {**B, "default": 1}], True),
        ([A], [A, B], [A, C], False),
        ([A], [A, A], [A], False),
        ([A], [A, A], [A, A], True),
        ([A, B], [A], [A, C], True),
        ([A, B], [A], [A, B], False),
        ([A], [], None, True),
        ([A, B], [B, A], [A, B], False),
        ([A, B], [B, A], [B, A], True),
        ([{**A, "x": 1}], [A], [{**A, "x": 1}], False),
        ([{**A, "x": [1]}], [{**A, "x": [1, 2]}], [{**A, "x": [1]}], False),
    ],
)
def test_a_write_is_recognised_beside_defaults_and_later_edits(before, after, live, landed):
    def whole(value, **others):
        return {"spec": {"kept": 0, **others, **({} if value is None else {"field": value})}}

    assert shows_change(whole(live, other=1), whole(before), whole(after)) is landed
