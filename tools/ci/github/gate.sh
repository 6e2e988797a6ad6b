#!/usr/bin/env bash
# The body of action.yml, which describes the INPUT_ variables.
set -euo pipefail

vkpool=${INPUT_VKPOOL:-$("$(dirname "$0")/../find.sh")/vkpool}

traces=()
while read -r line; do
  line=${line%$'\r'}
  [ -n "$line" ] || continue
  # A wildcard that matches nothing stays as it is, and vkpool reports it as missing.
  if [ -e "$line" ] || ! compgen -G "$line" >/dev/null; then
    traces+=("$line")
  else
    mapfile -t -O "${#traces[@]}" traces < <(compgen -G "$line" | LC_ALL=C sort)
  fi
done <<<"${INPUT_TRACES:?the input traces is required}"

read -r -d '' -a arguments <<<"${INPUT_ARGUMENTS:-}" || true
[ -z "${INPUT_CONFIG:-}" ] || arguments+=(--config "$INPUT_CONFIG")
reports=${INPUT_REPORTS:-vkpool-reports}
mkdir -p "$reports"

exec "$vkpool" gate "${traces[@]}" --baseline "${INPUT_BASELINE:?the input baseline is required}" \
  --junit "$reports/junit.xml" --bencher "$reports/bencher.json" \
  --benchmark-smaller "$reports/smaller.json" --benchmark-bigger "$reports/bigger.json" \
  "${arguments[@]}"
