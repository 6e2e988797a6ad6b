# shellcheck shell=bash
# Bare Debian systems in a folder. Source packages.sh first.

# make_root RELEASE FOLDER
make_root() {
  local mirror
  install_packages debootstrap
  mirror=$(debian_mirror)
  echo "Making a bare Debian root in $2" >&2
  debootstrap --variant=minbase "$1" "$2" "${mirror% *}" >/dev/null
  cp /etc/hosts "$2/etc"
}

# in_root FOLDER COMMAND... Its mounts end with the command.
in_root() {
  # shellcheck disable=SC2016
  unshare --mount env -i HOME=/root PATH=/usr/sbin:/usr/bin sh -ec \
    'mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"; exec chroot "$0" "$@"' "$@"
}
