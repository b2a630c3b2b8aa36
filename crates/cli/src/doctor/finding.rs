//! The result of one check.

use std::fmt;

use serde::Serialize;

/// What stands in the way, and how to remove it.
pub struct Lack {
    status: Status,
    cause: String,
    fix: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Missing,
    Denied,
    Faulty,
}

impl Lack {
    /// The machine or the build does not have it.
    pub fn missing(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Missing,
            cause: cause.into(),
            fix: fix.into(),
        }
    }

    /// It is there, but not for this user.
    pub fn denied(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        let status = Status::Denied;
        Self {
            status,
            ..Self::missing(cause, fix)
        }
    }

    /// It is there, but does not work.
    #[cfg_attr(not(any(feature = "switch", feature = "xdp")), allow(dead_code))]
    pub fn faulty(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        let status = Status::Faulty;
        Self {
            status,
            ..Self::missing(cause, fix)
        }
    }
}

/// A description of what was found, or what is lacking.
pub type Found = Result<String, Lack>;

#[derive(Serialize)]
pub struct Finding {
    name: &'static str,
    status: Status,
    detail: String,
    needed_for: &'static str,
    fix: Option<String>,
}

impl Finding {
    pub fn new(name: &'static str, needed_for: &'static str, found: Found) -> Self {
        let (status, detail, fix) = match found {
            Ok(detail) => (Status::Ok, detail, None),
            Err(Lack { status, cause, fix }) => (status, cause, Some(fix)),
        };
        Self {
            name,
            status,
            detail,
            needed_for,
            fix,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MARGIN: &str = "\n                     ";
        let status = match self.status {
            Status::Ok => "ok",
            Status::Missing => "missing",
            Status::Denied => "denied",
            Status::Faulty => "faulty",
        };
        let detail = self.detail.replace('\n', MARGIN);
        write!(f, "{status:<9}{:<12}{detail}", self.name)?;
        match &self.fix {
            Some(fix) => write!(f, "{MARGIN}for: {}{MARGIN}fix: {fix}", self.needed_for),
            None => Ok(()),
        }
    }
}
