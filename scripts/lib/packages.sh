# shellcheck shell=bash disable=SC2034
# The Debian and Ubuntu packages that vkpool needs, and the function that installs them.

SIMULATOR_PACKAGES=(
  g++ cmake make ninja-build libabsl-dev libcli11-dev libcsv-dev libfmt-dev libsimdjson-dev
  libutf8proc-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
)
VULKAN_PACKAGES=(glslang-tools libvulkan-dev libvulkan-volk-dev)
BUILD_PACKAGES=("${SIMULATOR_PACKAGES[@]}" "${VULKAN_PACKAGES[@]}" libdw-dev)
RUN_PACKAGES=(libvulkan1 mesa-vulkan-drivers)
TEST_PACKAGES=(
  doctest-dev fish groff-base librapidcheck-dev pkg-config python3 vulkan-validationlayers zsh zstd
)
# Only Debian has these; the tests that need them are skipped elsewhere.
# chromium-common holds SwiftShader, the second driver.
OPTIONAL_TEST_PACKAGES=(
  chromium chromium-common chromium-driver fonts-dejavu-core poppler-utils python3-selenium python3-torch
)
LINT_PACKAGES=(clang-format clang-tidy flake8 mypy shellcheck)

# Make leaves a core idle while each folder waits for the one below it.
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}

as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  dpkg-query -W -f='${Status}\n' "$1" 2>/dev/null | grep -q 'ok installed'
}

# install_packages NEEDED... [--optional DEBIAN_ONLY...]
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. If the build fails, install your system's versions of:" >&2
    echo "  ${*/--optional/}" >&2
    return
  fi

  local package optional=false missing=()
  for package in "$@"; do
    if [ "$package" = --optional ]; then
      optional=true
    elif ! is_installed "$package" && { ! $optional || grep -q '^ID=debian' /etc/os-release; }; then
      missing+=("$package")
    fi
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing with apt-get: ${missing[*]}" >&2
  if [ "$(id -u)" -ne 0 ] && ! command -v sudo >/dev/null; then
    echo "That needs root, and there is no sudo. Install them as root, then run this again." >&2
    return 1
  fi
  as_root apt-get update -qq >&2 || echo "apt-get update failed; trying the lists at hand." >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >&2
}

# conda_install PACKAGE... puts what Debian lacks in $CONDA_FOLDER. False without micromamba.
CONDA_FOLDER=$PWD/.cache/conda
conda_install() {
  local package verb
  for package in "$@"; do
    compgen -G "$CONDA_FOLDER/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null && continue
    command -v micromamba >/dev/null || return 1
    echo "Installing from conda-forge into .cache: $package" >&2
    [ -d "$CONDA_FOLDER/conda-meta" ] && verb=install || verb=create
    micromamba "$verb" -q -y -p "$CONDA_FOLDER" -c conda-forge "$package" >&2 || return 1
  done
}

# For a package that only some releases have. False if this one lacks it.
install_if_offered() {
  is_installed "$1" || { apt-cache show "$1" >/dev/null 2>&1 && install_packages "$1"; }
}

# debian_mirror prints the address and the release that this machine takes Debian from.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Created-By: Packages' 'Label: Debian' |
    sort | grep -m 1 . || {
    echo "This needs Debian, with its package lists fetched by apt-get update." >&2
    return 1
  }
}

# CMake says what a build without these lacks.
install_d3() {
  install_if_offered node-d3 || true
}

# The manual's figures are those of conda-forge's version, so that comes first.
install_vma() {
  conda_install vulkan-memory-allocator=3.3.0 ||
    install_if_offered libvulkan-memory-allocator-dev ||
    echo "Without micromamba, the policy vma is built only if CMake finds vk_mem_alloc.h." >&2
}

# Debian 12's ONNX is too old for what PyTorch exports. It has a folder of its own, because the
# headers of its Abseil must not reach the rest of the build.
install_onnx() {
  CONDA_FOLDER=$PWD/.cache/onnx conda_install libonnx libprotobuf || {
    echo "ONNX comes from conda-forge, so it needs micromamba. docs/onnx.md has other ways." >&2
    return 1
  }
}

cores() {
  getconf _NPROCESSORS_ONLN
}
