//! Runs generated programs in the simulator and through the real P4 compiler.
