#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. Installs the wheel beside this script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=${AUTOGRADER_ROOT:-$(dirname "$here")}
[ -f "$root/source/settings.json" ] || root=/autograder
venv=$root/venv

make_venv() {
  for python in ${PYTHON:-} python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && "$python" -m venv --clear "$venv"; then
      return 0
    fi
  done
  return 1
}

# The base image's Python may be older than 3.11, or lack the venv module.
if ! make_venv; then
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  apt-get install -y python3-venv python3-pip libseccomp2
  apt-get install -y python3.11 python3.11-venv || true
  if ! make_venv; then
    python3 -m pip install --target "$root/uv" uv
    "$root/uv/bin/uv" venv --seed --clear --python 3.12 "$venv"
  fi
fi
"$venv/bin/python" -m pip install --quiet --constraint "$root/source/constraints.txt" "$root"/source/mutagrade-*.whl
