#!/bin/sh
# Has `bun test` write JUnit XML. What it prints is kept too, since older versions tell only there
# of a file that does not load.
run=$GLM_CREW_TEST_RUN
if [ "${1-}" != test ]; then
  # Bun puts the project's own programs first on PATH, and runs a script with Bash, which reads this.
  case $(command -v bun) in */node_modules/.bin/bun) export BASH_ENV="$run/hooks/bun-first.sh" ;; esac
  exec /bin/sh "$run/hooks/for-scripts.sh" bun "$@"
fi
shift
unset GLM_CREW_TEST_RUN
stem=$(mktemp "$run/out/XXXXXX")
here=$(pwd -P)
echo "$here" >"$stem.bun"

# Bun runs each file that any filter fits, so ours take the place of the command's own.
if [ -e "$run/selection" ]; then
  previous=
  : >"$stem.filters"
  for word do
    shift
    case $previous:$word in
      *:-* | -[rtc]:* | --preload:* | --timeout:* | --env-file:* | --conditions:* | --*-pattern*:* | --re*er*:*) set -- "$@" "$word" ;;
      *:*[!0-9]*) printf '%s\n' "${word#./}" >>"$stem.filters" ;;
      *) set -- "$@" "$word" ;;
    esac
    previous=${word##*=*}
  done
  [ -s "$stem.filters" ] || echo >"$stem.filters"
  # With no filter at all, every file would run.
  set -- "$@" no-such-file.glm-crew
  cut -f 1 "$run/selection" | sort -u | grep -F -f "$stem.filters" >"$stem.chosen"
  while read -r file; do
    case $file in "$here"/*) set -- "$@" "${file#"$here"/}" ;; esac
  done <"$stem.chosen"
fi
if [ -e "$run/reach" ]; then
  set -- --preload "$run/hooks/bun-reach.cjs" "$@"
  export BUN_OPTIONS="--preload \"$run/hooks/bun-reach.cjs\" ${BUN_OPTIONS-}"
fi

bun test "$@" --reporter=junit --reporter-outfile="$stem.xml" 2>>"$stem.bun"
status=$?
tail -n +2 "$stem.bun" >&2
if [ -e "$run/selection" ] && grep -q "filters did not match any test files" "$stem.bun"; then
  echo "<testsuites/>" >"$stem.xml"
  exit 0
fi
exit "$status"
