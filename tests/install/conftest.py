"""One plain build from a clone, and the installation and the package that come of it.

To skip the compilation, set RINGWAY_BUILD to a build directory that is up to date.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import net
from harness.backends import HttpBackend
from harness.proxy import REPOSITORY
from machine import Machine, succeed


def clone_into(directory):
    """Clones what a commit of the whole checkout would hold, so that edits count before they are committed."""
    origin, source = directory / "origin.git", directory / "source"
    succeed("git", "init", "--bare", origin)
    git = ["git", "--git-dir", origin, "--work-tree", REPOSITORY, "-c", "user.name=test", "-c", "user.email="]
    succeed(*git, "add", "--all", cwd=REPOSITORY)
    succeed(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Snapshot")
    succeed("git", "clone", origin.as_uri(), source)
    return source


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    """A directory with `prefix` and the .deb. The clone and its build are gone, so nothing can lean on them."""
    directory, scratch = tmp_path_factory.mktemp("products"), tmp_path_factory.mktemp("scratch")
    build = os.environ.get("RINGWAY_BUILD")
    if not build:
        build = scratch / "source/build"
        succeed("cmake", "-S", clone_into(scratch), "-B", build, "-DRINGWAY_WERROR=ON")
        succeed("cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0))), timeout=1800)
    for _ in range(2):
        succeed("cmake", "--install", build, "--prefix", directory / "prefix")
        with (directory / "prefix/etc/ringway/ringway.yaml").open("a") as config:
            config.write("# edited\n")
    # Modes in the package must not depend on who made it.
    succeed("cpack", "--config", Path(build, "CPackConfig.cmake").absolute(), "-B", directory, umask=0o077)
    shutil.rmtree(directory / "_CPack_Packages")
    shutil.rmtree(scratch)
    return directory


@pytest.fixture
def prefix(products):
    return products / "prefix"


@pytest.fixture
def package(products):
    (path,) = products.glob("ringway_*.deb")
    return path


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        stack.callback(net.release_ports)
        yield stack


@pytest.fixture
def directory(cleanup):
    """Unlike tmp_path, short enough to hold Unix sockets."""
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rw", dir="/tmp")))


@pytest.fixture
def backends(cleanup):
    both = [HttpBackend(name, net.free_address()) for name in ("app1", "app2")]
    for backend in both:
        cleanup.callback(backend.kill)
    return both


@pytest.fixture
def machine(cleanup, directory):
    if os.geteuid() != 0:
        pytest.skip("a throwaway copy of the system needs root")
    machine = Machine(directory)
    cleanup.callback(machine.close)
    if machine.failure:
        pytest.skip(f"a throwaway copy of the system needs namespaces and overlayfs: {machine.failure}")
    return machine
