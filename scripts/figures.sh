#!/usr/bin/env bash
# Measures everything in docs/performance.md. It needs the packages that scripts/test.sh installs,
# an idle machine and about twenty minutes. `GCC` names the GCC to compare with.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked --workspace --all-features
scripts/bench-c.py --gcc "${GCC:-gcc}"
scripts/planning-time.py
scripts/real-programs.py
cargo bench --locked -p vplan-cranelift
cargo bench --locked -p vplan
