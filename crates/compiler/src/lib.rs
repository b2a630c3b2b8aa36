//! Traces round functions, schedules them and emits programs for switches.
