//! A loop vectorizer for Cranelift.
