"""A throwaway control plane on loopback, for demos and tests."""

from eventrules.sandbox.control_plane import ControlPlane
from eventrules.sandbox.errors import SandboxError, UnsupportedPlatformError
from eventrules.sandbox.packages import install

__all__ = ["ControlPlane", "SandboxError", "UnsupportedPlatformError", "install"]
