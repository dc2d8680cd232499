#!/usr/bin/env bash
# Puts unitize on the PATH of the job's later steps, and names its cache folder.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 1
}

is_release() { [[ $1 =~ ^v[0-9]+\.[0-9]+\.[0-9]+[0-9A-Za-z.-]*$ ]]; }

sha256() { if command -v sha256sum > /dev/null; then sha256sum; else shasum -a 256; fi; }

# The names are those that the release workflow gives.
download() {
  local target extension=tar.gz
  case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) target=x86_64-unknown-linux-musl ;;
    Linux-ARM64) target=aarch64-unknown-linux-musl ;;
    macOS-X64) target=x86_64-apple-darwin ;;
    macOS-ARM64) target=aarch64-apple-darwin ;;
    Windows-X64) target=x86_64-pc-windows-msvc extension=zip ;;
    *) fail "no release is built for $RUNNER_OS on $RUNNER_ARCH; set the input 'version' to 'source'" ;;
  esac
  local name=unitize-$version-$target file sum
  local archive=$name.$extension
  for file in "$archive" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 3 --max-time 300 --output "$file" \
      "$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/$version/$file" ||
      fail "cannot download $file of the release $version; with the input 'version' set to 'source', none is needed"
  done
  sum=$(sha256 < "$archive")
  grep --quiet --fixed-strings --line-regexp "${sum%% *}  $archive" SHA256SUMS ||
    fail "$archive does not have the checksum that SHA256SUMS gives"
  if [[ $extension == zip ]]; then unzip -q "$archive"; else tar -xzf "$archive"; fi
  mv "$name" bin
}

version=${VERSION:-}
if [[ -z $version ]]; then
  if is_release "$ACTION_REF"; then version=$ACTION_REF; else version=source; fi
fi

folder=$(mktemp -d "$RUNNER_TEMP/unitize.XXXXXX")
cd "$folder"
if [[ $version == source ]]; then
  cargo install --locked --path "$GITHUB_ACTION_PATH" --root .
elif is_release "$version"; then
  download
else
  fail "the input 'version' must be 'source' or a release's tag, such as v1.2.3"
fi

echo "$folder/bin" >> "$GITHUB_PATH"
echo "UNITIZE_CACHE_DIR=${UNITIZE_CACHE_DIR:-$RUNNER_TEMP/unitize-cache}" >> "$GITHUB_ENV"
