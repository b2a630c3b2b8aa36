//! The controller, its store and its ports, in one process.

mod api;
mod browser;
mod enrolment;
mod import;
mod postgres;
mod rig;
mod rounds;
#[cfg(feature = "fuzzing")]
mod seeds;
mod served;
mod tpm;
