# Written by packaging/describe.py from `ringway --help`. Do not edit.
complete -c ringway -f
complete -c ringway -n __fish_use_subcommand -s h -l help -d 'Print this help message and exit'
complete -c ringway -n __fish_use_subcommand -l version -d 'Print the version and exit'

complete -c ringway -n __fish_use_subcommand -a run -d 'Serve in the foreground'
complete -c ringway -n '__fish_seen_subcommand_from run' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from run' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'

complete -c ringway -n __fish_use_subcommand -a check -d 'Find every problem in a configuration file'
complete -c ringway -n '__fish_seen_subcommand_from check' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from check' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from check' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a reload -d 'Apply the edited file to the running proxy'
complete -c ringway -n '__fish_seen_subcommand_from reload' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from reload' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from reload' -l force -d 'Go ahead even if a pool moves more than its max_moved'
complete -c ringway -n '__fish_seen_subcommand_from reload' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a upgrade -d 'Replace the running proxy with the installed binary'
complete -c ringway -n '__fish_seen_subcommand_from upgrade' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from upgrade' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from upgrade' -l force -d 'Go ahead even if a pool moves more than its max_moved'
complete -c ringway -n '__fish_seen_subcommand_from upgrade' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a status -d 'Show the running proxy'"'"'s backends and recent changes'
complete -c ringway -n '__fish_seen_subcommand_from status' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from status' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from status' -s p -l pool -x -d 'Only this pool, with every backend'
complete -c ringway -n '__fish_seen_subcommand_from status' -l hot-keys -d 'Add the heaviest keys'
complete -c ringway -n '__fish_seen_subcommand_from status' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a drain -d 'Send a backend nothing new but its pinned sessions'
complete -c ringway -n '__fish_seen_subcommand_from drain' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from drain' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from drain' -l json -d 'Report as JSON on standard output'
complete -c ringway -n '__fish_seen_subcommand_from drain' -l wait -d 'Show progress until the drain is complete'
complete -c ringway -n '__fish_seen_subcommand_from drain' -l timeout -x -d 'Exit with 1 after this long, as in 90s or 10m; the drain goes on'

complete -c ringway -n __fish_use_subcommand -a disable -d 'Send a backend nothing new at all'
complete -c ringway -n '__fish_seen_subcommand_from disable' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from disable' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from disable' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a enable -d 'Put a backend back in service'
complete -c ringway -n '__fish_seen_subcommand_from enable' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from enable' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from enable' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a explain -d 'Show where keys go, and why'
complete -c ringway -n '__fish_seen_subcommand_from explain' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from explain' -s c -l config -r -F -d 'The configuration file (default /etc/ringway/ringway.yaml)'
complete -c ringway -n '__fish_seen_subcommand_from explain' -s p -l pool -x -d 'The pool, if there are several'
complete -c ringway -n '__fish_seen_subcommand_from explain' -l live -d 'Ask the running proxy, which knows health and DNS'
complete -c ringway -n '__fish_seen_subcommand_from explain' -l down -x -d 'Suppose that this backend is down; may be repeated'
complete -c ringway -n '__fish_seen_subcommand_from explain' -l successors -x -d 'How many to list at most (default 8)'
complete -c ringway -n '__fish_seen_subcommand_from explain' -l text -d 'Take keys as they are, not as addresses or host names'
complete -c ringway -n '__fish_seen_subcommand_from explain' -l json -d 'Report as JSON on standard output'

complete -c ringway -n __fish_use_subcommand -a plan -d 'Show what a change of the configuration would move'
complete -c ringway -n '__fish_seen_subcommand_from plan' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from plan' -s p -l pool -x -d 'Only this pool'
complete -c ringway -n '__fish_seen_subcommand_from plan' -l keys -r -F -d 'Measure on these keys, one a line; - is standard input'
complete -c ringway -n '__fish_seen_subcommand_from plan' -l max-moved -x -d 'Exit with 1 if a pool moves more, as in 0.1 or 10%'
complete -c ringway -n '__fish_seen_subcommand_from plan' -l json -d 'Report as JSON on standard output'
complete -c ringway -n '__fish_seen_subcommand_from plan' -F

complete -c ringway -n __fish_use_subcommand -a demo -d 'Tour the proxy on loopback, in front of built-in backends'
complete -c ringway -n '__fish_seen_subcommand_from demo' -s h -l help -d 'Print this help message and exit'
complete -c ringway -n '__fish_seen_subcommand_from demo' -l once -d 'Exit after the tour'
