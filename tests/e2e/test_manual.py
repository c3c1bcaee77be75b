"""The man page and the shell completions, against the binary's own help and in real shells."""

import os
import re
import select
import subprocess
import sys

import pytest

from harness.offline import run
from harness.proxy import BINARY, REPOSITORY
from harness.wait import PATIENCE, wait_until

PACKAGING = REPOSITORY / "packaging"
COMPLETIONS = PACKAGING / "completions"


def test_they_are_what_the_help_gives(tmp_path):
    subprocess.run([sys.executable, PACKAGING / "describe.py", BINARY, tmp_path], check=True)
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("ringway.*")]
    assert len(written) == 4
    for path in written:
        assert (PACKAGING / path).read_text() == (tmp_path / path).read_text(), \
            f"run: python3 packaging/describe.py {BINARY}"


def test_the_man_page_renders_with_every_command_and_option():
    result = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", PACKAGING / "ringway.1"],
                            capture_output=True, text=True, check=True)
    assert result.stderr == ""
    sections = dict(re.findall(r"(?ms)^   ringway (\w+) \[OPTIONS\](.*?)(?=^ {0,3}\S)", result.stdout))
    assert list(sections) == re.findall(r"(?m)^  (\w+)  ", run("--help").stdout)
    for name, section in sections.items():
        for option in set(re.findall(r"--[\w-]+", run(name, "--help").stdout)) - {"--help"}:
            assert option in section, name


SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source '{COMPLETIONS}/ringway.bash'"),
    "zsh": (["zsh", "-fi"], f"mkdir .f; cp '{COMPLETIONS}/ringway.zsh' .f/_ringway; fpath+=$PWD/.f; "
                            "autoload compinit; compinit -uD"),
}
COMPLETED = {"ringway upg": "upgrade", "ringway drain --wa": "--wait", "ringway plan --max": "--max-moved",
             "ringway run --config si": "site.yaml", "ringway plan si": "site.yaml"}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_and_files(shell, tmp_path, cleanup):
    (tmp_path / "site.yaml").touch()
    command, setup = SHELLS[shell]
    ours, theirs = (cleanup.enter_context(open(fd, "r+b", 0)) for fd in os.openpty())
    process = subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, cwd=tmp_path,
                               env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm"})
    cleanup.callback(process.wait, PATIENCE)
    cleanup.callback(process.kill)
    # The stand-in for the program notes the last word of each line as the shell completed it.
    lines = [setup, 'ringway() { echo "${@: -1}" >> words; }', *(f"{typed}\t" for typed in COMPLETED), "exit"]
    ours.write("".join(f"{line}\n" for line in lines).encode())

    def has_ended():
        while select.select([ours], [], [], 0)[0]:
            ours.read(4096)
        return process.poll() is not None

    wait_until(has_ended, "the shell to exit")
    assert (tmp_path / "words").read_text().split() == list(COMPLETED.values())


def test_fish_completes_commands_options_and_files(tmp_path):
    (tmp_path / "site.yaml").touch()
    script = f"source '{COMPLETIONS}/ringway.fish'" + "".join(f"; complete -C '{typed}'" for typed in COMPLETED)
    result = subprocess.run(["fish", "--no-config", "-c", script], capture_output=True, text=True, cwd=tmp_path,
                            env={"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)})
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == list(COMPLETED.values()), result.stderr
