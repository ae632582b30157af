#!/bin/sh
# Makes each interpreter load its hook. Shims source this again, as a wrapper may reset a variable.
for glm_crew_preload in "$GLM_CREW_TEST_RUN"/hooks/*-preload.sh; do
  # shellcheck source=/dev/null
  . "$glm_crew_preload"
done
