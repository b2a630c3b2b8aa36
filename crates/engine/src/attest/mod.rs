//! Makes and checks attestation proofs.
