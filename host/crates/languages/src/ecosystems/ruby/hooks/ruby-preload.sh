#!/bin/sh
# Makes Ruby load its hook.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${RUBYOPT-} in
  *glm_crew_preload*) ;;
  *)
    case $hooks in
      # RUBYOPT has no quoting.
      *" "*)
        export RUBYLIB="$hooks${RUBYLIB:+:$RUBYLIB}" RUBYOPT="${RUBYOPT-} -rglm_crew_preload"
        ;;
      *) export RUBYOPT="${RUBYOPT-} -r$hooks/glm_crew_preload" ;;
    esac
    ;;
esac
