from textwrap import dedent

from eventrules.cli.output.diffs import render_diff


def test_only_changes_are_shown_under_their_keys():
    main = {"name": "main", "image": "old", "args": ["x"]}
    before = {"metadata": {"name": "a"}, "spec": {"containers": [{"name": "side"}, main], "k": 1}}
    containers = [{"name": "side"}, {**main, "image": "new"}, {"name": "added"}]
    after = {"metadata": {"name": "a", "managedFields": [{}]}, "spec": {"containers": containers}}
    expected = """\
            spec:
              containers:
                # 1 unchanged
                - name: main
        -         image: old
        +         image: new
        +       - name: added
        -     k: 1"""
    assert render_diff(before, after) == dedent(expected)


def test_a_change_of_type_alone_is_shown():
    assert render_diff({"k": 1}, {"k": True}) == "-   k: 1\n+   k: true"


def test_text_from_objects_cannot_steer_the_terminal_or_pass_for_a_line():
    hostile = "\x1b[2J\u202e\r\x85\u2028- removed"
    diff = render_diff({hostile: {"a": "one\ntwo"}}, {hostile: {"a": hostile, "b": "x\n- y"}})
    assert all(line.isprintable() for line in diff.split("\n"))
    assert [line[0] for line in diff.split("\n") if "- y" in line or 'a: "' in line] == ["+", "+"]


def test_colour_marks_added_and_removed_lines():
    diff = render_diff({"k": 1}, {"k": 2}, colour=True)
    assert diff == "\x1b[31m-   k: 1\x1b[0m\n\x1b[32m+   k: 2\x1b[0m"


def test_repeated_entries_are_kept_where_they_can_be():
    before, after = ["-v", "a", "-v", "b", "-v", "c"], ["-v", "b", "-v", "c", "-v", "d"]
    lines = render_diff({"args": before}, {"args": after}).splitlines()
    assert [line[0] for line in lines if line[0] != " "] == ["-", "-", "+", "+"]
