//! Capture files and key files.
