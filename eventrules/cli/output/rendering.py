"""Rules as the text of one rule file, with no parameters or uses left."""

from collections.abc import Sequence

from eventrules.errors import UsageError
from eventrules.language.rules.rule import Rule
from eventrules.language.yaml.reader import MAX_FILE_BYTES
from eventrules.language.yaml.writer import dump_yaml


def rendered(rules: Sequence[Rule]) -> str:
    text = "---\n".join(dump_yaml(rule.source) for rule in rules)
    if (size := len(text.encode())) > MAX_FILE_BYTES:
        raise UsageError(
            f"the rules come to {size:,} bytes, over a rule file's limit of 1 MiB:"
            " render fewer at a time"
        )
    return text
