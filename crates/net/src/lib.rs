//! Sockets and network devices.
