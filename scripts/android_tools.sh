#!/bin/sh
# Install the tools that `make apk` and its tests use, on Debian 12. Safe to run again.
set -eu

packages="
    openjdk-17-jdk-headless aapt apksigner zipalign android-framework-res dexdump
    clang-19 lld-19 llvm-19 cmake ninja-build ccache debian-archive-keyring
    libgcc-12-dev-armel-cross libc6-dev-armel-cross
"
tools=${PICOINFER_ANDROID_TOOLS:-/usr/local/share/picoinfer-android}

if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Open android/ in Android Studio instead." >&2
    exit 1
fi
as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo

missing=""
for package in $packages; do
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$status" = installed ] || missing="$missing $package"
done
if [ -n "$missing" ]; then
    echo "Installing$missing"
    $as_root apt-get update --quiet --quiet
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --quiet --quiet --no-install-recommends \
        -o DPkg::Lock::Timeout=300 $missing
fi
[ -f "$tools/dx.jar" ] && [ -f "$tools/android.jar" ] && exit 0

# Debian 12 has no dex compiler and no android.jar. Debian 11's are plain Java, so take them from
# this machine's mirror, through private lists that leave its own configuration alone.
echo "Unpacking dx.jar and android.jar into $tools"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/cache" "$work/none"
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    'Release: bookworm' 'Component: main' | head -n 1)
if [ -z "$mirror" ]; then
    echo "apt has no source for Debian 12 (bookworm), so there is no mirror to ask." >&2
    exit 1
fi
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bullseye main" \
    >"$work/sources.list"

private_apt() {
    apt-get --quiet --quiet -o "Dir::Etc::SourceList=$work/sources.list" \
        -o "Dir::Etc::SourceParts=$work/none" -o "Dir::State::Lists=$work/lists" \
        -o "Dir::Cache=$work/cache" -o Acquire::Languages=none "$@"
}

# unpack PACKAGE VERSION SHA-256
unpack() {
    private_apt download "$1=$2"
    echo "$3  $(echo "$1"_*.deb)" | sha256sum --check --quiet
    dpkg-deb --extract "$1"_*.deb unpacked
}

chmod 755 "$work"
cd "$work"
private_apt update
unpack dalvik-exchange 10.0.0+r36-1 \
    8fc128db7c27253d963eb9b33de79b197162a4749d2ba69019b2fd0664cbd7fe
unpack libandroid-23-java 6.0.1+r72-6 \
    8af1b6df556971dda0a6da3536ea526a838e0c363afcdd454213d8bce94793e3
$as_root install -D -m 644 unpacked/usr/share/java/com.android.dx.jar "$tools/dx.jar"
$as_root install -D -m 644 unpacked/usr/lib/android-sdk/platforms/android-23/android.jar \
    "$tools/android.jar"
