"""The rule files that the package ships."""

from pathlib import Path

import eventrules
from eventrules.language.errors import LanguageError
from eventrules.language.files import is_test_file
from eventrules.language.slips import meant_by
from eventrules.language.source_text import show_key

_FOLDER = Path(eventrules.__file__).with_name("recipes")


def recipe_files() -> dict[str, Path]:
    """By name, in alphabetical order."""
    files = (path for path in _FOLDER.glob("*.yaml") if not is_test_file(path.name))
    return dict(sorted((path.stem, path) for path in files))


def find_recipe(name: str) -> Path:
    files = recipe_files()
    if name not in files:
        meant = meant_by(name, files)
        fix = f"did you mean `{meant}`?" if meant else "`eventrules recipes` lists them"
        raise LanguageError(f"there is no recipe `{show_key(name)}`", fix)
    return files[name]
