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

export GLM_CREW_TEST_RUN="$run"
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
