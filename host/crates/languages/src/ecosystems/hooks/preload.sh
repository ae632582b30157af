#!/bin/sh
# Makes each interpreter load its hook. Shims source this again, as a wrapper may reset a variable.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${PYTHONPATH-} in
  "$hooks"*) ;;
  *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
# tox passes on only the variables that it is told to.
for_tox=GLM_CREW_TEST_RUN,PYTHONPATH,PYTHONDONTWRITEBYTECODE,PYTHONPYCACHEPREFIX
case ${TOX_OVERRIDE-} in
  *"$for_tox"*) ;;
  *) export TOX_OVERRIDE="${TOX_OVERRIDE:+$TOX_OVERRIDE;}testenv.pass_env+=$for_tox" ;;
esac
case ${NODE_OPTIONS-} in
  *"$hooks"*) ;;
  *) export NODE_OPTIONS="--require \"$hooks/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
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
