#!/bin/sh
# Has CTest write JUnit XML, which it can from version 3.21 on.
run=$GLM_CREW_TEST_RUN
unset GLM_CREW_TEST_RUN
case " $* " in
  *" --output-junit "* | *" --build-and-test "*) exec ctest "$@" ;;
esac
ctest --help | grep -q -e --output-junit || exec ctest "$@"
exec ctest "$@" --output-junit "$(mktemp "$run/out/XXXXXX").junit"
