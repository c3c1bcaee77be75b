# Written by packaging/describe.py from `ringway --help`. Do not edit.
_ringway() {
  local word=$2 previous=$3 options='' with_file='' with_value='' files=''
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W 'run check reload upgrade status drain disable enable explain plan demo -h --help --version' -- "$word")
    return
  fi
  case ${COMP_WORDS[1]} in
    run) options='-h --help -c --config' with_file='-c --config' with_value='-c --config' ;;
    check) options='-h --help -c --config --json' with_file='-c --config' with_value='-c --config' ;;
    reload) options='-h --help -c --config --force --json' with_file='-c --config' with_value='-c --config' ;;
    upgrade) options='-h --help -c --config --force --json' with_file='-c --config' with_value='-c --config' ;;
    status) options='-h --help -c --config -p --pool --hot-keys --json' with_file='-c --config' with_value='-c --config -p --pool' ;;
    drain) options='-h --help -c --config --json --wait --timeout' with_file='-c --config' with_value='-c --config --timeout' ;;
    disable) options='-h --help -c --config --json' with_file='-c --config' with_value='-c --config' ;;
    enable) options='-h --help -c --config --json' with_file='-c --config' with_value='-c --config' ;;
    explain) options='-h --help -c --config -p --pool --live --down --successors --text --json' with_file='-c --config' with_value='-c --config -p --pool --down --successors' ;;
    plan) options='-h --help -p --pool --keys --max-moved --json' with_file='--keys' with_value='-p --pool --keys --max-moved' files='yes' ;;
    demo) options='-h --help --once' ;;
  esac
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
complete -F _ringway ringway
