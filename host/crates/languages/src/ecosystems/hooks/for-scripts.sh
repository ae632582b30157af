#!/bin/sh
# Runs a program that starts a package's script, with its shim on PATH again for that script.
# Use: for-scripts.sh PROGRAM [ARGUMENTS]
program=$1
shift
real=$(command -v "$program")
# A version manager may search PATH for the program, and so come back here with the same words.
[ "${GLM_CREW_SCRIPT-}" != "$PWD $*" ] || exec "$real" "$@"
GLM_CREW_SCRIPT="$PWD $*" PATH=$GLM_CREW_TEST_RUN/shims/$program:$PATH exec "$real" "$@"
