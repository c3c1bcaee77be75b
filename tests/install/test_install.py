"""Ringway as `cmake --install` and the Debian package deliver it."""

import json
import os
import re
import subprocess
from pathlib import Path

from harness import net
from harness.load import Load
from harness.peer import Peer
from harness.wait import PATIENCE, wait_until
from machine import succeed

CONFIG = "etc/ringway/ringway.yaml"
UNIT = "lib/systemd/system/ringway.service"
SESSIONS = [f"user{number}" for number in range(40)]


class Site:
    """The shipped configuration with only its ports changed, and a proxy that serves it."""

    def __init__(self, cleanup, shipped, backends):
        self._cleanup = cleanup
        self._listen, self._admin = net.free_address(), net.free_address()
        ports = {8080: self._listen, 8081: backends[0].address, 8082: backends[1].address, 9901: self._admin}
        self.text = re.sub(r"127\.0\.0\.1:(\d+)", lambda match: str(ports[int(match[1])]), shipped.read_text())

    def start(self, *command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, cwd="/", **options)
        self._cleanup.callback(self.process.wait, PATIENCE)
        self._cleanup.callback(self.process.kill)
        wait_until(self._is_ready, "/ready")

    def _is_ready(self):
        assert self.process.poll() is None
        try:
            with Peer(net.connect(self._admin)) as client:
                return client.fetch("/ready", host=self._admin).status == 200
        except ConnectionError:
            return False

    def address(self):
        return self._listen

    def placement(self):
        with Peer(net.connect(self._listen)) as client:
            return [client.fetch("/", f"Cookie: sid={session}").backend for session in SESSIONS]


def assert_hashes_traffic(binary, shipped, cleanup, directory, backends):
    site, config = Site(cleanup, shipped, backends), directory / "ringway.yaml"
    config.write_text(site.text)
    site.start(binary, "run", "--config", config, env={**os.environ, "XDG_RUNTIME_DIR": str(directory)})
    owners = [key["owner"] for key in json.loads(succeed(binary, "explain", "--config", config, "--json", *SESSIONS))]
    assert set(owners) == {"app1", "app2"}
    assert site.placement() == site.placement() == owners
    backends[0].kill()
    assert set(site.placement()) == {"app2"}
    site.process.terminate()
    assert site.process.wait(PATIENCE) == 0


def schema_named_in(config):
    return Path(re.match(r"# yaml-language-server: \$schema=(.*)", config.read_text())[1])


# cmake --install

def test_an_installation_hashes_traffic(prefix, cleanup, directory, backends):
    assert_hashes_traffic(prefix / "bin/ringway", prefix / CONFIG, cleanup, directory, backends)


def test_an_installation_is_whole_and_refers_to_its_own_prefix(prefix):
    assert f'ExecStart="{prefix}/bin/ringway" run --config "{prefix / CONFIG}"' in (prefix / UNIT).read_text()
    assert schema_named_in(prefix / CONFIG) == prefix / "share/ringway/ringway.schema.json"
    for path in ("ringway/ringway.schema.json", "man/man1/ringway.1", "bash-completion/completions/ringway",
                 "zsh/site-functions/_ringway", "fish/vendor_completions.d/ringway.fish",
                 "doc/ringway/docs/configuration.md"):
        assert (prefix / "share" / path).stat().st_size > 0


def test_installing_again_keeps_an_edited_config(prefix):
    assert (prefix / CONFIG).read_text().endswith("# edited\n" * 2)


# The package

def test_the_unpacked_package_hashes_traffic(package, tmp_path, cleanup, directory, backends):
    succeed("dpkg-deb", "--extract", package, tmp_path)
    assert_hashes_traffic(tmp_path / "usr/bin/ringway", tmp_path / CONFIG, cleanup, directory, backends)


