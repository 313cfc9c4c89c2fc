"""When the rule files count as changed. Each poll is one call of `look`."""

import asyncio
import threading
import time
from dataclasses import replace

import pytest

from eventrules.service import reload, rule_files
from eventrules.service.reload import EMPTIED_FILE_POLLS, Reloader
from tests.support.operations import project
from tests.support.waiting import eventually


def rule(name, text="hello"):
    return f"name: {name}\nwatch: {{resource: pods}}\ntriggers: [log: {text}]\n"


def dry(name, text="hello"):
    return rule(name, text) + "dryRun: true\n"


class Watched:
    """A running Reloader that looks at the files only when the test lets it."""

    def __init__(self, path):
        self.reloader = Reloader([path], poll_seconds=0)
        self.used = []
        self._waiting = asyncio.Event()
        self._allowed = asyncio.Semaphore(0)
        self._real_look, self.reloader._look = self.reloader._look, self._gated_look
        self.task = asyncio.create_task(self.reloader.run(self._use))

    async def look(self, times=3):
        """By default enough to notice a change, see it stand, and confirm it after loading."""
        async with asyncio.timeout(60):
            for _ in range(times):
                await self._waiting.wait()
                self._waiting.clear()
                self._allowed.release()
            await self._waiting.wait()

    async def _gated_look(self, use):
        if asyncio.current_task() is not self.task:  # A look while the rules load.
            await asyncio.Future()
        self._waiting.set()
        await self._allowed.acquire()
        return await self._real_look(use)

    def _use(self, rules):
        self.used.append("".join(each.name for each in rules))


@pytest.fixture
async def watch():
    started = []
    yield lambda path: started.append(Watched(path)) or started[-1]
    for each in started:
        each.task.cancel()
        await asyncio.wait([each.task])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.yaml").write_text(rule("a"))
    (tmp_path / "b.yaml").write_text(rule("b") + "---\n" + rule("c"))
    return tmp_path


async def test_files_that_are_added_edited_and_removed_are_noticed(watch, folder):
    watched = watch(folder)
    (folder / "team").mkdir()
    (folder / "team" / "d.yml").write_text(rule("d"))
    await watched.look()
    (folder / "a.yaml").write_text(rule("z"))  # The same size, and perhaps the same time.
    await watched.look()
    (folder / "b.yaml").unlink()
    await watched.look()
    assert watched.used == ["abcd", "zbcd", "zd"]


@pytest.fixture
def using(tmp_path):
    base = "params: {dryRun: false}\n---\n" + rule("a") + "dryRun: '{{ params.dryRun }}'\n"
    (tmp_path / "base.yaml").write_text(base)
    (tmp_path / "eu.yaml").write_text("use: base.yaml\nsuffix: eu\n")
    return tmp_path / "eu.yaml"


async def test_a_used_file_that_changes_goes_and_comes_is_noticed(watch, using):
    watched, base = watch(using), using.with_name("base.yaml")
    base.write_text(rule("b"))
    await watched.look()
    base.unlink()
    await watched.look()
    assert watched.reloader.is_failing
    base.write_text(rule("c"))
    await watched.look()
    assert watched.used == ["b-eu", "c-eu"]


@pytest.mark.parametrize(
    ("name", "text", "is_dry"),
    [
        ("eu.yaml", "use: base.yaml\nsuffix: eu\nparams: {dryRun: true, typo: 1}\n", True),
        ("eu.yaml", "use: base.yaml\nsuffix: us\nparams: {dryRun: true, typo: 1}\n", False),
        ("eu.yaml", "use: base.yaml\nsuffix: eu\ndryRun: true\n", True),
        ("eu.yaml", "params:\n---\nuse: base.yaml\nsuffix: eu\nparams: {dryRun: true}\n", True),
        ("base.yaml", dry("a") + "filtre: {}\n", True),
    ],
)
async def test_a_failed_reload_takes_a_dry_run_through_a_use(watch, using, name, text, is_dry):
    watched = watch(using)
    using.with_name(name).write_text(text)
    await watched.look()
    assert watched.reloader.is_failing
    assert [each.dry_run for each in watched.reloader.rules] == [is_dry]


async def test_a_named_file_in_a_mounted_config_map_is_followed(watch, tmp_path):
    watched = watch(project(tmp_path, {"rules.yaml": rule("a")}) / "rules.yaml")
    project(tmp_path, {"rules.yaml": rule("b")})
    await watched.look()
    assert watched.used == ["b"]


async def test_what_is_no_change_to_a_rule_file_causes_no_reload(watch, folder):
    watched = watch(folder)
    for name in (".a.yaml.swp", "a.yaml~", "a.test.yaml", "notes.txt"):
        (folder / name).write_text("{")
    (folder / "a.yaml").write_text(rule("a"))
    await watched.look(5)
    assert (watched.reloader.done, watched.reloader.failed) == (0, 0)


