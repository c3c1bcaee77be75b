"""Other real programs: commands that run to their end, and servers on loopback that end when `cleanup` unwinds."""

import subprocess

import yaml

from harness import net
from harness.observe import refuses
from harness.wait import PATIENCE, wait_until


def run(*command, stdin=b""):
    """The output of a command, which must succeed."""
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    return result.stdout


def serve(cleanup, address, *command):
    process = cleanup.enter_context(subprocess.Popen(command))
    cleanup.callback(process.kill)
    wait_until(lambda: not refuses(address), f"{command[0]} to listen")
    return address


def start_nginx(cleanup, directory, address, http):
    """`http` is the inside of the http block, in which `address` is the last to be listened on."""
    paths = "".join(f"{kind}_temp_path {directory};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    path = directory / "nginx.conf"
    path.write_text(f"daemon off; master_process off; pid {directory}/nginx.pid; events {{}}"
                    f"http {{ access_log off; keepalive_requests 1000000; {paths} {http} }}")
    return serve(cleanup, address, "/usr/sbin/nginx", "-e", "stderr", "-c", path)


def start_haproxy(cleanup, directory, address, *lines):
    timeouts = (f"timeout {kind} 10s" for kind in ("connect", "client", "server"))
    path = directory / "haproxy.cfg"
    path.write_text("\n".join(["global", "nbthread 1", "maxconn 200", "defaults", *timeouts, *lines, ""]))
    return serve(cleanup, address, "/usr/sbin/haproxy", "-db", "-f", path)


def start_nghttpd(cleanup, directory, key_and_certificate=()):
    """Serves the directory's files and echoes uploads."""
    address = net.free_address()
    return serve(cleanup, address, "/usr/sbin/nghttpd", "--address", address.host, "--htdocs", directory,
                 "--echo-upload", str(address.port), *(key_and_certificate or ["--no-tls"]))


def start_twemproxy(cleanup, directory, **pool):
    address, path = net.free_address(), directory / "twemproxy.yaml"
    path.write_text(yaml.safe_dump({"pool": {"listen": str(address), **pool}}))
    statistics = ("--stats-addr=127.0.0.1", f"--stats-port={net.free_port()}")
    return serve(cleanup, address, "/usr/sbin/nutcracker", f"--conf-file={path}", *statistics)
