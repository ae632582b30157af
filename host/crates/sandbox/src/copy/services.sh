#!/bin/sh
# Starts each service, waits until it is ready, and then becomes the command.
# Use: services.sh FOLDER SHELL COUNT [COMMAND READY SECONDS]... PROGRAM [ARGUMENT]...
folder=$1 shell=$2 count=$3
shift 3

give_up() {
  printf 'glm-crew: the service "%s" %s. Its output:\n' "$service" "$1" >&2
  tail -c 2000 "$own/log" >&2
  [ ! -s "$own/ready.log" ] || tail -c 500 "$own/ready.log" >&2
  exit 125
}

while [ "$count" -gt 0 ]; do
  service=$1 ready=$2 seconds=$3 own=$folder/$count
  shift 3
  count=$((count - 1))
  mkdir -p "$own/tmp"
  # The subshells leave nothing behind for the command to wait for.
  ({ TMPDIR=$own/tmp "$shell" -c "$service" || echo $? >"$own/failed"; } &) >"$own/log" 2>&1 </dev/null
  ({
    until "$shell" -c "$ready" >"$own/trying" 2>&1; do
      mv "$own/trying" "$own/ready.log"
      sleep 0.05
    done
    : >"$own/ready"
  } &) >/dev/null 2>&1 </dev/null
  deadline=$(($(date +%s) + seconds))
  until [ -e "$own/ready" ] && [ ! -s "$own/failed" ]; do
    [ ! -s "$own/failed" ] || give_up "ended with status $(cat "$own/failed")"
    [ "$(date +%s)" -le "$deadline" ] || give_up "was not ready after $seconds s"
    sleep 0.05
  done
done
exec "$@"
