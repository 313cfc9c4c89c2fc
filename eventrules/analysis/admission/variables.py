"""A policy's variables: what each trigger computes from the object, before anything is changed.

The server works each out once, when it is first used, and gives each a cost limit of its own. One
that depends on the item is a list, with an entry for each.
"""

from eventrules.analysis.admission.cel import Access, Code, located
from eventrules.analysis.admission.expressions import Translator
from eventrules.language.errors import LanguageError
from eventrules.language.rules.scopes import ITEM
from eventrules.planning.admit.patches import AdmitPatch, NamedValue, names_like
from eventrules.planning.admit.requirements import PatchRequirement
from eventrules.planning.admit.values import FormattedValue

_TYPE_WORDS = {"string": "text", "number": "a number", "boolean": "true or false"}


class Variables:
    """Raises LanguageError, with its path in the rule."""

    def __init__(self, root: Access) -> None:
        self.expressions: dict[str, str] = {}
        self._root = root
        self._bound: dict[str, Code] = {}  # What a requirement's names stand for.

    def add(self, name: str, expression: str) -> str:
        """Returns how to read it."""
        name = next(each for each in names_like(name) if each not in self.expressions)
        self.expressions[name] = expression
        return f"variables.{name}"

    def add_trigger(self, patch: AdmitPatch, values: list[FormattedValue]) -> "Loop":
        at = ("triggers", patch.index)
        with located(*at, "forEach"):
            entries = Translator(self._root).entries(patch.items) if patch.items else None
        loop = Loop(patch, _listed(entries) if entries else "")
        translator = Translator(self._root, entries and entries.entry(ITEM))
        if patch.when:
            test = None
            for tree, written in patch.when:
                with located(*at, *written):
                    test = translator.both(test, tree)
            assert test
            read = self._declare(patch.guard, test.text, loop.entries)
            self._bound[patch.guard] = Code(read, strict=read)
        for each in values:
            named = patch.values[each.value.name]
            with located(*at, "patch", *named.written):
                self._add_value(named, each, translator, loop)
        return loop

    def add_test(self, requirement: PatchRequirement) -> str:
        entries = Translator(self._root).entries(requirement.items) if requirement.items else None
        translator = Translator(self._root, entries and entries.entry(ITEM), self._bound)
        test, patch = translator.test(requirement.expression.tree), requirement.patch
        text = test.text
        if patch and patch.guard:
            text = f"{self._bound[patch.guard]} ? {test} : true"
        if entries:
            text = f"{_listed(entries)}.all(i, {ITEM},\n  {text})"
        about = requirement.items[-1].value if requirement.items else "object"
        return self.add(f"{patch.prefix if patch else about}_fits", text)

    def _add_value(
        self, named: NamedValue, wanted: FormattedValue, translator: Translator, loop: "Loop"
    ) -> None:
        code, value, types = translator.value(named.tree), named.value, wanted.format.types
        if code.type not in (*types, None) and not (code.type == "null" and value.is_optional):
            cause = f"this gives {_TYPE_WORDS.get(str(code.type), f'an {code.type}')}"
            if code.type == "null":
                raise LanguageError("this gives null", "leave it out with {{? }}")
            fix = "correct it" if types != ("string",) else "to make it text, put {{ '' }} after it"
            raise LanguageError(f"{cause}, where {_TYPE_WORDS[types[0]]} is needed", fix)
        text = code.dynamic if value.is_optional else code.required_dynamic
        if value.reads_item and loop.acts():
            text = f"{loop.acts()} ? {text} : null"
        read = self._declare(value.name, text, loop.entries if value.reads_item else "")
        is_open = code.type == "null" or wanted.format.bounds  # Its test must compile for any type.
        self._bound[value.name] = Code(read, None if is_open else code.type)

    def _declare(self, name: str, text: str, entries: str) -> str:
        for_each = f"{entries}.transformList(i, {ITEM},\n  {text})"
        self.expressions[name] = for_each if entries else text
        return f"variables.{name}" + "[i]" * bool(entries)


class Loop:
    """The items that a trigger acts on. Without `forEach` it has no entries, and acts once."""

    def __init__(self, patch: AdmitPatch, entries: str) -> None:
        self.patch = patch
        self.entries = entries

    def acts(self, index: str = "i") -> str:
        """Empty if it always does."""
        guard = self.patch.guard and f"variables.{self.patch.guard}"
        return f"{guard}[{index}]" if guard and self.entries else guard

    def ever_acts(self) -> str:
        if not self.entries:
            return self.acts()
        guard = self.patch.guard
        return f"true in variables.{guard}" if guard else f"size({self.entries}) > 0"


def _listed(access: Access) -> str:
    """In a custom resource it fails on what is no list, as a preview does."""
    if access.type == "array":
        return access.entries()
    return f"dyn({access.or_else(None)} == null ? [] : {access.strict} + [])"
