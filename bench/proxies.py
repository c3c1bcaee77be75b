"""The proxies under test, each configured as well as it can be for a workload."""

import json
import os
import shutil
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.client import connect, get, metric_total
from bench.features import ACCESS_LOG, POOL, Draft
from bench.processes import HOST, listening
from bench.workloads import KIB, MIB, Workload

SERVER_NAME = "www.example.com"  # the certificate's
MOST_ROOM = 9000  # HAProxy wants two descriptors for each, and a process may have as few as 20,000
# The fields of Ringway's access log, with HAProxy's and nginx's nearest to each.
LOG_FIELDS = {
    "time": ("%tr", "$time_iso8601"),
    "id": ("%ID", "$pid-$connection-$connection_requests"),
    "listener": ("%f", "$server_port"),
    "client": ("%ci", "$remote_addr"),
    "method": ("%HM", "$request_method"),
    "host": ("%[capture.req.hdr(0)]", "$host"),
    "path": ("%HP", "$uri"),
    "status": ("%ST", "$status"),
    "bytes_in": ("%U", "$request_length"),
    "bytes_out": ("%B", "$body_bytes_sent"),
    "pool": ("%b", "$proxy_host"),
    "backend": ("%s", "$upstream_addr"),
    "attempts": ("%rc", "$upstream_status"),
    "response_ms": ("%Tr", "$upstream_header_time"),
    "total_ms": ("%Ta", "$request_time"),
}
HAPROXY_LOG, NGINX_LOG = (
    json.dumps(dict(zip(LOG_FIELDS, values)), separators=(",", ":")) for values in zip(*LOG_FIELDS.values())
)


@dataclass(frozen=True)
class Setup:
    """What one run of a proxy is given."""

    workload: Workload
    folder: Path
    port: int
    admin_port: int
    backend_ports: list[int]
    certificate: Path  # with its key

    @property
    def backends(self) -> list[str]:
        return [f"{HOST}:{port}" for port in self.backend_ports]

    @property
    def room(self) -> int:
        """A connection limit that the load never reaches, with the idle connections to backends."""
        return min(2 * self.workload.connections * self.workload.streams + 4 * self.workload.backends + 240, MOST_ROOM)

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return str(self.folder / name)


def find_program(name: str) -> Path:
    """Servers live in sbin, which is not on an ordinary user's path."""
    return Path(shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])) or name)


class Proxy(ABC):
    name: str
    version_flag: str | None = "-v"

    def __init__(self, program: Path) -> None:
        self.program = program

    @abstractmethod
    def arguments(self, setup: Setup) -> list[str]:
        """Writes any config file, and returns the arguments that serve it in the foreground."""

    def ready(self, setup: Setup) -> bool:
        return listening(setup.port)

    def suits(self, workload: Workload) -> bool:
        return workload.feature is None or workload.logged


class Ringway(Proxy):
    name = "ringway"
    version_flag = "--version"

    def arguments(self, setup: Setup) -> list[str]:
        protocol = setup.workload.protocol
        key = "client_ip" if protocol != "http" else "path" if setup.workload.http2 else "cookie:sid"
        draft = Draft(
            listener={"listen": f"{HOST}:{setup.port}", "protocol": protocol, "pool": POOL},
            pool={"key": [key], "backends": setup.backends},
            folder=setup.folder,
        )
        if setup.workload.tls:
            draft.listener["tls"] = {"certificates": [{"cert": str(setup.certificate)}]}
        if setup.workload.backend_tls:
            draft.pool["tls"] = {"ca": str(setup.certificate), "server_name": SERVER_NAME}
        if setup.workload.backend_http2:
            draft.pool["protocol"] = "http2"
        if setup.workload.backends > Workload.backends:
            draft.pool["health"] = "none"  # as for the peers; checks would also be charged during the others' turns
        if setup.workload.feature:
            setup.workload.feature.configure(draft)
        config = draft.top_level | {
            "admin": {"listen": f"{HOST}:{setup.admin_port}"},
            "workers": setup.workload.workers,
            "listeners": {"bench": draft.listener},
            "pools": {POOL: draft.pool},
        }
        return ["run", "--config", setup.write("ringway.yaml", json.dumps(config, indent=2))]

    def ready(self, setup: Setup) -> bool:
        with suppress(OSError), connect(setup.admin_port) as admin:
            return get(admin, "/ready").status == 200 and self.knows_what_is_down(setup)
        return False

    @staticmethod
    def knows_what_is_down(setup: Setup) -> bool:
        workload = setup.workload
        return not workload.backends_down or metric_total(setup.admin_port, "ringway_backend_up") == workload.backends

    def suits(self, workload: Workload) -> bool:
        return True


