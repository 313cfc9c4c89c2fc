"""Takes the commands, pod templates, manifests and uses of recipes from docs/spark.md."""

import re
import shlex
from dataclasses import dataclass, replace

import yaml

from tests.support.recipes import ROOT

_HEADING_OR_BLOCK = re.compile(r"^#+ ([^\n]*)|^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Command:
    """A `spark-submit` command, and the heading that it stands under."""

    section: str
    options: tuple[str, ...]
    script: str
    arguments: tuple[str, ...] = ()

    def __str__(self):
        return shlex.join(["spark-submit", *self.options, self.script, *self.arguments])

    @property
    def settings(self):
        return dict(value.split("=", 1) for value in self.values("--conf"))

    def values(self, flag):
        return [value for name, value in self._pairs() if name == flag]

    def without(self, *settings):
        kept = [pair for pair in self._pairs() if pair[1].partition("=")[0] not in settings]
        return replace(self, options=tuple(word for pair in kept for word in pair))

    def _pairs(self):
        return zip(self.options[::2], self.options[1::2], strict=True)


class Page:
    def __init__(self, text):
        self.text = text
        self.commands, self.manifests, self.uses = [], [], []
        self.templates = {}  # By file name, which is in a comment on the first line.
        section = ""
        for heading, language, block in _HEADING_OR_BLOCK.findall(text):
            section = heading or section
            if language == "yaml" and block.startswith("use:"):
                self.uses.append(block)
            elif language == "yaml" and block.startswith("#"):
                self.templates[block.split()[1]] = block
            elif language == "yaml":
                self.manifests.append(yaml.safe_load(block))
            else:
                self.commands += _commands(section, block)

    def manifest(self, kind):
        [found] = (each for each in self.manifests if each["kind"] == kind)
        return found


def read_page():
    return Page((ROOT / "docs/spark.md").read_text("utf-8"))


def _commands(section, block):
    for line in block.replace("\\\n", "").splitlines():
        if "spark-submit" in line:
            words = shlex.split(line, comments=True)
            *options, script = words[words.index("spark-submit") + 1 :]
            yield Command(section, tuple(options), script)
