#!/bin/sh
# Gives Gradle the script that narrows its test tasks.
run=$GLM_CREW_TEST_RUN
unset GLM_CREW_TEST_RUN
[ -e "$run/fail-fast" ] || set -- --continue "$@"
[ ! -s "$run/jvm" ] || set -- --init-script "$run/hooks/narrow.gradle" "$@"
exec gradle "$@"
