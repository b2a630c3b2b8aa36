//! What became of a frame.

use std::fmt;

use crate::Value;

/// All that one frame, and every copy of it, gave rise to.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The frames that left the switch.
    pub frames: Vec<Frame>,
    /// Why each copy that did not leave was dropped.
    pub drops: Vec<DropReason>,
    /// What the program sent to the control plane.
    pub digests: Vec<Digest>,
    /// How many times a frame went back to ingress after the traffic manager.
    pub recirculations: usize,
    /// The sum of those frames' lengths, without check sequences or gaps.
    pub recirculated_bytes: usize,
    /// How many times a frame started ingress again at once, which uses no port.
    pub resubmissions: usize,
    /// Every pass, if the frame was traced.
    pub passes: Vec<Pass>,
}

/// A frame that left the switch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// The port that it left by.
    pub port: u16,
    /// The frame, without its check sequence. It is not padded, [unless asked](crate::Switch::set_padding).
    pub bytes: Vec<u8>,
}

/// A message to the control plane.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Digest {
    /// The `Digest` instance on a Tofino, and the message's type on v1model.
    pub name: String,
    /// The message's fields, in order.
    pub fields: Vec<Value>,
}

/// Where the switch dropped a frame. A program's own reasons are in its counters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DropReason {
    /// Tofino's ingress parser met an error, and the program does not read `parser_err`.
    ParserError,
    /// The program asked for it in ingress.
    Ingress,
    /// Ingress chose no port, and no multicast group with a member.
    NoDestination,
    /// The program asked for it in egress.
    Egress,
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ParserError => "parser_error",
            Self::Ingress => "ingress",
            Self::NoDestination => "no_destination",
            Self::Egress => "egress",
        })
    }
}

/// One trip through ingress, and through egress for each copy.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pass {
    /// The port that the frame came in by.
    pub port: u16,
    /// Its length then.
    pub length: usize,
    /// What happened, in order.
    pub events: Vec<Event>,
}

/// A half of the pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Before the traffic manager.
    Ingress,
    /// After it.
    Egress,
}

/// One step of a pass.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// The frame entered ingress or egress.
    Enter(Stage),
    /// A parser entered this state.
    State(String),
    /// Parsing ended with this member of `error`.
    ParserError(String),
    /// A table was applied.
    Table {
        /// The table's name.
        name: String,
        /// Whether an entry matched.
        hit: bool,
    },
    /// This action ran.
    Action(String),
    /// The valid headers after a control. Between passes they hold key material.
    Headers(Vec<Header>),
    /// The frame was dropped.
    Dropped(DropReason),
    /// The frame went back to the start of ingress.
    Resubmitted,
    /// The frame went round again.
    Recirculated {
        /// The port that it was sent to.
        port: u16,
        /// Its length.
        length: usize,
    },
    /// The frame left the switch.
    Sent {
        /// The port that it left by.
        port: u16,
        /// Its length.
        length: usize,
    },
}

/// A valid header.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Header {
    /// Its name within the program's struct of headers.
    pub name: String,
    /// Each field's name and value.
    pub fields: Vec<(String, Value)>,
}
