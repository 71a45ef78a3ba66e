import os

import pytest

pytest.register_assert_rewrite("harness")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"


@pytest.fixture
def fire(tmp_path):
    """The path of the native workload."""
    from native import private_fire
    return private_fire(tmp_path)
