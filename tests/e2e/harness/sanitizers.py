"""What differs when the binary is built with a sanitizer, and how its reports reach the test that caused them."""

from pathlib import Path

import pytest

from harness.proxy import BINARY

# A sanitizer's own memory dwarfs the program's. Tests that depend on this have the marker `memory`.
SANITIZED = b"__sanitizer_set_report_path" in BINARY.read_bytes()
# Only under ASan does the binary keep no spare blocks.
ASAN = b"__asan_report_load1" in BINARY.read_bytes()


def report_into(directory, monkeypatch):
    """Through the environment, which commands and the processes that upgrades start inherit too."""
    directory.chmod(0o1777)  # some run as another user
    for tool, options in {
        "ASAN": "detect_leaks=1",
        "UBSAN": "print_stacktrace=1",
        "TSAN": f"halt_on_error=1:atexit_sleep_ms=0:suppressions='{Path(__file__).with_name('tsan.suppressions')}'",
    }.items():
        monkeypatch.setenv(f"{tool}_OPTIONS", f"log_path={directory}/report:handle_abort=1:{options}")


def fail_on_reports(directory):
    if reports := [path.read_text(errors="replace") for path in directory.iterdir()]:
        # Printed, since pytest shows only the first error of a teardown.
        print(*reports, sep="\n")
        pytest.fail("a sanitizer made a report", pytrace=False)
