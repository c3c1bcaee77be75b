"""Writes the man page and the shell completions from a binary's --help: describe.py BINARY [DIRECTORY].

The results are kept in the repository, so that building and installing need neither Python nor a binary that can run.
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NOTICE = "Written by packaging/describe.py from `ringway --help`. Do not edit."


@dataclass
class Argument:
    names: list[str]
    value: str  # such as FILE; empty for a flag
    purpose: str
    repeats: bool


@dataclass
class Command:
    name: str
    purpose: str
    positionals: list[Argument]
    options: list[Argument]
    subcommands: list[str]
    notes: list[str]
    examples: list[str]

    @property
    def takes_files(self) -> bool:
        return any(argument.value == "FILE" for argument in self.positionals)


def parse_arguments(block: str) -> list[Argument]:
    arguments = []
    for usage, purpose in re.findall(r"(?m)^  (\S.*?)(?:\n {3,}| {2,})(\S.*)$", block):
        names, _, rest = usage.partition(" ")
        value = re.match(r"[A-Z/]{2,}\b|", rest)
        assert value
        arguments.append(Argument(names.split(","), value[0].replace("UINT", "NUMBER"), purpose, "..." in rest))
    return arguments


def read_command(binary: str, *name: str) -> Command:
    text = subprocess.run([binary, *name, "--help"], check=True, capture_output=True, text=True).stdout
    head, *blocks = text.strip().split("\n\n")
    lists = dict(block.split(":\n", 1) for block in blocks if re.match(r"\w+:\n", block))
    return Command(
        name="".join(name),
        purpose=head.splitlines()[0],
        positionals=parse_arguments(lists.get("Positionals", "")),
        options=parse_arguments(lists["Options"]),
        subcommands=[entry.names[0] for entry in parse_arguments(lists.get("Subcommands", ""))],
        notes=[block for block in blocks if not re.match(r"\w+:\n", block)],
        examples=[line.strip() for line in lists.get("Examples", "").splitlines()])


# The man page

MAN_HEAD = r""".TH RINGWAY 1 "" Ringway "User Commands"
.SH NAME
ringway \- consistent-hash load-balancing proxy
.SH SYNOPSIS
.B ringway
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
Ringway sends each client, session or cache key to the same backend, over HTTP, gRPC, WebSocket, TCP and UDP.
When a backend fails, joins or leaves, only the keys that must move do.
.PP
Commands find the running proxy by the path of its configuration file.
Only the proxy's own user and root can reach it.
.SH OPTIONS"""

MAN_TAIL = r""".SH EXIT STATUS
0 on success, 1 on failure, and 2 for a wrong command line.
.SH FILES
.TP
.I /etc/ringway/ringway.yaml
The default configuration.
.TP
.I /run/ringway
Holds the service's control socket.
.SH SEE ALSO
The manual, in
.I share/doc/ringway
under the installation's prefix, such as
.IR /usr ."""


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"`(.*?)`", r"\\fB\1\\fR", escaped)


def man_option(option: Argument) -> list[str]:
    names = ", ".join(rf"\fB{roff(name)}\fR" for name in option.names)
    return [".TP", names + (rf" \fI{option.value}\fR" if option.value else ""), roff(option.purpose)]


def placeholder(positional: Argument) -> str:
    return positional.value if "/" in positional.value else positional.names[0].upper() + "..." * positional.repeats


def man_command(command: Command) -> list[str]:
    usage = " ".join(["ringway", command.name, "[OPTIONS]", *map(placeholder, command.positionals)])
    lines = [f".SS {usage}", roff(command.purpose) + ".", *(f".PP\n{roff(note)}" for note in command.notes)]
    for positional in command.positionals:
        lines += [".TP", f".I {placeholder(positional)}", roff(positional.purpose)]
    for option in command.options:
        lines += man_option(option) if "--help" not in option.names else []
    return lines + ([".PP", ".EX", *map(roff, command.examples), ".EE"] if command.examples else [])


def man(program: Command, commands: list[Command]) -> list[str]:
    return [rf'.\" {NOTICE}', MAN_HEAD, *(line for option in program.options for line in man_option(option)),
            ".SH COMMANDS", *(line for command in commands for line in man_command(command)), MAN_TAIL]


# Completions

def names_of(options: list[Argument]) -> list[str]:
    return [name for option in options for name in option.names]


def bash(program: Command, commands: list[Command]) -> list[str]:
    first_words = " ".join(program.subcommands + names_of(program.options))
    lines = [f"# {NOTICE}", "_ringway() {",
             "  local word=$2 previous=$3 options='' with_file='' with_value='' files=''",
             "  if ((COMP_CWORD == 1)); then",
             f"    mapfile -t COMPREPLY < <(compgen -W '{first_words}' -- \"$word\")",
             "    return", "  fi", "  case ${COMP_WORDS[1]} in"]
    for command in commands:
        settings = {"options": names_of(command.options),
                    "with_file": names_of([option for option in command.options if option.value == "FILE"]),
                    "with_value": names_of([option for option in command.options if option.value]),
                    "files": ["yes"] * command.takes_files}
        assignments = " ".join(f"{name}='{' '.join(words)}'" for name, words in settings.items() if words)
        lines.append(f"    {command.name}) {assignments} ;;")
    return [*lines, """  esac
  COMPREPLY=()
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  if [[ " $with_file " == *" $previous "* ]]; then
    compopt -o default
  elif [[ " $with_value " == *" $previous "* ]]; then
    return
  elif [[ $files && $word != -* ]]; then
    compopt -o default
  else
    mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
  fi
}
complete -F _ringway ringway"""]


def zsh_value(argument: Argument) -> str:
    action = "_files" if argument.value == "FILE" else f' _guard "^-*" {argument.value}'
    return f":{argument.value}:{action}"


def zsh_specifications(command: Command) -> list[str]:
    specifications = []
    for option in command.options:
        purpose = re.sub(r"[][:]", r"\\\g<0>", option.purpose)
        for name in option.names:
            joint, value = ("=" if name.startswith("--") else "+", zsh_value(option)) if option.value else ("", "")
            specifications.append(f"{'*' * option.repeats}{name}{joint}[{purpose}]{value}")
    specifications += ["*" * positional.repeats + zsh_value(positional) for positional in command.positionals]
    return [shlex.quote(specification) for specification in specifications]


def zsh(program: Command, commands: list[Command]) -> list[str]:
    lines = ["#compdef ringway", f"# {NOTICE}", "local -a commands=(",
             *("  " + shlex.quote(f"{command.name}:{command.purpose}") for command in commands), ")",
             "if ((CURRENT == 2)); then",
             f"  _arguments {' '.join(zsh_specifications(program))} ':command:{{_describe command commands}}'",
             "  return", "fi", "shift words", "((CURRENT--))", "case $words[1] in"]
    for command in commands:
        lines.append(" \\\n    ".join([f"  {command.name}) _arguments", *zsh_specifications(command)]) + " ;;")
    return [*lines, "esac"]


def fish_options(command: Command, start: str) -> list[str]:
    lines = []
    for option in command.options:
        names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names)
        value = {"": "", "FILE": " -r -F"}.get(option.value, " -x")
        lines.append(f"{start} {names}{value} -d {shlex.quote(option.purpose)}")
    return lines


def fish(program: Command, commands: list[Command]) -> list[str]:
    first = "complete -c ringway -n __fish_use_subcommand"
    lines = [f"# {NOTICE}", "complete -c ringway -f", *fish_options(program, first)]
    for command in commands:
        within = f"complete -c ringway -n '__fish_seen_subcommand_from {command.name}'"
        lines += ["", f"{first} -a {command.name} -d {shlex.quote(command.purpose)}", *fish_options(command, within)]
        lines += [f"{within} -F"] * command.takes_files
    return lines


def main(binary: str, directory: str = str(Path(__file__).parent)) -> None:
    program = read_command(binary)
    commands = [read_command(binary, name) for name in program.subcommands]
    writers = {"ringway.1": man, "completions/ringway.bash": bash, "completions/ringway.zsh": zsh,
               "completions/ringway.fish": fish}
    for name, write in writers.items():
        path = Path(directory, name)
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(write(program, commands)) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