class Haproxy(Proxy):
    name = "haproxy"

    def arguments(self, setup: Setup) -> list[str]:
        workload = setup.workload
        tuning = [
            f"nbthread {workload.workers}",
            f"maxconn {setup.room}",
            # Or it closes idle backend connections once they take a quarter of its descriptors.
            "tune.pool-low-fd-ratio 90",
            "tune.pool-high-fd-ratio 95",
        ]
        bind = f"bind {HOST}:{setup.port} backlog 4096"
        if workload.close:
            bind += " defer-accept"
        if workload.tls:
            bind += f" ssl crt {setup.certificate} ssl-min-ver TLSv1.3 alpn h2,http/1.1"
        service = [f"mode {workload.protocol}", bind, "hash-type consistent"]
        service += ["timeout connect 2s", "timeout client 75s", "timeout server 60s"]
        if workload.protocol == "http":
            service += ["balance uri" if workload.http2 else "balance hash req.cook(sid)"]
            service += ["http-reuse always", "option forwardfor"]
        else:
            service += ["balance source"]
        if workload.bulk:
            tuning += [f"tune.pipesize {MIB}"]
            service += ["option splice-request", "option splice-response"]
        elif workload.reply_bytes >= 16 * KIB:
            tuning += [f"tune.bufsize {2 * workload.reply_bytes}"]  # a whole reply in one read
        if workload.backends_down:
            tuning += ["max-spread-checks 10ms"]  # only the first checks
        if workload.logged:
            # It writes to no file but its standard output.
            (setup.folder / ACCESS_LOG).symlink_to(self.output(setup))
            service += ["log stdout format raw local0", f"log-format '{HAPROXY_LOG}'"]
            service += ["capture request header Host len 64", "unique-id-format %pid-%rt"]
            service += ["unique-id-header X-Request-Id"]
        options = self.server_options(setup)
        service += [f"server b{number} {address} {options}" for number, address in enumerate(setup.backends)]
        config = "\n".join(["global", *tuning, "listen bench", *service, ""])
        return ["-db", "-f", setup.write("haproxy.cfg", config)]

    @staticmethod
    def server_options(setup: Setup) -> str:
        options = []
        if setup.workload.backend_tls:
            options += [f"ssl verify required ca-file {setup.certificate} verifyhost {SERVER_NAME}"]
        if setup.workload.backend_http2:
            options += ["proto h2"]
        if setup.workload.backends_down:
            options += ["check"]
        return " ".join(options)

    def output(self, setup: Setup) -> Path:
        return setup.folder / f"{self.name}.log"

    def ready(self, setup: Setup) -> bool:
        return super().ready(setup) and self.output(setup).read_text().count("is DOWN") >= setup.workload.backends_down

    def suits(self, workload: Workload) -> bool:
        return super().suits(workload) and workload.protocol != "udp"


