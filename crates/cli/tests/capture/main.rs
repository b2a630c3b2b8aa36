//! `keygen`, `seal`, `open` and `cipher`, run as a user runs them.

mod cipher;
mod damage;
mod drops;
mod files;
mod jobs;
mod keys;
mod released;
mod round_trip;
mod sandbox;
mod wireshark;
