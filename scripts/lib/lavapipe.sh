# shellcheck shell=bash
# Finds the manifest of the CPU driver lavapipe.

# Debian 12 has the processor in the file's name, and Debian 13 does not.
system_lavapipe() {
  compgen -G "/usr/share/vulkan/icd.d/lvp_icd*$(uname -m).json" ||
    compgen -G /usr/share/vulkan/icd.d/lvp_icd.json
}

# Sets $driver to the manifest, or ends the test as skipped.
find_lavapipe_or_skip() {
  driver=$(system_lavapipe || echo "${VKPOOL_LAVAPIPE_ICD:-}")
  [ -n "$driver" ] || { echo "SKIPPED: no lavapipe driver" && exit 0; }
}
