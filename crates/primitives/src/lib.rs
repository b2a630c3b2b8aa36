//! Round functions, and scalar and SIMD kernels over batches of packets.
