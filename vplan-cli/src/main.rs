//! The `vplan` command.

fn main() {}
