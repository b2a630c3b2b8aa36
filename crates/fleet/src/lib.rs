//! Remote attestation: the controller, its store, the verifier and the prover.
