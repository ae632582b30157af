#!/bin/sh
# Saves the reports that Maven and Gradle wrote during the command. No program can set the time of
# a file's last change of status, so that tells them from older ones.
find . -name node_modules -prune -o -name src -prune -o -type f -name 'TEST-*.xml' \
  \( -path '*/surefire-reports/*' -o -path '*/failsafe-reports/*' -o -path '*/test-results/*' \) \
  -cnewer "$GLM_CREW_TEST_RUN/started" -print | {
  count=0
  while IFS= read -r report; do
    count=$((count + 1))
    cp "$report" "$GLM_CREW_TEST_RUN/out/$count.jvm"
  done
}
