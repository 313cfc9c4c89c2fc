"""Which Kubernetes version the sandbox runs."""

import os
import re
from typing import NamedTuple

from eventrules.sandbox.errors import SandboxError

VERSION_VARIABLE = "EVENTRULES_SANDBOX_VERSION"


class KubernetesVersion(NamedTuple):
    """It compares with a shorter tuple too, as in `version >= (1, 27)`."""

    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


DEFAULT_VERSION = KubernetesVersion(1, 34, 3)


def chosen_version() -> KubernetesVersion:
    text = os.environ.get(VERSION_VARIABLE) or str(DEFAULT_VERSION)
    numbers = re.fullmatch(r"v?([0-9]+)\.([0-9]+)\.([0-9]+)", text)
    if not numbers:
        raise SandboxError(
            f"{VERSION_VARIABLE} is {text!r}, which is not a full Kubernetes version.\n"
            f"Give three numbers, such as 1.29.4, or unset it to run {DEFAULT_VERSION}."
        )
    return KubernetesVersion(*map(int, numbers.groups()))
