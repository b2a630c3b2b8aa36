//! The report's figures.

use planecrypt_primitives::Kernel;
use serde::Serialize;

use crate::papers::{Check, Paper, checks};
use crate::{Error, sections};

/// How one of our figures was obtained. None is from switch hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Timed on a CPU: the one that made the report, unless the section says otherwise.
    Measured,
    /// Reported or accepted by the real P4 compiler.
    Compiled,
    /// The schedule's count, which the tests confirm in the simulator.
    Simulated,
    /// From the throughput model.
    Modelled,
}

/// One of our figures.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Figure {
    /// The number.
    pub value: f64,
    /// Where it comes from.
    pub method: Method,
}

/// One quantity.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// What is counted, with its unit.
    pub what: String,
    /// The paper's figure, where it has one.
    pub theirs: Option<f64>,
    /// Ours.
    pub ours: Figure,
}

/// What is compared with one paper.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Section {
    /// The paper.
    pub paper: Paper,
    /// What to bear in mind.
    pub caution: String,
    /// Passes, rates and limits.
    pub results: Vec<Row>,
    /// The shares of a chip's resources, in per cent.
    pub resources: Vec<Row>,
}

/// The whole report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The version of this format.
    pub version: u32,
    /// The CPU kernel of the measured figures.
    pub kernel: String,
    /// One for each paper.
    pub sections: Vec<Section>,
    /// The throughput model beside the papers' figures.
    pub model_checks: Vec<Check>,
}

impl Comparison {
    /// Generates the programs, and times this CPU for about a second.
    pub fn gather() -> Result<Self, Error> {
        Ok(Self {
            version: 1,
            kernel: Kernel::best().to_string(),
            sections: sections::all()?,
            model_checks: checks(),
        })
    }
}

pub fn row(
    what: impl Into<String>,
    theirs: impl Into<Option<f64>>,
    value: f64,
    method: Method,
) -> Row {
    Row {
        what: what.into(),
        theirs: theirs.into(),
        ours: Figure { value, method },
    }
}
