#!/usr/bin/env bash
# Runs every check of the project, after installing the Debian packages that they need.
# `cargo test --workspace` runs the tests that need nothing but Rust.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ llvm-22-dev clang-22 lld-22 qemu-user graphviz chromium)
for arch in arm64 riscv64 s390x; do
    packages+=("libc6-dev-$arch-cross" "libgcc-12-dev-$arch-cross")
done

step() {
    printf '\n== %s\n' "$*"
    "$@"
}

install_missing_packages() {
    local package missing=() as_root=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    step "${as_root[@]}" apt-get update -q
    step "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
}

if command -v apt-get >/dev/null; then
    install_missing_packages
else
    echo "This is not Debian. The tests need the equivalents of: ${packages[*]}" >&2
fi

everything=(--locked --workspace --all-features)
step cargo fmt --all --check
step cargo clippy "${everything[@]}" --all-targets -- -D warnings
step cargo clippy --locked --workspace --all-targets -- -D warnings
RUSTDOCFLAGS='-D warnings' step cargo doc "${everything[@]}" --no-deps
# The tests load the plugin, which `cargo test` alone does not put in place.
step cargo build "${everything[@]}" --lib --bins --tests
step cargo test "${everything[@]}" --no-fail-fast
step cargo test "${everything[@]}" --test rendering -- --ignored
