//! Attestation frames.
