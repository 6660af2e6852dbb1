#!/usr/bin/env bash
# Runs once, when Gradescope builds the image. Installs the wheel beside this script.
set -euo pipefail
umask 022  # candidates run as other users, who must be able to read Python
here=$(cd "$(dirname "$0")" && pwd)
root=${AUTOGRADER_ROOT:-$(dirname "$here")}
[ -f "$root/source/settings.json" ] || root=/autograder
venv=$root/venv

IS_NEW='import sys; sys.exit(sys.version_info < (3, 11))'
# Ubuntu 22.04 has only a release candidate of Python 3.11.
IS_FINAL='import sys; sys.exit(sys.version_info.releaselevel != "final")'
# One under root's home is not.
IS_SHARED='import os, pathlib, sys; sys.exit(not all(p.stat().st_mode & 1 for p in pathlib.Path(os.__file__).resolve().parents))'

# Takes the first Python that passes the checks in $1 and $2, and has the venv module.
make_venv() {
  for python in ${PYTHON:-} python3 {,/usr/bin/}python3.{14,13,12,11}; do
    if "$python" -c "$IS_NEW" 2>/dev/null && "$python" -c "$1" && "$python" -c "$2" && "$python" -m venv --clear "$venv"; then
      return 0
    fi
  done
  return 1
}

# Installs each package that this image has, of the names for apt in $1 and for dnf or yum in $2.
install() {
  if command -v apt-get >/dev/null; then
    apt-get update || true
    for package in $1; do DEBIAN_FRONTEND=noninteractive apt-get install -y "$package" || true; done
  elif manager=$(command -v dnf || command -v microdnf || command -v yum); then
    for package in $2; do "$manager" install -y "$package" || true; done
  fi
}

with_uv() {
  python3 -m pip install --target "$root/uv" uv &&
    UV_PYTHON_INSTALL_DIR=$root/python "$root/uv/bin/uv" venv --seed --clear --managed-python --python 3.12 "$venv"
}

if ! make_venv "$IS_SHARED" "$IS_FINAL"; then
  install "python3-venv python3-pip python3.11 python3.11-venv" "python3-pip python3.12 python3.11"
  if ! { make_venv "$IS_SHARED" "$IS_FINAL" || with_uv || make_venv "$IS_SHARED" pass || make_venv pass pass; }; then
    echo "No Python 3.11 or newer could be found or installed. Choose a newer base image." >&2
    exit 1
  fi
fi
"$venv/bin/python" -c 'import ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null || install libseccomp2 libseccomp
"$venv/bin/python" -m pip install --quiet --constraint "$root/source/constraints.txt" "$root"/source/mutagrade-*.whl

# Installs the author's version of a library, or for another Python the one that it has.
install_library() {
  for wanted in "$1" "${1%%==*}"; do
    "$venv/bin/python" -m pip install --quiet --constraint "$root/source/constraints.txt" "$wanted" && return 0
  done
  return 1
}

while read -r pinned; do install_library "$pinned"; done < "$root/source/requirements.txt"
# A plugin may be one that no test needs. If one does, grading stops and says so.
while read -r pinned; do install_library "$pinned" || true; done < "$root/source/plugins.txt"
