//! Turns errors and panics into a return value and a message for the thread.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use planecrypt_io::ErrorKind;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static ERRNO: Cell<c_int> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_error() -> *const c_char {
    (MESSAGE.try_with(|message| message.borrow().as_ptr())).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn planecrypt_errno() -> c_int {
    ERRNO.get()
}

/// The system's number for the failure, if it was the system that refused.
fn errno(error: &(dyn Error + 'static)) -> Option<c_int> {
    match error.downcast_ref::<planecrypt_io::Error>()?.kind() {
        ErrorKind::Io(cause) => cause.raw_os_error(),
        _ => None,
    }
}

/// Runs the body of an exported function. Nothing unwinds out of this.
pub fn guard<T>(body: impl FnOnce() -> Result<T>) -> Option<T> {
    let described = || body().map_err(|error| (error.to_string(), errno(&*error)));
    let (text, errno) = match catch_unwind(AssertUnwindSafe(described)) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(failure)) => failure,
        Err(_) => ("a bug in planecrypt stopped the call".to_owned(), None),
    };
    ERRNO.set(errno.unwrap_or(0));
    let text = CString::new(text.replace('\0', " ")).unwrap_or_default();
    // A thread that is ending may have nowhere to keep it.
    let _ = MESSAGE.try_with(|message| message.replace(text));
    None
}

/// Like [`guard`], for a body that makes something for the caller to own.
pub fn construct<T>(body: impl FnOnce() -> Result<T>) -> *mut T {
    guard(|| body().map(Box::new)).map_or(null_mut(), Box::into_raw)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert!(construct::<u8>(|| panic!("on purpose")).is_null());
        // SAFETY: the text lasts until this thread's next failure.
        let message = unsafe { CStr::from_ptr(planecrypt_error()) };
        assert_eq!(message, c"a bug in planecrypt stopped the call");
    }
}