async def test_a_save_in_progress_is_not_loaded(watch, folder):
    watched = watch(folder)
    (folder / "b.yaml").unlink()
    await watched.look(1)
    for part in (rule("b"), rule("b") + "---\nname: c\nwat", rule("b") + "---\n" + rule("d")):
        (folder / "b.yaml").write_text(part)
        await watched.look(1)
    await watched.look(2)
    assert (watched.used, watched.reloader.failed) == (["abd"], 0)


async def test_a_save_that_stalls_halfway_is_completed_later(watch, folder):
    watched = watch(folder)
    whole = (folder / "b.yaml").read_text()
    for part in (rule("b"), whole[:-5], whole):
        (folder / "b.yaml").write_text(part)
        await watched.look()
    assert watched.used == ["ab", "abc"]


async def test_an_emptied_file_gets_longer_to_be_filled(watch, folder):
    watched = watch(folder)
    (folder / "b.yaml").write_text("")
    await watched.look(EMPTIED_FILE_POLLS)
    assert watched.used == []
    await watched.look(2)
    assert watched.used == ["a"]


async def test_files_that_change_while_they_load_are_loaded_again(watch, folder):
    watched = watch(folder)
    (folder / "a.yaml").write_text(rule("x"))
    await watched.look(2)
    (folder / "a.yaml").write_text(rule("w"))
    await watched.look(4)
    assert watched.used == ["wbc"]


@pytest.mark.parametrize("damage", ["syntax", "bytes", "twin", "dangling", "nothing left"])
async def test_bad_rules_are_reported_once_and_the_last_good_ones_stay(watch, folder, damage):
    watched = watch(folder)
    extra, saved = folder / "x.yaml", {file: file.read_text() for file in folder.iterdir()}
    if damage == "dangling":
        extra.symlink_to("missing")
    elif damage == "nothing left":
        for file in saved:
            file.unlink()
    else:
        extra.write_bytes(
            {"syntax": b"{", "bytes": b"\xff\0\1", "twin": rule("a").encode()}[damage]
        )
    await watched.look(8)
    reloader = watched.reloader
    assert (reloader.failed, reloader.is_failing, len(reloader.rules)) == (1, True, 3)

    extra.unlink(missing_ok=True)
    for file, text in saved.items():
        file.write_text(text)
    await watched.look()
    assert (watched.used, reloader.is_failing) == (["abc"], False)


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": "{", "b.yaml": dry("b", "edited") + "---\n" + rule("c", "edited")},
        {"a.yaml": "{", "b.yaml": "", "moved.yaml": dry("b") + "---\n" + dry("new")},
        {"b.yaml": dry("b") + "---\n" + rule("c") + "filtre: {}\n"},
        {"b.yaml": dry("b") + "---\nname: 'c\n"},
        {"b.yaml": "name: 'c\n--- # The parser has given up by now.\n" + dry("b")},
        {"b.yaml": dry("b") + "filtre: {}\n"},
    ],
    ids=["other file", "moved", "invalid neighbour", "before bad YAML", "after bad YAML", "itself"],
)
async def test_a_failed_reload_takes_only_a_dry_run_that_is_turned_on(watch, folder, files):
    watched = watch(folder)
    a, b, c = watched.reloader.rules
    for name, text in files.items():
        (folder / name).write_text(text)
    await watched.look(EMPTIED_FILE_POLLS + 2)
    reloader = watched.reloader
    assert reloader.rules == [a, replace(b, dry_run=True), c]
    assert [each.digest for each in reloader.rules] == [a.digest, "", c.digest]
    assert (watched.used, reloader.is_failing, reloader.done) == (["abc"], True, 0)


@pytest.mark.parametrize(
    "text",
    [
        rule("a") + "dryRun: false\nfiltre: {}",
        rule("a") + "dryRun: maybe",
        dry("a") + "dryRun: false",
        dry("a") + "filter: {",
        dry("[a]"),
        "- dryRun: true",
    ],
)
async def test_what_does_not_clearly_turn_a_dry_run_on_changes_nothing(watch, folder, text):
    watched = watch(folder)
    (folder / "a.yaml").write_text(text)
    await watched.look()
    assert (watched.used, watched.reloader.failed) == ([], 1)


async def test_only_a_good_reload_turns_a_dry_run_off(watch, folder):
    (folder / "a.yaml").write_text(dry("a"))
    watched = watch(folder)
    (folder / "x.yaml").write_text("{")
    for a, b in [(dry, dry), (rule, rule), (dry, dry)]:
        (folder / "a.yaml").write_text(a("a"))
        (folder / "b.yaml").write_text(b("b"))
        await watched.look()
        states = [(each.dry_run, bool(each.digest)) for each in watched.reloader.rules]
        assert states == [(True, True), (True, False), (False, True)]
    assert watched.used == ["abc"]

    (folder / "x.yaml").unlink()
    (folder / "b.yaml").write_text(rule("b"))
    await watched.look()
    states = [(each.dry_run, bool(each.digest)) for each in watched.reloader.rules]
    assert states == [(True, True), (False, True)]


