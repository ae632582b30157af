#!/bin/sh
# Adds a reporter to `node --test` and `tsx --test`, whose main process loads no preloaded module.
case ${1-} in
  --run | --run=*) exec /bin/sh "$GLM_CREW_TEST_RUN/hooks/for-scripts.sh" node "$@" ;;
  -*) script= ;;
  */tsx | */tsx/dist/cli.mjs) script=$1 ;;
  *) exec node "$@" ;;
esac
case " $* " in
  *" --test "*) ;;
  *) exec node "$@" ;;
esac
[ -z "$script" ] || shift

# With two reporters, each needs a destination and neither is the default.
case "${NODE_OPTIONS-} $*" in
  *--test-reporter-destination*) ;;
  *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
  *)
    case $(node --version) in
      v1[0-7].* | v18.?.* | v18.1[0-4].*) exec node ${script:+"$script"} "$@" ;;
      v1?.* | v2[0-2].*) default=tap ;;
      *) default=spec ;;
    esac
    set -- --test-reporter="$default" --test-reporter-destination=stdout "$@"
    ;;
esac
reporter=$GLM_CREW_TEST_RUN/hooks/node-test.cjs
unset GLM_CREW_TEST_RUN
export GLM_CREW_NODE_TEST=1
exec node ${script:+"$script"} --test-reporter="$reporter" --test-reporter-destination=stdout "$@"
