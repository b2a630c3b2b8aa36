//! Writes and checks digests of payloads.
