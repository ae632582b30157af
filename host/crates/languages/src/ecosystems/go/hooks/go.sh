#!/bin/sh
# Runs `go test` with `-json`, keeps the events, and prints what it would have printed without.
run=$GLM_CREW_TEST_RUN
if [ "${1-}" = -C ] && [ $# -gt 2 ]; then
  cd "$2" || exit
  shift 2
fi
[ "${1-}" != vet ] || [ ! -e "$run/selection" ] || exit 0
[ "${1-}" = test ] || exec go "$@"
shift
if [ "${1-}" = -C ] && [ $# -gt 1 ]; then
  cd "$2" || exit
  shift 2
fi
unset GLM_CREW_TEST_RUN

style=plain
# shellcheck disable=SC2086 # GOFLAGS is a list of words.
for word in ${GOFLAGS-} "$@"; do
  case $word in
    -c | -n | -h | -help | -list* | -fuzz* | -bench | -bench=*) exec go test "$@" ;;
    -json | --json | -json=true) style=json ;;
    -v | --v | -v=true | -test.v) [ "$style" = json ] || style=verbose ;;
  esac
done
[ ! -e "$run/selection" ] || [ -s "$run/go-packages" ] || exit 0

for word; do
  shift
  case $word in
    -failfast) ;;
    ./...)
      if [ -e "$run/selection" ] && all=$(go list -e -find ./... 2>/dev/null); then
        # A package that only build tags bring in is not listed, so no match narrows nothing.
        chosen=$(printf '%s\n' "$all" | grep -Fx -f "$run/go-packages") || chosen=./...
        # shellcheck disable=SC2086 # Import paths hold no spaces.
        set -- "$@" $chosen
      else
        set -- "$@" "$word"
      fi
      ;;
    *) set -- "$@" "$word" ;;
  esac
done
[ ! -e "$run/fail-fast" ] || set -- -failfast "$@"
[ ! -e "$run/selection" ] || set -- -count=1 -vet=off -run "$(cat "$run/go-tests")" "$@"
# Optimising takes longer than it saves in a few short tests.
[ ! -e "$run/switch" ] || set -- -gcflags='-N -l' -exec "/bin/sh '$run/hooks/go-rounds.sh'" "$@"

events=$(mktemp "$run/out/XXXXXX")
{
  go test -json "$@" 2>&1
  echo $? >"$events"
} | tee "$events.go" | awk -v style="$style" -f "$run/hooks/go.awk"
read -r status <"$events"
exit "${status:-1}"
