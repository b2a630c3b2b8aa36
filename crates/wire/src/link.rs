//! A link's handshake and control messages.
