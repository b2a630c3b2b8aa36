//! One frame's way through the switch, as text or JSON.

use std::fmt;

use planecrypt_p4sim::{self as p4sim, Event, Stage};
use serde::Serialize;

#[derive(Serialize)]
pub struct Trace {
    frame: u64,
    passes: Vec<Pass>,
}

#[derive(Serialize)]
struct Pass {
    port: u16,
    bytes: usize,
    steps: Vec<Step>,
}

#[derive(Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Step {
    Ingress,
    Egress,
    Parser {
        states: Vec<String>,
    },
    ParserError {
        error: String,
    },
    Table {
        name: String,
        hit: bool,
        action: String,
    },
    Actions {
        names: Vec<String>,
    },
    Headers {
        valid: Vec<Header>,
    },
    Dropped {
        reason: String,
    },
    Resubmitted,
    Recirculated {
        port: u16,
        bytes: usize,
    },
    Sent {
        port: u16,
        bytes: usize,
    },
}

#[derive(Serialize)]
struct Header {
    name: String,
    /// Names and hex values, if the user asked to see secrets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<(String, String)>,
}

impl Trace {
    /// `reasons` names the frame's drops, in order.
    pub fn new(
        frame: u64,
        passes: &[p4sim::Pass],
        reasons: Vec<String>,
        show_secrets: bool,
    ) -> Self {
        let mut reasons = reasons.into_iter();
        let pass = |pass: &p4sim::Pass| {
            let mut steps = Vec::new();
            for event in &pass.events {
                match (steps.last_mut(), event) {
                    (Some(Step::Parser { states }), Event::State(name)) => states.push(short(name)),
                    (Some(Step::Table { action, .. }), Event::Action(name))
                        if action.is_empty() =>
                    {
                        *action = short(name)
                    }
                    (Some(Step::Actions { names }), Event::Action(name)) => names.push(short(name)),
                    _ => steps.push(Step::new(event, &mut reasons, show_secrets)),
                }
            }
            Pass {
                port: pass.port,
                bytes: pass.length,
                steps,
            }
        };
        Self {
            frame,
            passes: passes.iter().map(pass).collect(),
        }
    }
}

/// The last part of a dotted name.
fn short(name: &str) -> String {
    name.rsplit('.').next().unwrap_or(name).to_owned()
}

impl Step {
    fn new(event: &Event, reasons: &mut impl Iterator<Item = String>, show_secrets: bool) -> Self {
        let header = |header: &p4sim::Header| {
            let shown = header.fields.iter().filter(|_| show_secrets);
            Header {
                name: header.name.clone(),
                fields: shown
                    .map(|(name, value)| (name.clone(), format!("{value:#x}")))
                    .collect(),
            }
        };
        match *event {
            Event::Enter(Stage::Ingress) => Self::Ingress,
            Event::Enter(Stage::Egress) => Self::Egress,
            Event::State(ref name) => Self::Parser {
                states: vec![short(name)],
            },
            Event::ParserError(ref error) => Self::ParserError {
                error: error.clone(),
            },
            Event::Table { ref name, hit } => Self::Table {
                name: name.clone(),
                hit,
                action: String::new(),
            },
            Event::Action(ref name) => Self::Actions {
                names: vec![short(name)],
            },
            Event::Headers(ref headers) => Self::Headers {
                valid: headers.iter().map(header).collect(),
            },
            Event::Dropped(place) => Self::Dropped {
                reason: reasons.next().unwrap_or_else(|| place.to_string()),
            },
            Event::Resubmitted => Self::Resubmitted,
            Event::Recirculated { port, length } => Self::Recirculated {
                port,
                bytes: length,
            },
            Event::Sent { port, length } => Self::Sent {
                port,
                bytes: length,
            },
        }
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, Pass { port, bytes, steps }) in (1..).zip(&self.passes) {
            writeln!(
                f,
                "frame {}, pass {number}: {bytes} B in by port {port}",
                self.frame
            )?;
            steps.iter().try_for_each(|step| writeln!(f, "  {step}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ingress => write!(f, "ingress"),
            Self::Egress => write!(f, "egress"),
            Self::Parser { states } => write!(f, "  parser   {}", states.join(" > ")),
            Self::ParserError { error } => write!(f, "  error    {error}"),
            Self::Table { name, hit, action } => write!(
                f,
                "  {}     {name}: {action}",
                if *hit { "hit " } else { "miss" }
            ),
            Self::Actions { names } => write!(f, "  actions  {}", names.join(" ")),
            Self::Headers { valid } => {
                write!(f, "  headers ")?;
                for Header { name, fields } in valid {
                    write!(
                        f,
                        "{}{name}",
                        if fields.is_empty() { " " } else { "\n      " }
                    )?;
                    fields
                        .iter()
                        .try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
                }
                Ok(())
            }
            Self::Dropped { reason } => write!(f, "dropped: {reason}"),
            Self::Resubmitted => write!(f, "resubmitted"),
            Self::Recirculated { port, bytes } => write!(f, "{bytes} B round again by port {port}"),
            Self::Sent { port, bytes } => write!(f, "{bytes} B out by port {port}"),
        }
    }
}
