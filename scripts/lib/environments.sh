# shellcheck shell=bash
# Large programs from conda-forge, kept in the user's cache so that every checkout shares them.

ENVIRONMENTS=${XDG_CACHE_HOME:-$HOME/.cache}/vkpool

# has_environment NAME PACKAGE... says whether conda_environment has installed just these.
has_environment() {
  [ "$(cat "$ENVIRONMENTS/${1:?}/.complete" 2>/dev/null)" = "${*:2}" ]
}

# conda_environment NAME PACKAGE... installs the packages once, and prints their folder.
# Its status is 77 if they are missing and so is micromamba.
conda_environment() (
  local prefix=$ENVIRONMENTS/${1:?} packages=("${@:2}")

  if ! has_environment "$@"; then
    if ! command -v micromamba >/dev/null; then
      echo "Cannot install ${packages[*]} from conda-forge: micromamba is not on the PATH." >&2
      exit 77
    fi
    mkdir -p "$ENVIRONMENTS" && exec 9>"$prefix.lock" && flock 9 || exit 1
  fi
  # Another run may have finished while this one waited. An environment cannot be moved into
  # place, so a file written last tells a whole one from an interrupted one.
  if ! has_environment "$@"; then
    echo "Installing from conda-forge into $prefix: ${packages[*]}" >&2
    rm -f "$prefix/.complete" && rm -rf "$prefix" &&
      micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2 &&
      echo "${packages[*]}" >"$prefix/.complete" || exit 1
  fi
  echo "$prefix"
)
