#!/usr/bin/env bash
# Builds the runner and runs its tests. Beside Rust they need the Debian packages
# clang-22, lld-22, wasi-libc, libclang-rt-22-dev-wasm32 and libstb-dev.
set -euo pipefail
cd "$(dirname "$0")"
./build.sh
cargo fmt --check
cargo test --release --target-dir ../../target/wasmtime
./bench.py --modes plain fuel epochs
