//! Reads C's strings and numbers.

use std::alloc::Layout;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::str::FromStr;

use planecrypt_engine::Direction;

use crate::error::Result;

/// A `const char *` from the caller, who promises that it is null or ends in a zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn get(&self) -> Option<&CStr> {
        // SAFETY: only C makes a `Text`, and with that promise.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn path(&self) -> Result<&OsStr> {
        Ok(OsStr::from_bytes(required(self.get(), "path")?.to_bytes()))
    }

    /// Parses the text unless it is null. `what` names it in an error.
    pub fn parse<T: FromStr<Err: Display>>(&self, what: &str) -> Result<Option<T>> {
        let Some(text) = self.get().map(CStr::to_string_lossy) else {
            return Ok(None);
        };
        let parsed = text
            .parse()
            .map_err(|error| format!("{what} {text:?}: {error}"))?;
        Ok(Some(parsed))
    }
}

pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| format!("{name} is NULL").into())
}

/// Whether `count` items could be one array. A count such as `(size_t)-1` cannot.
pub fn is_array_len<T>(count: usize) -> bool {
    Layout::array::<T>(count).is_ok()
}

pub fn direction(number: c_int) -> Result<Direction> {
    match number {
        0 => Ok(Direction::Stored),
        1 => Ok(Direction::Forward),
        2 => Ok(Direction::Reverse),
        _ => Err(format!("{number} is not an enum planecrypt_direction").into()),
    }
}
