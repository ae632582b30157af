#!/bin/sh
# Puts the shim before the Bun that a project has installed for itself.
unset BASH_ENV
[ -z "${GLM_CREW_TEST_RUN-}" ] || PATH=$GLM_CREW_TEST_RUN/shims/bun:$PATH
