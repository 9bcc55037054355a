#!/bin/sh
# Install the cross compilers and emulators that the tests use, on Debian 12. Safe to run again.
set -eu

packages="
    cmake g++ make
    gcc-arm-none-eabi libnewlib-arm-none-eabi
    gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf
    qemu-system-arm qemu-system-misc qemu-user
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
    gcc-riscv64-linux-gnu libc6-dev-riscv64-cross
    gcc-mingw-w64-x86-64-win32 pkgconf
    clang-19 lld-19 llvm-19 libclang-rt-19-dev
"

if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Install your system's equivalents of:$packages" >&2
    exit 1
fi

native="gcc-$(uname -m)-linux-gnu"
missing=""
for package in $packages; do
    # The machine's own compiler answers to that name.
    [ "$package" = "$native" ] && command -v "$(uname -m)-linux-gnu-gcc" >/dev/null && continue
    status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$status" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing$missing"
$as_root apt-get update --quiet --quiet
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --quiet --no-install-recommends $missing