def test_the_package_is_laid_out_as_debian_expects(package, tmp_path):
    succeed("dpkg-deb", "--raw-extract", package, tmp_path)
    assert (tmp_path / "DEBIAN/conffiles").read_text() == f"/{CONFIG}\n"
    assert f'ExecStart="/usr/bin/ringway" run --config "/{CONFIG}"' in (tmp_path / "usr" / UNIT).read_text()
    assert schema_named_in(tmp_path / CONFIG) == Path("/usr/share/ringway/ringway.schema.json")
    for path in ("ringway/ringway.schema.json", "man/man1/ringway.1.gz", "bash-completion/completions/ringway",
                 "zsh/vendor-completions/_ringway", "fish/vendor_completions.d/ringway.fish"):
        assert (tmp_path / "usr/share" / path).stat().st_size > 0
    for line in succeed("dpkg-deb", "--contents", package).splitlines():
        mode, owner, *_, path = line.split()
        expected = "drwxr-xr-x" if path.endswith("/") else "-rwxr-xr-x" if "/bin/" in path else "-rw-r--r--"
        assert (mode, owner) == (expected, "root/root"), path
    depends = succeed("dpkg-deb", "--field", package, "Depends")
    assert all(library in depends for library in ("libc6 (>=", "libevent", "libssl", "libnghttp2", "libyaml-cpp"))


def test_installing_and_upgrading_start_nothing(machine, package):
    assert "systemctl enable --now ringway" in machine.dpkg("--install", package)
    machine.run("ringway", "check")
    assert "WARNING" not in machine.dpkg("--install", package)
    assert set(machine.systemctl_verbs()) == {"daemon-reload", "is-active"}
    assert "found no proxy" in machine.run("sh", "-c", "! ringway status")


def serve_from_package(machine, package, cleanup, backends):
    machine.dpkg("--install", package)
    site = Site(cleanup, machine.root / CONFIG, backends)
    (machine.root / CONFIG).write_text(site.text)
    site.start(*machine.enter, "/usr/bin/ringway", "run")
    return site


def running_binaries(machine):
    return re.findall(r"/usr/bin/ringway.*", machine.run("sh", "-c", "readlink /proc/[0-9]*/exe || true"))


def next_version(package, directory):
    """The same files under a higher version, with another default configuration."""
    tree, path = directory / "next", directory / "next.deb"
    succeed("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", r"\g<0>+next", control.read_text()))
    (tree / CONFIG).write_text((tree / CONFIG).read_text() + "# A new default.\n")
    succeed("dpkg-deb", "-Znone", "--build", tree, path)
    return path


def test_an_upgrade_keeps_the_config_and_replaces_the_process_under_load(machine, package, cleanup, directory,
                                                                         backends):
    site, newer = serve_from_package(machine, package, cleanup, backends), next_version(package, directory)
    before = site.placement()
    with Load(site, clients=2, reconnect=True, pause=0.002) as load:
        load.wait_for_more(20)
        # The option gives the default answer to dpkg's question about a file that both sides have changed.
        output = machine.dpkg("--force-confdef", "--install", newer)
        assert site.process.wait(PATIENCE) == 0, output
        load.wait_for_more(20)
    assert load.failures == []
    assert running_binaries(machine) == ["/usr/bin/ringway"]
    assert (machine.root / CONFIG).read_text() == site.text
    assert site.placement() == before
    assert set(machine.systemctl_verbs()) == {"daemon-reload", "is-active"}


def test_a_refused_upgrade_warns_but_fails_neither_the_package_nor_the_proxy(machine, package, cleanup, backends):
    site = serve_from_package(machine, package, cleanup, backends)
    (machine.root / CONFIG).write_text(site.text + "mistake: 1\n")
    output = machine.dpkg("--install", package)
    assert 'unknown key "mistake"' in output and "NOT upgraded" in output
    assert "Status: install ok installed" in machine.run("dpkg", "--status", "ringway")
    assert site.process.poll() is None and set(site.placement()) == {"app1", "app2"}

    (machine.root / CONFIG).write_text(site.text)
    machine.run("ringway", "upgrade")
    assert site.process.wait(PATIENCE) == 0
    assert running_binaries(machine) == ["/usr/bin/ringway"]


def test_removal_stops_the_service_and_only_a_purge_takes_the_config(machine, package):
    machine.dpkg("--install", package)
    enabled = machine.root / "etc/systemd/system/multi-user.target.wants/ringway.service"
    enabled.parent.mkdir(exist_ok=True)
    enabled.symlink_to(f"/usr/{UNIT}")
    machine.systemctl_verbs()
    machine.dpkg("--remove", "ringway")
    assert machine.systemctl_verbs() == ["stop", "daemon-reload"]
    assert (machine.root / CONFIG).exists() and not (machine.root / "usr/bin/ringway").exists()
    machine.dpkg("--purge", "ringway")
    assert not (machine.root / "etc/ringway").exists() and not enabled.is_symlink()
