"""A pytest plugin that skips the tests of features that an older Kubernetes lacks."""

import pytest

from eventrules.sandbox import SandboxError
from eventrules.sandbox.versions import DEFAULT_VERSION, chosen_version

needs_aggregated_discovery = pytest.mark.kubernetes("1.27", "aggregated discovery")
needs_scheduling_gates = pytest.mark.kubernetes("1.27", "scheduling gates")
needs_self_subject_review = pytest.mark.kubernetes("1.28", "SelfSubjectReview")
needs_admission_policies = pytest.mark.kubernetes("1.34", "MutatingAdmissionPolicy")


def pytest_report_header():
    return f"sandbox: Kubernetes {chosen_version()}"


def pytest_configure():
    try:
        chosen_version()
    except SandboxError as error:
        raise pytest.UsageError(str(error)) from error


def pytest_collection_modifyitems(items):
    for item in items:
        for mark in item.iter_markers("kubernetes"):
            version, feature = mark.args
            least = tuple(map(int, version.split(".")))
            if least > DEFAULT_VERSION:
                raise pytest.UsageError(f"{item.nodeid} would be skipped on the default version")
            if least > chosen_version():
                item.add_marker(pytest.mark.skip(f"needs Kubernetes {version} for {feature}"))
