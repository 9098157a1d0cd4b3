#!/bin/sh
# Runs one pinned release of sal with its own Node. Written by `sal host install`.
release={{release}}
previous={{previous}}
[ -n "${SAL_STATE:-}" ] || SAL_STATE={{state}}
export SAL_STATE
# These are meant for the user's own Node.
unset NODE_OPTIONS NODE_PATH

is_rollback() {
  words=
  while [ $# -gt 0 ] && [ "$words" != ' host rollback' ]; do
    case $1 in
      --state) [ $# -lt 2 ] || shift ;;
      --json | --state=*) ;;
      host | rollback) words="$words $1" ;;
      *) return 1 ;;
    esac
    shift
  done
  [ "$words" = ' host rollback' ]
}

# The release that is being left may not even load, so the one that is returned to does the work.
if [ -d "$previous" ] && is_rollback "$@"; then
  release=$previous
fi
# The optimising compiler would be a tenth of the supervisor's memory, and has nothing to do there.
lean=
[ "${1:-} ${2:-}" != 'host run' ] || lean=--no-opt
exec "$release"/{{runtime}} $lean "$release"/{{cli}} "$@"
