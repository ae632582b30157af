#!/bin/sh
# Stands in for a linter in a narrowed run, where only tests may decide. A test gets the real one.
[ -z "${GLM_CREW_TEST_RUN-}" ] || exit 0
# shellcheck source=/dev/null
. "${0%/shims/*}/hooks/shim.sh"
