import os

from eventrules.language.files import search_rule_files


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


def test_a_folder_is_read_recursively_in_order(tmp_path):
    wanted = touch(tmp_path, "a.yaml", "b/c.yml", "d.YAML")
    touch(tmp_path, "a.test.yaml", "kustomization.yaml", ".e.yaml", ".git/f.yaml", "README.md")
    os.mkfifo(tmp_path / "pipe.yaml")
    assert search_rule_files([tmp_path]) == (wanted, [])


def test_a_mounted_config_map_gives_each_file_once_by_its_stable_name(tmp_path):
    touch(tmp_path, "..2025_01_31/a.yaml", "..2025_01_31/team/b.yaml")
    (tmp_path / "..data").symlink_to("..2025_01_31")
    (tmp_path / "a.yaml").symlink_to("..data/a.yaml")
    (tmp_path / "team").symlink_to("..data/team")
    assert search_rule_files([tmp_path]) == ([tmp_path / "a.yaml", tmp_path / "team/b.yaml"], [])


def test_a_file_reached_in_several_ways_is_read_once(tmp_path):
    files = touch(tmp_path, "a.yaml")
    (tmp_path / "b.yaml").symlink_to("a.yaml")
    (tmp_path / "loop").symlink_to(".")
    assert search_rule_files([*files, tmp_path, *files]) == (files, [])


def test_a_shell_glob_may_name_files_that_are_not_rules(tmp_path):
    files = touch(tmp_path, "a.yaml", "rule.json", ".b.yaml", "a.test.yaml", "kustomization.yaml")
    assert search_rule_files(files) == (files[:3], [])


def test_finding_nothing_is_an_error(tmp_path):
    for paths in ([tmp_path], touch(tmp_path, "a.test.yaml"), []):
        _, [problem] = search_rule_files(paths)
        assert "no rule files" in problem.cause


def test_each_path_that_cannot_be_read_is_reported(tmp_path):
    (tmp_path / "dangling.yaml").symlink_to("nowhere")
    (tmp_path / "self.yaml").symlink_to("self.yaml")
    _, problems = search_rule_files([tmp_path, tmp_path / "gone"])
    names = [problem.position.file.rpartition("/")[2] for problem in problems]
    assert names == ["dangling.yaml", "self.yaml", "gone"]
