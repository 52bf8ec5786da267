#!/usr/bin/env bash
# Builds and installs vplan, vplan-cc, vplan-c++, cargo-vplan and the plugin.
#
#     scripts/install.sh [PREFIX]
#
# The programs go to PREFIX/bin and the plugin to PREFIX/lib/vplan. PREFIX is cargo's home by default.
set -euo pipefail

if (($# > 1)) || [[ ${1:-} == -* ]]; then
    echo "usage: $0 [PREFIX]" >&2
    exit 2
fi
prefix=$(realpath -m -- "${1:-${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}}")
cd "$(dirname "$0")/.."

for tool in clang-22 ld.lld-22; do
    command -v $tool >/dev/null || { echo "$tool is missing; on Debian: apt-get install llvm-22-dev clang-22 lld-22" >&2; exit 1; }
done

target=${CARGO_TARGET_DIR:-target}
cargo build --release --locked --workspace --all-features --target-dir "$target"
install -D -t "$prefix/lib/vplan" "$target/release/libvplan_llvm.so"
install -D -t "$prefix/bin" "$target"/release/{vplan,vplan-cc,cargo-vplan}
for name in c++ llvm-ar llvm-ranlib clang-scan-deps; do
    ln -sf vplan-cc "$prefix/bin/vplan-$name"
done
echo "Installed vplan, vplan-cc, vplan-c++ and cargo-vplan in $prefix/bin"
