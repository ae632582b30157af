#!/bin/sh
# Makes Python load its hook.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${PYTHONPATH-} in
  "$hooks"*) ;;
  *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
# tox passes on only the variables that it is told to.
for_tox=GLM_CREW_TEST_RUN,GLM_CREW_ROOT,GLM_CREW_REACH,PYTHONPATH,PYTHONDONTWRITEBYTECODE,PYTHONPYCACHEPREFIX
case ${TOX_OVERRIDE-} in
  *"$for_tox"*) ;;
  *) export TOX_OVERRIDE="${TOX_OVERRIDE:+$TOX_OVERRIDE;}testenv.pass_env+=$for_tox" ;;
esac
