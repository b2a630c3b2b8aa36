//! Says why a device is in its state.

use super::Device;
use crate::clock::SKEW;
use crate::model::{Millis, State, now};

/// `token_until` and `runs` are the device's columns of those names.
pub fn reason(device: &Device, token_until: Option<Millis>, runs: i64) -> Option<&'static str> {
    let missed = device.checked > device.answered;
    let left_behind = runs == 2 || (runs == 1 && device.previous.is_none());
    Some(match device.state {
        State::Trusted if missed => {
            "It missed the last round. Its verdict stands until it expires."
        }
        State::Trusted => return None,
        State::Revoked => "The operator has destroyed its key.",
        State::Failed if left_behind => {
            "It gave a wrong proof. The measurement that it last had is no longer allowed."
        }
        State::Failed => {
            "It gave a wrong proof: it runs something else than is expected, or cannot use its key."
        }
        State::Silent if !device.enrolled => match token_until {
            Some(until) if until > now() => "It has not enrolled yet.",
            Some(_) => "It has not enrolled, and its token has expired. Readmit it.",
            None => "It has used its token, but has not stored its key. Run `prover renew` on it.",
        },
        State::Silent if device.answered > Some(now() + SKEW) => {
            "Its verdict lies in the future, so a clock is wrong or has been."
        }
        State::Silent if device.checked.is_none() => {
            "No round has asked it yet. Is a controller running for its verifier?"
        }
        State::Silent if device.answered.is_none() => {
            "It has never given a right proof. Is its prover running, and behind this verifier?"
        }
        State::Silent if missed => "It did not answer in the last round.",
        State::Silent => "Its verdict has ended, and no round has asked it since.",
    })
}
