"""Why a sandbox could not be had."""

from eventrules.errors import EventrulesError

USE_ANOTHER_CLUSTER = (
    "Any other cluster will do. With kind, run `kind create cluster --kubeconfig kind.yaml`, "
    "then pass `--kubeconfig kind.yaml` to eventrules."
)


class SandboxError(EventrulesError):
    """The sandbox could not be installed or started, or a part of it stopped."""


class UnsupportedPlatformError(SandboxError):
    def __init__(self, platform: str) -> None:
        super().__init__(
            f"the sandbox needs Linux on x86-64 with glibc, and this is {platform}.\n"
            f"{USE_ANOTHER_CLUSTER}"
        )


class MissingExtraError(SandboxError):
    def __init__(self, module: str | None) -> None:
        super().__init__(
            f"the sandbox needs the extra eventrules[sandbox] (no module named {module!r}).\n"
            "Install eventrules again with it. In a checkout: pip install '.[sandbox]'"
        )
