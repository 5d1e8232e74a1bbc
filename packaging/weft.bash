# Completion for bash. The commands and options are those that `weft --help` lists.

_weft() {
  local cur prev words cword split
  _init_completion -s || return
  case $prev in
  --emit) COMPREPLY=($(compgen -W 'normal rewritten dot llvm asm obj' -- "$cur")); return ;;
  --explain-rewrites) $split && COMPREPLY=($(compgen -W 'text json' -- "$cur")) && return ;;
  --cpu | --disable-rule) return ;;
  esac

  local commands=$("$1" --help | sed -n 's/^  weft \[\?\([a-z]\+\).*/\1/p') command
  for command in $commands ''; do [[ $command == "${words[1]}" ]] && break; done
  if [[ $cur == -* ]]; then
    COMPREPLY=($(compgen -W "-O0 -O1 -O2 -O3 $(_parse_help "$1" "$command --help")" -- "$cur"))
    [[ ${COMPREPLY-} == *= ]] && compopt -o nospace
    return 0
  fi
  ((cword == 1)) && COMPREPLY=($(compgen -W "$commands" -- "$cur"))
  _filedir
}

complete -F _weft weft
