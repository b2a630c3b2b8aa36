//! What a job did.

use planecrypt_engine::Drops;

use crate::Error;

/// The counts of a finished job. Bytes are those of the capture, without compression.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The frames in the input.
    pub frames_read: u64,
    /// The frames in the output.
    pub frames_written: u64,
    /// The frames that are not, by reason.
    pub drops: Drops,
    /// The bytes of whole records in the input.
    pub bytes_read: u64,
    /// The bytes in the output.
    pub bytes_written: u64,
    /// The pcapng blocks, other than frames, that were sealed or opened.
    pub blocks: u64,
    /// The sealed blocks that did not open, by reason.
    pub block_drops: Drops,
    /// The length of the longest frame written.
    pub longest_frame: usize,
    /// Whether the input carries the note that a job leaves when it adds a layer.
    pub input_has_layer: bool,
    /// Where the input is cut off, if it is. The output has all that came before.
    pub cut: Option<Error>,
}
