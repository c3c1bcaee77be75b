"""Replacing the running process."""

from harness.config import make_config


def test_an_upgrade_replaces_the_process(ringway, http_backend):
    proxy = ringway(make_config([http_backend()]))
    for _ in range(2):
        old = proxy.upgrade()
        assert old.wait(10) == 0
        assert proxy.processes() == [proxy.process.pid]
        assert proxy.fetch("/").status == 200
