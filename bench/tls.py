"""The certificate and the TLS settings that every proxy and load shares."""

import subprocess
from pathlib import Path

CIPHER = "TLS_AES_128_GCM_SHA256"
GROUP = "X25519"
SETTINGS = f"""
openssl_conf = library
[library]
ssl_conf = contexts
[contexts]
system_default = every_context
[every_context]
MinProtocol = TLSv1.3
Ciphersuites = {CIPHER}
Groups = {GROUP}
NumTickets = 1
"""


def make_certificate(folder: Path) -> Path:
    """A file with a self-signed ECDSA P-256 certificate and its key."""
    file = folder / "site.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=www.example.com -keyout -"
    file.touch(mode=0o600)
    file.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return file


def with_settings(folder: Path, command: list[str]) -> list[str]:
    """OpenSSL's own file reaches programs that have no option for these, such as wrk."""
    file = folder / "openssl.cnf"
    if not file.exists():
        file.write_text(SETTINGS)
    return ["env", f"OPENSSL_CONF={file}", *command]
