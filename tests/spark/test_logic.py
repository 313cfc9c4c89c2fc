"""The parts of `make spark` that need neither Spark nor a control plane."""

from pathlib import Path

import pytest

from tests.spark.entrypoint import command_for
from tests.spark.errors import CheckError, expect
from tests.spark.page import Page, read_page
from tests.spark.releases import CURRENT, OLD, Spark
from tests.spark.scenarios import scenarios_of

SAMPLE = """\
## First

```yaml
# gate.yaml
kind: Pod
```

```sh
# A comment is no heading.
spark-submit --name a \\
  --conf 'x={"b": "c=d"}' --conf y=1 \\
  one.py
spark-submit two.py
```

## Second

```yaml
kind: Namespace
```

```console
$ spark-submit three.py
```
"""


def test_each_command_is_found_under_its_heading():
    found = [(command.section, command.script) for command in Page(SAMPLE).commands]
    assert found == [("First", "one.py"), ("First", "two.py"), ("Second", "three.py")]


def test_settings_are_read_as_a_shell_would():
    assert Page(SAMPLE).commands[0].settings == {"x": '{"b": "c=d"}', "y": "1"}


def test_leaving_out_a_setting_keeps_the_rest():
    assert str(Page(SAMPLE).commands[0].without("x")) == "spark-submit --name a --conf y=1 one.py"


def test_templates_are_not_taken_for_manifests():
    page = Page(SAMPLE)
    assert list(page.templates) == ["gate.yaml"]
    assert page.manifests == [{"kind": "Namespace"}]


def test_every_command_of_the_page_runs_on_the_current_spark():
    page = read_page()
    run = {each.command for each in scenarios_of(page) if each.release == CURRENT}
    assert len(run) == page.text.count("\nspark-submit ")


def test_a_command_with_no_scenario_is_an_error():
    with pytest.raises(CheckError, match="Second"):
        scenarios_of(Page(read_page().text + SAMPLE))


def test_a_scenario_with_no_command_is_an_error():
    with pytest.raises(CheckError, match="Volcano"):
        scenarios_of(Page(read_page().text.partition("## Volcano")[0]))


def test_a_check_names_both_values():
    with pytest.raises(CheckError, match="the queue is 'a', and should be 'b'"):
        expect("the queue", "a", "b")


def test_an_old_driver_gets_its_script_from_variables():
    spark = Spark(OLD, Path("spark"), Path("java"), Path("python"))
    command = command_for(spark, ["driver-py", "--class", "Runner"], {"PYSPARK_PRIMARY": "etl.py"})
    assert command[-5:] == ["--deploy-mode", "client", "--class", "Runner", "etl.py"]
