//! The layouts of planecrypt's frames.
