#!/bin/sh
# Makes Node load its hook.
hooks=$GLM_CREW_TEST_RUN/hooks
case ${NODE_OPTIONS-} in
  *"$hooks"*) ;;
  *) export NODE_OPTIONS="--require \"$hooks/preload.cjs\"${NODE_OPTIONS:+ $NODE_OPTIONS}" ;;
esac
