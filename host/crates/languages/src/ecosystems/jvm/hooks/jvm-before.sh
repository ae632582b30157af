#!/bin/sh
# Sourced before the command in a project with Maven or Gradle. Variables reach their wrappers too.

# Gradle runs no test while the results of an earlier run are in place.
find . -name node_modules -prune -o -name src -prune -o \
  -type d -path '*/build/test-results' -prune -exec rm -rf {} + 2>/dev/null

if [ ! -e "$GLM_CREW_TEST_RUN/fail-fast" ]; then
  export MAVEN_ARGS="${MAVEN_ARGS-} --fail-at-end"
  export GRADLE_OPTS="${GRADLE_OPTS-} -Dorg.gradle.continue=true"
fi
if [ -s "$GLM_CREW_TEST_RUN/jvm" ]; then
  MAVEN_OPTS="${MAVEN_OPTS-} -Dtest=$(cat "$GLM_CREW_TEST_RUN/jvm") -DfailIfNoTests=false"
  MAVEN_OPTS="$MAVEN_OPTS -Dsurefire.failIfNoSpecifiedTests=false -Djacoco.skip=true"
  # Maven ends before its optimising compiler has paid off.
  MAVEN_OPTS="-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 $MAVEN_OPTS"
  export MAVEN_OPTS="$MAVEN_OPTS -Dcheckstyle.skip=true -Dspotless.check.skip=true"
fi
: >"$GLM_CREW_TEST_RUN/started"
