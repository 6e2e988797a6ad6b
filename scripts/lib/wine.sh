# shellcheck shell=bash
# Source cross.sh first.

# start_wine readies scripts/lib/wine, until the script ends. Wine's Vulkan needs a display.
start_wine() {
  install_packages wine wine64 xvfb
  choose_target windows
  build_test_libraries
  local display
  read -r display < <(exec Xvfb -displayfd 1 -nolisten tcp 2>/dev/null)
  export DISPLAY=:$display WINEPREFIX=$PWD/.cache/wine
  # shellcheck disable=SC2064
  trap "wineserver --kill; kill $!" EXIT
  mkdir -p "$WINEPREFIX"
  # Otherwise each program would start Wine's services anew, and they would keep its output open.
  wineserver --persistent
  scripts/lib/wine wineboot >/dev/null 2>&1
  # The loader asks DXGI for the order of the GPUs, for which Wine would spend seconds on OpenGL.
  scripts/lib/wine reg add 'HKCU\Software\Wine\Direct3D' /f /v renderer /d no3d >/dev/null
  cp "$PREFIX/bin/vulkan-1.dll" "$WINEPREFIX/drive_c/windows/system32"
}
