#!/bin/sh
# `go test` runs this in the place of a package's test program, which then is linked only once.
# Use: go-rounds.sh PROGRAM [ARGUMENTS]
run=${0%/hooks/*}
package=$(go list -e -find .) || exec "$@"
: >"$run/has-made-rounds"

# shellcheck disable=SC2317 # `each_round` calls it.
run_round() {
  events=$run/out/round-$1-$$.go
  shift
  go tool test2json -p "$package" "$@" >"$events"
}

# shellcheck source=/dev/null
. "$run/hooks/switch.sh"
each_round "$run/switch" run_round "$@"
