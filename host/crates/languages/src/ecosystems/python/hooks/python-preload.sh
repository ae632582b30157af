#!/bin/sh
# Makes Python load its hook.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${PYTHONPATH-} in
  "$hooks"*) ;;
  *) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
