#!/usr/bin/env bash
# Unpacks a release's file for this machine into FOLDER, and prints the folder of the program.
# Usage: install.sh RELEASE FOLDER
# RELEASE is the URL or the folder that has the release's files and their SHA256SUMS.
set -euo pipefail
release=${1:?Usage: install.sh RELEASE FOLDER} folder=${2:?Usage: install.sh RELEASE FOLDER}
refuse() { echo "vkpool: error: $*" >&2 && exit 2; }

case $(uname -s) in
  Linux) platform=linux-$(uname -m).tar.gz ;;
  MINGW* | MSYS*) platform=windows-x86_64.zip ;;
  *) refuse "there is no built file for $(uname -s)" ;;
esac
mkdir -p "$folder"
fetch() {
  if [ -d "$release" ]; then
    cp "$release/$1" "$folder/$1"
  else
    curl --fail --silent --show-error --location --retry 3 --output "$folder/$1" --url "${release%/}/$1"
  fi || refuse "cannot get $1; check that the release is at $release"
}

fetch SHA256SUMS
line=$(tr -d '\r' <"$folder/SHA256SUMS" | grep -m 1 -E "^[0-9a-f]{64} [ *]vkpool-[0-9A-Za-z.+]+-$platform$") ||
  refuse "the release at $release has no file for $platform"
file=${line:66}
fetch "$file"
cd "$folder"
sha256sum --check --status <<<"$line" || refuse "$file does not match its checksum; fetch it again"
if [[ $file == *.zip ]]; then unzip -qo "$file"; else tar -xzf "$file"; fi
name=${file%.zip}
echo "$PWD/${name%.tar.gz}/bin"
