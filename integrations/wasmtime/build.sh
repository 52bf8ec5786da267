#!/usr/bin/env bash
# Builds target/wasmtime/release/vplan-wasmtime. Any arguments go to `cargo build`.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
target=$(cd "$here/../.." && pwd)/target/wasmtime
crate=wasmtime-internal-cranelift
version=$(sed -n "s/^$crate = \"=\(.*\)\"$/\1/p" "$here/Cargo.toml")

# Wasmtime has no place for a call between translating a function and compiling it. So copy its
# published compiler crate, and route the function through `hook.rs` on its way to Cranelift.
patch_compiler() {
    local work=$target/fetch
    rm -rf "$work" "$target/compiler"
    mkdir -p "$work/src"
    touch "$work/src/lib.rs"
    printf '[package]\nname = "fetch"\nedition = "2024"\n[workspace]\n[dependencies]\n%s = "=%s"\n' \
        "$crate" "$version" >"$work/Cargo.toml"
    cargo vendor --quiet --respect-source-config --manifest-path "$work/Cargo.toml" "$work/vendor" >/dev/null
    local source=$work/vendor/$crate
    sed -i.old 's/\(compile_maybe_cached(\)context,/\1crate::hook::run(context, isa),/' "$source/src/compiler.rs"
    if ! grep -q 'hook::run' "$source/src/compiler.rs"; then
        echo "error: found no place for the call in $crate $version" >&2
        exit 1
    fi
    echo 'pub mod hook;' >>"$source/src/lib.rs"
    cp "$here/hook.rs" "$source/src/hook.rs"
    mv "$source" "$target/compiler"
    rm -rf "$work"
}

if ! cmp -s "$here/hook.rs" "$target/compiler/src/hook.rs" ||
    ! grep -qx "version = \"$version\"" "$target/compiler/Cargo.toml"; then
    patch_compiler
fi
cargo build --release --manifest-path "$here/Cargo.toml" --target-dir "$target" "$@"
