//! The simulator, driven by small programs.

mod control_plane;
mod expressions;
mod parsers;
mod preprocessor;
mod programs;
mod refusals;
mod statements;
mod tofino;
mod v1model;
mod wire;