class Nginx(Proxy):
    name = "nginx"

    def arguments(self, setup: Setup) -> list[str]:
        # So that one wake-up reads every waiting datagram, or accepts every waiting connection.
        multi_accept = "on" if setup.workload.protocol == "udp" or setup.workload.close else "off"
        config = f"""
            load_module /usr/lib/nginx/modules/ngx_stream_module.so;
            daemon off;
            pid nginx.pid;
            worker_processes {setup.workload.workers};
            events {{ worker_connections {4 * setup.room}; multi_accept {multi_accept}; }}
            {self.http(setup) if setup.workload.protocol == "http" else self.stream(setup)}
        """
        return ["-p", str(setup.folder), "-e", "stderr", "-c", setup.write("nginx.conf", config)]

    def ready(self, setup: Setup) -> bool:
        return (setup.folder / "nginx.pid").exists() if setup.workload.protocol == "udp" else super().ready(setup)

    @staticmethod
    def listen(setup: Setup) -> str:
        """With no proxy_requests or proxy_responses, a UDP client keeps its session."""
        listen = f"listen {HOST}:{setup.port}"
        if setup.workload.workers > 1:
            listen += " reuseport"  # or one worker takes nearly every connection
        if setup.workload.protocol == "udp":
            return f"{listen} udp rcvbuf=4m sndbuf=4m;"
        if setup.workload.close:
            listen += " deferred"
        if not setup.workload.tls:
            return f"{listen} backlog=4096;"
        return f"""{listen} backlog=4096 ssl http2;
            ssl_protocols TLSv1.3;
            ssl_certificate {setup.certificate};
            ssl_certificate_key {setup.certificate};"""

    @staticmethod
    def buffer_bytes(workload: Workload) -> int:
        """A whole reply in one read, or large pieces of a bulk one."""
        return 256 * KIB if workload.bulk else workload.reply_bytes // (4 * KIB) * 4 * KIB + 4 * KIB

    @staticmethod
    def servers(setup: Setup) -> str:
        return " ".join(f"server {address};" for address in setup.backends)

    def http(self, setup: Setup) -> str:
        workload = setup.workload
        # The built-in temporary folders are root's.
        folders = " ".join(f"{use}_temp_path {use};" for use in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
        return f"""http {{
            {folders}
            log_format fields escape=json '{NGINX_LOG}';
            access_log {f"{ACCESS_LOG} fields buffer=256k flush=100ms" if workload.logged else "off"};
            keepalive_requests 1000000000;
            client_max_body_size 0;
            client_header_buffer_size {KIB + workload.padding_bytes};
            large_client_header_buffers 4 16k;
            client_body_buffer_size {self.buffer_bytes(workload)};
            upstream app {{
                hash {"$uri" if workload.http2 else "$cookie_sid"} consistent;
                {self.servers(setup)}
                keepalive {2 * setup.room};
                keepalive_requests 1000000000;
            }}
            server {{
                {self.listen(setup)}
                location / {{ {self.grpc_pass() if workload.backend_http2 else self.proxy_pass(setup)} }}
            }}
        }}"""

    @staticmethod
    def grpc_pass() -> str:
        return """
            grpc_pass grpc://app;
            grpc_set_header X-Forwarded-For $remote_addr;"""

    def proxy_pass(self, setup: Setup) -> str:
        workload = setup.workload
        size = self.buffer_bytes(workload)
        text = f"""
            proxy_pass {"https" if workload.backend_tls else "http"}://app;
            proxy_http_version 1.1;
            proxy_set_header Connection "{"upgrade" if workload.websocket else ""}";
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
            proxy_request_buffering off;
            proxy_buffering off;
            proxy_max_temp_file_size 0;
            proxy_buffer_size {size};
            proxy_buffers 8 {size};"""
        if workload.websocket:
            text += "proxy_set_header Upgrade $http_upgrade;"
        if workload.logged:
            text += f"proxy_set_header X-Request-Id {LOG_FIELDS['id'][1]};"
        if workload.backend_tls:
            text += f"""
                proxy_ssl_protocols TLSv1.3;
                proxy_ssl_verify on;
                proxy_ssl_trusted_certificate {setup.certificate};
                proxy_ssl_name {SERVER_NAME};"""
        return text

    def stream(self, setup: Setup) -> str:
        return f"""stream {{
            upstream app {{ hash $remote_addr consistent; {self.servers(setup)} }}
            server {{
                {self.listen(setup)}
                proxy_pass app;
                proxy_buffer_size {self.buffer_bytes(setup.workload)};
            }}
        }}"""


class Relay(Proxy):
    name = "relay"
    version_flag = None

    def arguments(self, setup: Setup) -> list[str]:
        # The load has one address, so on TCP the others send all of it to one backend too.
        backends = setup.backend_ports if setup.workload.protocol == "http" else setup.backend_ports[:1]
        return ["splice" if setup.workload.bulk else "copy", *map(str, [setup.port, *backends])]

    def suits(self, workload: Workload) -> bool:
        """It cannot reuse a backend connection for the next client, so there it would be no floor."""
        translates = workload.tls or workload.backend_tls or workload.backend_http2
        chooses = workload.backends_down or workload.backends > Workload.backends
        beyond_it = workload.feature or workload.workers > 1 or workload.protocol == "udp"
        return not (workload.close or translates or chooses or beyond_it)


PEERS = [Haproxy.name, Nginx.name]
