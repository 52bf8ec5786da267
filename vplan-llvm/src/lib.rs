//! The vplan loop vectorizer for LLVM IR, and its clang plugin.
