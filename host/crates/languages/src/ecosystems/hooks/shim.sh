#!/bin/sh
# Stands on PATH in front of the program whose name it has, alone in a folder.
program=${0##*/}

# A version manager searches PATH for the program too, and must not come back here.
rest=$PATH: others=
while [ -n "$rest" ]; do
  entry=${rest%%:*} rest=${rest#*:}
  [ "$entry" = "${0%/*}" ] || others=${others:+$others:}$entry
done
PATH=$others

# A runner unsets the variable, so that what its tests start is left alone.
[ -n "${GLM_CREW_TEST_RUN-}" ] || exec "$program" "$@"
# shellcheck source=/dev/null
. "$GLM_CREW_TEST_RUN/hooks/preload.sh"
script=$GLM_CREW_TEST_RUN/hooks/$program.sh
[ ! -f "$script" ] || exec /bin/sh "$script" "$@"
exec "$program" "$@"
