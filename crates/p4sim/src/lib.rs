//! Parses and runs P4 text.
