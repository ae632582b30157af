#!/bin/sh
# Runs `cargo test` or `cargo nextest run` past failures, and keeps what tells each test's result.
run=$GLM_CREW_TEST_RUN
toolchain=
case ${1-} in +*) toolchain=$1 && shift ;; esac
cargo() { command cargo ${toolchain:+"$toolchain"} "$@"; }
pass_on() { exec cargo ${toolchain:+"$toolchain"} "$@"; }

quiet='' options=
while :; do
  case ${1-} in
    -q | --quiet) quiet=yes options="$options $1" ;;
    --locked | --offline | --frozen) options="$options $1" ;;
    *) break ;;
  esac
  shift
done
# shellcheck disable=SC2086 # The options are single words.
case "${1-} ${2-}" in
  "test "* | "t "*) runner=libtest && shift && set -- $options "$@" ;;
  "nextest run" | "nextest r") runner=nextest && shift 2 && set -- $options "$@" ;;
  "clippy "* | "fmt "*)
    [ ! -e "$run/selection" ] || exit 0
    pass_on $options "$@"
    ;;
  *) pass_on $options "$@" ;;
esac
unset GLM_CREW_TEST_RUN

has_targets='' has_separator='' has_filterset=
for word; do
  case $word in
    --no-run | --list | -h | --help | --message-format* | --format*)
      [ "$runner" = libtest ] || pass_on nextest run "$@"
      pass_on test "$@"
      ;;
    --lib | --bin* | --test | --test=* | --tests | --bench* | --example* | --all-targets | --doc)
      has_targets=yes
      ;;
    -E* | --filter*) has_filterset=yes ;;
    --) has_separator=yes ;;
  esac
done
[ ! -e "$run/selection" ] || [ -e "$run/cargo-targets" ] || exit 0

for word; do
  shift
  case $runner$word in
    # Quiet output names no test, so it is made quiet afterwards.
    libtest-q | libtest--quiet) quiet=yes ;;
    *--no-fail-fast | nextest--fail-fast | nextest--ff | nextest--nff) ;;
    *) set -- "$@" "$word" ;;
  esac
done
case " $* " in
  *" --max-fail"*) ;;
  *) [ -e "$run/fail-fast" ] || set -- --no-fail-fast "$@" ;;
esac

targets=
if [ -e "$run/selection" ]; then
  [ -n "$has_targets" ] || targets=$(cat "$run/cargo-targets")
  names=$(cat "$run/cargo-tests")
  if [ -n "$names" ] && [ -z "$has_filterset" ]; then
    [ -n "$has_separator" ] || set -- "$@" --
    # shellcheck disable=SC2086 # The names are Rust paths.
    set -- "$@" $names
  fi
  export NEXTEST_NO_TESTS=pass
fi

log=$(mktemp "$run/out/XXXXXX")
run_tests() {
  {
    if [ "$runner" = libtest ]; then
      CARGO_TERM_QUIET=false cargo test --message-format=json-render-diagnostics "$@" 2>&1
    else
      cargo nextest run --tool-config-file "glm-crew:$log.toml" "$@" 2>&1
    fi
    echo $? >"$log"
  } | tee "$log.cargo" | awk -v quiet="$quiet" '
    /^\{"reason":"/ { next }
    quiet && /^ +(Compiling|Finished|Running|Doc-tests) |^test .* \.\.\. (ok|ignored.*)$/ { next }
    { print }'
}

if [ "$runner" = nextest ]; then
  printf "[profile.default.junit]\npath = '''%s'''\n" "$log.nextest" >"$log.toml"
fi
# shellcheck disable=SC2086 # The targets are flags and the names of crates.
run_tests $targets "$@"
# The selected targets may belong to packages that this command does not cover.
if [ -n "$targets" ] && grep -Eq '^error: no (test target|library targets)' "$log.cargo"; then
  run_tests "$@"
fi
if [ "$runner" = nextest ] && [ ! -e "$log.nextest" ]; then
  # The project's own place for the report wins over a tool's.
  workspace=$(cargo locate-project --workspace --message-format plain)
  find "${workspace%/*}/target/nextest" -name '*.xml' -cnewer "$log.toml" \
    -exec cp {} "$log.nextest" \; 2>/dev/null
fi
read -r status <"$log"
exit "${status:-1}"
