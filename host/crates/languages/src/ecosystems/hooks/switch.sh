#!/bin/sh
# Sourced where one build serves all rounds, each of which switches another version of the code on.

# Calls a function with the round's place for each number in the file. The first is 0, for the code as
# it is. Then come threes: a version, 0 and that version again.
# Use: each_round FILE FUNCTION [ARGUMENTS]
each_round() {
  numbers=$1 function=$2
  shift 2
  round=-1 next=0
  while read -r number; do
    round=$((round + 1))
    [ "$round" -ge "$next" ] || continue
    export GLM_CREW_SWITCH="$number"
    if "$function" "$round" "$@" </dev/null; then
      # Only a failure needs to be confirmed.
      [ $((round % 3)) -ne 1 ] || next=$((round + 3))
    elif [ "$round" -eq 0 ]; then
      return 1
    fi
  done <"$numbers"
}
