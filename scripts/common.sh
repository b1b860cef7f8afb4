# shellcheck shell=bash
# What the scripts share. GNNC_BUILD_DIR names another build folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
GNNC_BUILD_DIR=$(realpath -m "${GNNC_BUILD_DIR:-$root/build}")
export GNNC_BUILD_DIR

# With paths relative to the checkout, other checkouts hit the same cache entries.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

# Tools from PyPI live outside the checkout, so that every checkout shares them.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gnnc
venv=$cache/venv

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# Prints the calling script's opening comment.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

cmake_value() {
  sed -n "s/^$1:[A-Z]*=//p" "$GNNC_BUILD_DIR/CMakeCache.txt"
}

make_venv() {
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv --system-site-packages "$venv"
}
