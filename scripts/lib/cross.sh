# shellcheck shell=bash
# Builds for another system than this one: windows, x86_64 or aarch64. The last two are Linux with
# glibc 2.17. Every library is compiled from Debian's source package and linked statically.
# Source packages.sh and environments.sh first.

SOURCES=$PWD/.cache/sources
CROSS_PACKAGES=(
  cmake doctest-dev dpkg-dev glslang-tools libcli11-dev libdw-dev libvulkan-dev libvulkan-volk-dev
  ninja-build nlohmann-json3-dev python3
)

# fetch_source PACKAGE unpacks it as $SOURCES/PACKAGE. It is of the release in $FROM_RELEASE, or else
# of this machine's. apt gets lists of its own, so the machine's are kept as they are.
fetch_source() (
  # Builds for two targets may run at once.
  mkdir -p "$SOURCES" && exec 9>"$SOURCES/lock" && flock 9 || exit 1
  [ ! -d "$SOURCES/$1" ] || return 0
  mirror=$(debian_mirror) || exit 1
  release=${FROM_RELEASE:-${mirror#* }}
  mkdir -p "$SOURCES/apt-$release/lists/partial" && cd "$SOURCES/apt-$release" || exit 1
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  if [ ! -f .updated ]; then
    echo "deb-src ${mirror% *} $release main" >sources.list && "${apt[@]}" update && touch .updated || exit 1
  fi
  rm -rf unpacked && "${apt[@]}" source --download-only --only-source "$1" >/dev/null &&
    dpkg-source -q --no-check -x "$1"_*.dsc unpacked && mv unpacked "$SOURCES/$1"
)

# choose_target TARGET installs its compiler, and sets PREFIX, TRIPLET and CROSS_OPTIONS.
choose_target() {
  PREFIX=$PWD/.cache/$1
  install_packages "${CROSS_PACKAGES[@]}"
  if [ "$1" = windows ]; then
    install_packages g++-mingw-w64-x86-64-posix
    TRIPLET=/usr/bin/x86_64-w64-mingw32
    CROSS_OPTIONS=(-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64
      "-DCMAKE_C_COMPILER=$TRIPLET-gcc-posix" "-DCMAKE_CXX_COMPILER=$TRIPLET-g++-posix"
      "-DCMAKE_RC_COMPILER=$TRIPLET-windres")
  else
    # A static library links only with the same GCC or a later one, so an old one is best.
    local name=64 gcc=12.4
    [ "$1" = x86_64 ] || name=$1 gcc=14.3
    TRIPLET=$(conda_environment "gcc-$1" "gxx_impl_linux-$name=$gcc" "sysroot_linux-$name=2.17")
    TRIPLET+=/bin/$1-conda-linux-gnu
    CROSS_OPTIONS=(-DCMAKE_SYSTEM_NAME=Linux "-DCMAKE_SYSTEM_PROCESSOR=$1"
      "-DCMAKE_C_COMPILER=$TRIPLET-gcc" "-DCMAKE_CXX_COMPILER=$TRIPLET-g++")
  fi
  CROSS_OPTIONS+=(--log-level=WARNING -Wno-dev --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release
    "-DCMAKE_FIND_ROOT_PATH=$PREFIX" -DCMAKE_PREFIX_PATH=/ -DCMAKE_INSTALL_LIBDIR=lib
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}"=ONLY")
}

LIBRARY_FLAGS="-O2 -DNDEBUG -fPIC -ffunction-sections -fdata-sections -w"

# once NAME COMMAND... runs a step of filling $PREFIX unless it has succeeded before.
once() {
  [ ! -f "$PREFIX/done/$1" ] || return 0
  echo "Building $1 for ${PREFIX##*/}" >&2
  mkdir -p "$PREFIX"/{done,include,lib,licenses} "$PREFIX/work/$1"
  # A condition would turn `set -e` off inside the step.
  (set -e && "${@:2}") >"$PREFIX/work/$1.log" 2>&1 &
  wait $! || { tail -n 30 "$PREFIX/work/$1.log" >&2 && return 1; }
  rm -rf "${PREFIX:?}/work/$1"
  touch "$PREFIX/done/$1"
}

# cmake_library PACKAGE FOLDER [OPTION...]
cmake_library() {
  fetch_source "$1"
  cmake -S "$SOURCES/$1/$2" -B "$PREFIX/work/$1" "${CROSS_OPTIONS[@]}" "-DCMAKE_INSTALL_PREFIX=$PREFIX" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DCMAKE_CXX_STANDARD=20 \
    -DCMAKE_{C,CXX}_FLAGS_RELEASE="$LIBRARY_FLAGS" "${@:3}"
  cmake --build "$PREFIX/work/$1" --target install
  cp "$SOURCES/$1/debian/copyright" "$PREFIX/licenses/$1"
}

# plain_library PACKAGE NAME HEADER... is for C without a usable CMake project.
plain_library() {
  fetch_source "$1"
  cd "$PREFIX/work/$1" || return 1
  local compiler=$TRIPLET-gcc header
  # shellcheck disable=SC2086
  "$compiler" $LIBRARY_FLAGS -DHAVE_UNISTD_H -c "$SOURCES/$1"/*.c
  "$TRIPLET-ar" rcs "$PREFIX/lib/lib$2.a" ./*.o
  for header in "${@:3}"; do cp "$SOURCES/$1/$header" "$PREFIX/include"; done
  cp "$SOURCES/$1/debian/copyright" "$PREFIX/licenses/$1"
}

# These are the same for every target. They are copied, since /usr/include also has this machine's C library.
header_libraries() {
  cp -r /usr/include/{CLI,doctest,nlohmann,vk_video,vulkan,volk.c,volk.h,elfutils,libelf.h,gelf.h} "$PREFIX/include"
  mkdir -p "$PREFIX"/{share,lib}/cmake
  cp -r /usr/share/cmake/{CLI11,nlohmann_json} "$PREFIX/share/cmake"
  cp -r /usr/lib/cmake/doctest "$PREFIX/lib/cmake"
  sed -i "s|\"/usr|\"$PREFIX|" "$PREFIX/lib/cmake/doctest/doctestTargets.cmake"
}

build_libraries() {
  once headers header_libraries
  once zlib plain_library zlib z zlib.h zconf.h
  once libcsv plain_library libcsv csv csv.h
  once utf8proc cmake_library utf8proc .
  once libzstd cmake_library libzstd build/cmake -DZSTD_BUILD_{PROGRAMS,SHARED}=OFF \
    -DZSTD_{LEGACY,MULTITHREAD}_SUPPORT=OFF
  once fmtlib cmake_library fmtlib . -DFMT_{DOC,TEST}=OFF
  once simdjson cmake_library simdjson .
  once abseil cmake_library abseil . -DABSL_PROPAGATE_CXX_STD=ON
}

# Khronos' loader. Wine makes everyone an administrator, so it is told to read its variables all the same.
vulkan_loader() {
  fetch_source vulkan-loader
  local headers=$PREFIX/work/vulkan-loader/headers
  cmake -S "$SOURCES/vulkan-loader/vulkan-headers" -B "$headers/build" "${CROSS_OPTIONS[@]}" \
    -DVULKAN_HEADERS_ENABLE_{MODULE,TESTS}=OFF "-DCMAKE_INSTALL_PREFIX=$headers"
  cmake --install "$headers/build"
  mkdir -p "$SOURCES/vulkan-loader/loader/generated"
  [ -f "$SOURCES/vulkan-loader/loader/generated/vk_object_types.h" ] ||
    python3 "$SOURCES/vulkan-loader/scripts/generate_source.py" "$headers/share/vulkan/registry"
  cmake_library vulkan-loader . "-DVulkanHeaders_DIR=$headers/share/cmake/VulkanHeaders" \
    -DBUILD_WSI_{XCB,XLIB,WAYLAND}_SUPPORT=OFF -DUSE_{GAS,MASM}=OFF -DLOADER_USE_UNSAFE_FILE_SEARCH=ON \
    -DCMAKE_C_FLAGS_RELEASE="-O0 -DNDEBUG -w"
  rm "$PREFIX/licenses/vulkan-loader"
}

build_test_libraries() {
  FROM_RELEASE=trixie once vulkan-loader vulkan_loader
  FROM_RELEASE=trixie once rapidcheck cmake_library rapidcheck . -DCMAKE_CXX_FLAGS_RELEASE="-O0 -w"
  rm -f "$PREFIX/licenses/rapidcheck"
}

# run_tests TARGET [CTEST_OPTION...] ends with each skipped test and its reason.
run_tests() {
  local status=0 results=$PWD/build-$1/results.xml
  ctest --test-dir "build-$1" --parallel "$(cores)" --output-on-failure --no-tests=error --timeout 1200 \
    --output-junit "$results" "${@:2}" || status=$?
  echo "Skipped, and why:"
  python3 scripts/lib/skipped_tests.py "$results"
  return $status
}

# configure_for TARGET [CMAKE_OPTION...] prepares build-TARGET/. Nothing in it needs a C++ runtime installed.
configure_for() {
  choose_target "$1"
  build_libraries
  install_d3
  install_vma
  for header in {"$CONDA_FOLDER/include/vma",/usr/include}/vk_mem_alloc.h; do
    [ ! -f "$header" ] || { cp -p "$header" "$PREFIX/include" && break; }
  done
  local runtime="-static-libstdc++ -static-libgcc" emulator=""
  case $1 in
    windows) runtime=-static emulator=$PWD/scripts/lib/wine ;;
    "$(uname -m)") emulator="env" ;;
    *) install_packages qemu-user && emulator="qemu-$1;-L;$("$TRIPLET-gcc" -print-sysroot)" ;;
  esac
  if [ "$1" != windows ]; then
    # conda's GCC would make each program look for libraries in the compiler's own folder.
    sed -E 's/-rpath [^ }]+//' "$("$TRIPLET-gcc" -print-file-name=specs)" >"$PREFIX/specs"
    runtime+=" -specs=$PREFIX/specs"
  fi
  [[ " $* " != *" -DVKPOOL_TESTS=ON "* ]] || build_test_libraries
  cmake -S . -B "build-$1" "${CROSS_OPTIONS[@]}" -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="$runtime" \
    "-DCMAKE_CROSSCOMPILING_EMULATOR=$emulator" "-DVKPOOL_LICENSES=$PREFIX/licenses" "${@:2}"
}
