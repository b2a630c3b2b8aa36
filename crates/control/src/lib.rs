//! Drives switches over P4Runtime and BF-RT, and serves the simulator as one.
