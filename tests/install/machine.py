"""A throwaway copy of this system, in which packages can be installed."""

import subprocess
from pathlib import Path

# What is written to these goes to memory. The empty /run hides the real systemd, and its stand-in only takes notes.
SETUP = r"""
mount -t tmpfs tmpfs "$1"
for top in etc usr var; do
  mkdir "$1/$top" "$1/$top.work"
  mount -t overlay overlay -o "lowerdir=/$top,upperdir=$1/$top,workdir=$1/$top.work" "/$top"
done
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/systemd/system /run/ringway
systemctl=$(command -v systemctl)
rm "$systemctl"
printf '#!/bin/sh\necho "$*" >> /run/systemctl.log\ncase $* in *is-active*) exit 3;; esac\n' > "$systemctl"
chmod +x "$systemctl"
dpkg --no-triggers --purge ringway > /dev/null 2>&1
rm -rf /etc/ringway /usr/sbin/policy-rc.d /usr/local/bin/ringway /run/systemctl.log
echo ready
exec cat
"""


def succeed(*command, timeout=120, **options):
    """Runs a command that must exit with 0, and returns all that it printed."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, timeout=timeout, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


class Machine:
    """Mount and process namespaces that share the host's network. Closing ends every process in them."""

    def __init__(self, directory):
        layers = directory / "layers"
        layers.mkdir()
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--propagation=private", "--pid", "--kill-child", "--mount-proc",
             "sh", "-ec", SETUP, "sh", layers],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        line = self._holder.stdout.readline()
        self.failure = None if line == "ready\n" else line or "no reason given"
        process = f"/proc/{self._holder.pid}"
        self.root = Path(process, "root")
        self.enter = ["nsenter", f"--mount={process}/ns/mnt", f"--pid={process}/ns/pid_for_children"]

    def run(self, *command):
        return succeed(*self.enter, *command)

    def dpkg(self, *arguments):
        return self.run("dpkg", "--no-triggers", *arguments)

    def systemctl_verbs(self):
        """What systemctl has been asked to do since the last call."""
        log = self.root / "run/systemctl.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return [next(word for word in line.split() if not word.startswith("-")) for line in lines]

    def close(self):
        self._holder.communicate(timeout=30)
