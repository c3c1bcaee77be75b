"""Waiting on conditions."""

import time

# How long anything that should happen may take. Only a failing test waits this long.
PATIENCE = 10.0


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until `condition()` is true and returns its value. `what` is text, or a function that gives it."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return value
