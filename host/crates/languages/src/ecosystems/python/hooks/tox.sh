#!/bin/sh
# pipx starts its programs with `python -E`, which would keep the hook out of tox.
real=$(command -v tox)
read -r first <"$real"
case $first in
  '#!'*python*' -E')
    python=${first#??}
    exec "${python% -E}" "$real" "$@"
    ;;
esac
exec "$real" "$@"
