//! Packet functions over batches of frames.