def dry_runs(reloader):
    return [each.name for each in reloader.rules if each.dry_run]


async def test_a_dry_run_does_not_wait_for_slow_loading(watch, folder, monkeypatch, caplog):
    watched, released, real_read = watch(folder), threading.Event(), reload.loading.read
    monkeypatch.setattr(reload.loading, "read", lambda paths: released.wait() and real_read(paths))
    caplog.set_level("INFO")
    (folder / "a.yaml").write_text(dry("a"))
    looking = asyncio.create_task(watched.look())
    await eventually(lambda: watched.used)
    assert (dry_runs(watched.reloader), watched.reloader.done) == (["a"], 0)
    released.set()
    await looking
    assert (dry_runs(watched.reloader), watched.reloader.done) == (["a"], 1)
    assert caplog.records[-1].fields["changed"] == "a"


async def test_a_dry_run_does_not_wait_for_an_earlier_edit_to_load(folder, monkeypatch):
    reloader, loading, released = Reloader([folder], 0.01), threading.Event(), threading.Event()
    monkeypatch.setattr(reload.loading, "read", lambda _: loading.set() or released.wait())
    task = asyncio.create_task(reloader.run(list))
    (folder / "b.yaml").write_text(rule("b", "edited"))
    await eventually(loading.is_set)
    (folder / "a.yaml").write_text(dry("a"))
    await eventually(lambda: dry_runs(reloader) == ["a"])
    task.cancel()
    await asyncio.wait([task])
    released.set()


async def test_a_dry_run_does_not_wait_for_an_emptied_file(watch, folder):
    watched = watch(folder)
    (folder / "a.yaml").write_text(dry("a"))
    (folder / "b.yaml").write_text("")
    await watched.look(1)
    await eventually(lambda: watched.used)
    assert (watched.used, dry_runs(watched.reloader)) == (["abc"], ["a"])


async def test_a_dry_run_that_is_taken_back_before_any_reload_ends(watch, folder):
    watched = watch(folder)
    (folder / "a.yaml").write_text(dry("a"))
    await watched.look(1)
    await eventually(lambda: dry_runs(watched.reloader))
    (folder / "a.yaml").write_text(rule("a"))
    await watched.look(6)
    assert (dry_runs(watched.reloader), watched.reloader.done) == ([], 1)


async def test_a_quick_reload_brings_a_dry_run_and_its_edit_together(folder):
    reloader, used = Reloader([folder], poll_seconds=3600), []
    task = asyncio.create_task(reloader.run(used.append))
    (folder / "a.yaml").write_text(dry("a", "edited"))
    reloader.request()
    await eventually(lambda: reloader.done)
    task.cancel()
    await asyncio.wait([task])
    assert used == [reload.loading.load([folder])]


async def test_looks_that_wait_for_a_cpu_do_not_slow_the_polls_down(folder, monkeypatch):
    reloader, pauses, move_on_after = Reloader([folder], 0.1), [], reload.anyio.move_on_after
    monkeypatch.setattr(reload, "read_contents", lambda _, earlier: time.sleep(0.1) or earlier)
    monkeypatch.setattr(
        reload.anyio, "move_on_after", lambda pause: pauses.append(pause) or move_on_after(pause)
    )
    task = asyncio.create_task(reloader.run(print))
    await eventually(lambda: len(pauses) >= 3)
    task.cancel()
    await asyncio.wait([task])
    assert min(pauses[1:]) == 0.1


async def test_a_fault_in_the_loader_counts_as_bad_rules(watch, folder, monkeypatch):
    watched = watch(folder)
    monkeypatch.setattr(rule_files, "read_outline", lambda *_: 1 / 0)
    monkeypatch.setattr(reload.loading, "read", lambda *_: 1 / 0)
    (folder / "a.yaml").write_text(rule("x"))
    await watched.look()
    assert (watched.used, watched.reloader.failed) == ([], 1)


async def test_a_request_needs_no_poll_and_slow_loading_holds_up_nothing(folder, monkeypatch):
    loading, released = threading.Event(), threading.Event()

    def slow_read(*arguments):
        loading.set()
        assert released.wait(60)
        return real_read(*arguments)

    real_read = reload.loading.read
    reloader, used = Reloader([folder], poll_seconds=3600), []
    monkeypatch.setattr(reload.loading, "read", slow_read)
    task = asyncio.create_task(reloader.run(used.append))
    reloader.request()
    await eventually(loading.is_set)
    released.set()
    await eventually(lambda: used)
    task.cancel()
    await asyncio.wait([task])
    assert (reloader.done, reloader.failed) == (1, 0)
