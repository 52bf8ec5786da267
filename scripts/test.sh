#!/usr/bin/env bash
# Runs every check of the project, after installing the Debian packages that they need.
# `cargo test --workspace` runs the tests that need nothing but Rust.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ llvm-22-dev clang-22 lld-22 qemu-user nodejs wasi-libc libclang-rt-22-dev-wasm32 python3-venv graphviz chromium cmake make)
for arch in arm64 armhf i386 ppc64el riscv64 s390x; do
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
step cargo test "${everything[@]}" --test rendering --test command -- --ignored

plugin=${CARGO_TARGET_DIR:-target}/debug/libvplan_llvm.so
step scripts/native/matrix.py --plugin "$plugin"
step scripts/native/random_c.py --plugin "$plugin" --functions 200 --floor 0.4
step scripts/native/random_c.py --plugin "$plugin" --functions 100 --seed 200 --per-file 25 --on neon sve s390x wasm32-simd128

tools=${CARGO_TARGET_DIR:-target}/python
[[ -x $tools/bin/mypy ]] || { python3 -m venv "$tools" && step "$tools/bin/pip" install -q ruff==0.14.0 mypy==1.18.2; }
step "$tools/bin/ruff" check --no-cache scripts examples integrations
step "$tools/bin/mypy" --strict --cache-dir "$tools/cache" scripts/real-programs.py scripts/native examples integrations/wasmtime/bench.py
