#compdef ringway
# Written by packaging/describe.py from `ringway --help`. Do not edit.
local -a commands=(
  'run:Serve in the foreground'
  'check:Find every problem in a configuration file'
  'reload:Apply the edited file to the running proxy'
  'upgrade:Replace the running proxy with the installed binary'
  'status:Show the running proxy'"'"'s backends and recent changes'
  'drain:Send a backend nothing new but its pinned sessions'
  'disable:Send a backend nothing new at all'
  'enable:Put a backend back in service'
  'explain:Show where keys go, and why'
  'plan:Show what a change of the configuration would move'
  'demo:Tour the proxy on loopback, in front of built-in backends'
)
if ((CURRENT == 2)); then
  _arguments '-h[Print this help message and exit]' '--help[Print this help message and exit]' '--version[Print the version and exit]' ':command:{_describe command commands}'
  return
fi
shift words
((CURRENT--))
case $words[1] in
  run) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' ;;
  check) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--json[Report as JSON on standard output]' ;;
  reload) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--force[Go ahead even if a pool moves more than its max_moved]' \
    '--json[Report as JSON on standard output]' ;;
  upgrade) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--force[Go ahead even if a pool moves more than its max_moved]' \
    '--json[Report as JSON on standard output]' ;;
  status) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '-p+[Only this pool, with every backend]:NAME: _guard "^-*" NAME' \
    '--pool=[Only this pool, with every backend]:NAME: _guard "^-*" NAME' \
    '--hot-keys[Add the heaviest keys]' \
    '--json[Report as JSON on standard output]' ;;
  drain) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--json[Report as JSON on standard output]' \
    '--wait[Show progress until the drain is complete]' \
    '--timeout=[Exit with 1 after this long, as in 90s or 10m; the drain goes on]:DURATION: _guard "^-*" DURATION' \
    ':POOL/BACKEND: _guard "^-*" POOL/BACKEND' ;;
  disable) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--json[Report as JSON on standard output]' \
    ':POOL/BACKEND: _guard "^-*" POOL/BACKEND' ;;
  enable) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--json[Report as JSON on standard output]' \
    ':POOL/BACKEND: _guard "^-*" POOL/BACKEND' ;;
  explain) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-c+[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '--config=[The configuration file (default /etc/ringway/ringway.yaml)]:FILE:_files' \
    '-p+[The pool, if there are several]:NAME: _guard "^-*" NAME' \
    '--pool=[The pool, if there are several]:NAME: _guard "^-*" NAME' \
    '--live[Ask the running proxy, which knows health and DNS]' \
    '*--down=[Suppose that this backend is down; may be repeated]:NAME: _guard "^-*" NAME' \
    '--successors=[How many to list at most (default 8)]:NUMBER: _guard "^-*" NUMBER' \
    '--text[Take keys as they are, not as addresses or host names]' \
    '--json[Report as JSON on standard output]' \
    '*:TEXT: _guard "^-*" TEXT' ;;
  plan) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '-p+[Only this pool]:NAME: _guard "^-*" NAME' \
    '--pool=[Only this pool]:NAME: _guard "^-*" NAME' \
    '--keys=[Measure on these keys, one a line; - is standard input]:FILE:_files' \
    '--max-moved=[Exit with 1 if a pool moves more, as in 0.1 or 10%]:SHARE: _guard "^-*" SHARE' \
    '--json[Report as JSON on standard output]' \
    :FILE:_files \
    :FILE:_files ;;
  demo) _arguments \
    '-h[Print this help message and exit]' \
    '--help[Print this help message and exit]' \
    '--once[Exit after the tour]' ;;
esac
