//! A sealed Ethernet link between two hosts.
