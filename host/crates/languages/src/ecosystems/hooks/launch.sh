#!/bin/sh
# Runs a test command with the hooks in place, then saves the reports that it left in the tree. That
# has to happen here, since build folders are mounted only for as long as the command runs.
# Use: launch.sh RUN_FOLDER SHELL WORKING_FOLDER COMMAND [REPORT_GLOB]
run=$1 shell=$2 folder=$3 command=$4 report=${5-}

run_command() {
  (cd "./$folder" && exec "$shell" -c "$command")
}

if [ -e "$run/no-hooks" ]; then
  run_command
  exit
fi

if [ -n "$report" ]; then
  # An old report is removed, so the path must not lead out of the tree.
  case /$report/ in */../*)
    run_command
    exit
    ;;
  esac
  # The glob is expanded, but not split at spaces.
  IFS=
  for file in ./$report; do
    rm -f "$file" 2>/dev/null || stale=yes
  done
  run_command
  status=$?
  [ -z "${stale-}" ] || exit "$status"
  count=0
  for file in ./$report; do
    count=$((count + 1))
    [ ! -f "$file" ] || cp "$file" "$run/out/$count.junit" 2>/dev/null
  done
  exit "$status"
fi

# shellcheck disable=SC2317 # `each_round` calls it.
run_round() {
  prefix=$run/out/round-$1-
  shift
  /bin/sh "$0" "$@"
  status=$?
  for file in "$run"/out/*; do
    case ${file##*/} in
      round-* | \*) ;;
      *) mv "$file" "$prefix${file##*/}" ;;
    esac
  done
  # A runner's hook may make all rounds in one start.
  [ ! -e "$run/has-made-rounds" ] || exit 0
  return "$status"
}

if [ -e "$run/switch" ] && [ -z "${GLM_CREW_SWITCH-}" ]; then
  # shellcheck source=/dev/null
  . "$run/hooks/switch.sh"
  each_round "$run/switch" run_round "$@"
  exit
fi

GLM_CREW_ROOT=$(pwd -P)
export GLM_CREW_ROOT GLM_CREW_TEST_RUN="$run"
[ ! -e "$run/reach" ] || export GLM_CREW_REACH="$run/out/all.reach"
# shellcheck source=/dev/null
. "$run/hooks/preload.sh"
# A shim for a program that is not installed would make it look installed.
for shim in "$run"/shims/*; do
  if command -v "${shim##*/}" >/dev/null 2>&1; then PATH=$shim:$PATH; fi
done

if [ ! -e "$run/jvm" ]; then
  cd "./$folder" && exec "$shell" -c "$command"
  exit
fi
# shellcheck source=/dev/null
. "$run/hooks/jvm-before.sh"
run_command
status=$?
/bin/sh "$run/hooks/jvm-after.sh" 2>/dev/null
exit "$status"
