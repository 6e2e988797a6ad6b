#!/usr/bin/env bash
# Prints the folder of the program: from INPUT_RELEASE, or else on the path, or else built here.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [ -n "${INPUT_RELEASE:-}" ]; then
  "$here/install.sh" "$INPUT_RELEASE" "${RUNNER_TEMP:-$(mktemp -d)}/vkpool"
elif program=$(command -v vkpool); then
  dirname "$program"
else
  cd "$here/../.."
  # A program restored from a cache still needs its libraries.
  source scripts/lib/packages.sh
  install_packages "${BUILD_PACKAGES[@]}"
  build/vkpool --version >&2 2>/dev/null || scripts/build >&2
  echo "$PWD/build"
fi
