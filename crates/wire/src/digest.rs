//! Where a digest lies in a UDP datagram.
