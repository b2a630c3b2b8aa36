//! The control messages of a link: its handshake and its keepalives.
//!
//! They travel as sealed frames do, and are told apart by suite number 0 in the first byte. The
//! second byte is the kind. Each kind has one length, and what follows that is padding, but that a
//! [`Receipt`] may follow a keepalive, and a [`Greeting`] any other kind.

mod greeting;

pub use greeting::Greeting;

/// The first byte of every control message.
pub const FIRST_BYTE: u8 = crate::sealed::VERSION << 4;

/// The length of an [`Offer`] in a Noise `NNpsk0` message: an ephemeral key, the offer and a tag.
pub const NOISE_LEN: usize = 32 + Offer::LEN + 16;

/// Names one initiation: the start of its ephemeral key.
pub type AttemptId = [u8; 16];
/// What an initiation must repeat to show that it is not a replay.
pub type Cookie = [u8; 16];
/// HMAC-SHA-256 over all that precedes it in a message, cut to 128 bits.
pub type Tag = [u8; 16];

/// What one end tells the other about itself, in every handshake and keepalive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The longest plain frame that its carrier can take.
    pub max_frame: u16,
    /// Its Ethernet address, or zeros over UDP.
    pub mac: [u8; 6],
}

/// The encrypted payload of both Noise messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    /// Random for each run of the sender. The higher one leads when both ends start at once.
    pub instance: u64,
    /// The responder's cookie, as far as the initiator knows it. Zeros in a response.
    pub cookie: Cookie,
    /// The sender's suite number.
    pub suite: u8,
    /// The key id that the sender will receive under.
    pub key_id: u16,
    /// The sender's terms.
    pub terms: Terms,
}

/// A control message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// The first Noise message.
    Initiation {
        /// Its bytes.
        noise: [u8; NOISE_LEN],
    },
    /// The answer to an initiation with the wrong cookie or the wrong suite.
    Retry {
        /// The initiation.
        attempt: AttemptId,
        /// The cookie to use.
        cookie: Cookie,
        /// The responder's suite number.
        suite: u8,
        /// Under a key derived from the shared secret.
        tag: Tag,
    },
    /// The second Noise message.
    Response {
        /// The initiation.
        attempt: AttemptId,
        /// Its bytes.
        noise: [u8; NOISE_LEN],
    },
    /// Shows that the sender holds a session's keys, and is alive.
    Keepalive {
        /// The key id that the receiver chose for the session.
        key_id: u16,
        /// Whether the sender wants a keepalive back.
        answer: bool,
        /// Counts the sender's keepalives in the session.
        counter: u64,
        /// The sender's terms.
        terms: Terms,
        /// Under a key derived from the session's.
        tag: Tag,
    },
}

/// Follows a keepalive, and tells which of the receiver's own keepalives have arrived in that
/// session. An end that does not know of receipts takes it for padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    /// What the sender can do, such as [`Self::ECN`]. Unknown bits are ignored.
    pub abilities: u8,
    /// One more than the highest counter that has arrived.
    pub next: u64,
    /// Bit `n` is set if counter `next - 1 - n` has arrived.
    pub seen: u32,
    /// Over the whole keepalive and the fields above, under the keepalive's key.
    pub tag: Tag,
}

const KEEPALIVE_LEN: usize = 37;

const INITIATION: u8 = 1;
const RETRY: u8 = 2;
const RESPONSE: u8 = 3;
const KEEPALIVE: u8 = 4;

/// Whether `payload`, which follows an Ethernet or a UDP header, is a control message of any
/// version.
pub fn is_control(payload: &[u8]) -> bool {
    payload.first().is_some_and(|byte| byte & 0x0f == 0)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*head)
}

/// The bytes of a message or an offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoded {
    bytes: [u8; Message::MAX_LEN],
    len: usize,
}

impl Encoded {
    fn of(fields: &[&[u8]]) -> Self {
        let mut encoded = Self {
            bytes: [0; Message::MAX_LEN],
            len: 0,
        };
        for field in fields {
            encoded.bytes[encoded.len..][..field.len()].copy_from_slice(field);
            encoded.len += field.len();
        }
        encoded
    }

    /// What the tag of a retry, a keepalive or a receipt covers.
    pub fn before_tag(&self) -> &[u8] {
        &self[..self.len - size_of::<Tag>()]
    }
}

impl core::ops::Deref for Encoded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl Terms {
    fn parse(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self {
            max_frame: u16::from_be_bytes(take(bytes)?),
            mac: take(bytes)?,
        })
    }

    fn encode(&self) -> Encoded {
        Encoded::of(&[&self.max_frame.to_be_bytes(), &self.mac])
    }
}

impl Offer {
    /// Its length.
    pub const LEN: usize = 35;

    /// Reads an offer.
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes;
        let (instance, cookie) = (u64::from_be_bytes(take(bytes)?), take(bytes)?);
        let ([suite], key_id) = (take(bytes)?, u16::from_be_bytes(take(bytes)?));
        Some(Self {
            instance,
            cookie,
            suite,
            key_id,
            terms: Terms::parse(bytes)?,
        })
    }

    /// Writes it.
    pub fn encode(&self) -> Encoded {
        let key_id = self.key_id.to_be_bytes();
        Encoded::of(&[
            &self.instance.to_be_bytes(),
            &self.cookie,
            &[self.suite],
            &key_id,
            &self.terms.encode(),
        ])
    }
}

impl Receipt {
    /// The sender passes the congestion marks of datagrams on to the packets within.
    pub const ECN: u8 = 1;

    /// Reads what follows the keepalive that `bytes` start with.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes.get(KEEPALIVE_LEN..)?;
        Some(Self {
            abilities: u8::from_be_bytes(take(bytes)?),
            next: u64::from_be_bytes(take(bytes)?),
            seen: u32::from_be_bytes(take(bytes)?),
            tag: take(bytes)?,
        })
    }

    /// Writes `keepalive`, and then this.
    ///
    /// # Panics
    ///
    /// If it is given a handshake's message.
    pub fn encode_after(&self, keepalive: &Message) -> Encoded {
        let (next, seen) = (self.next.to_be_bytes(), self.seen.to_be_bytes());
        let keepalive = keepalive.encode();
        assert_eq!(keepalive.len(), KEEPALIVE_LEN);
        Encoded::of(&[&keepalive, &[self.abilities], &next, &seen, &self.tag])
    }

    /// Whether it shows that the keepalive with this counter has arrived.
    pub fn covers(&self, counter: u64) -> bool {
        let behind = self
            .next
            .checked_sub(counter)
            .and_then(|it| it.checked_sub(1));
        behind.is_some_and(|behind| behind < u32::BITS.into() && self.seen >> behind & 1 == 1)
    }

    /// Notes the arrival of a keepalive, which may have been overtaken.
    pub fn note(&mut self, counter: u64) {
        let after = counter.saturating_add(1);
        let next = self.next.max(after);
        let steps = |from: u64| u32::try_from(next - from).unwrap_or(u32::MAX);
        self.seen = self.seen.unbounded_shl(steps(self.next)) | 1u32.unbounded_shl(steps(after));
        self.next = next;
    }
}

impl Message {
    /// The length of the longest kind.
    pub const MAX_LEN: usize = 2 + size_of::<AttemptId>() + NOISE_LEN;

    /// Reads a message of this version.
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes;
        let [FIRST_BYTE, kind] = take(bytes)? else {
            return None;
        };
        Some(match kind {
            INITIATION => Self::Initiation {
                noise: take(bytes)?,
            },
            RETRY => Self::Retry {
                attempt: take(bytes)?,
                cookie: take(bytes)?,
                suite: u8::from_be_bytes(take(bytes)?),
                tag: take(bytes)?,
            },
            RESPONSE => Self::Response {
                attempt: take(bytes)?,
                noise: take(bytes)?,
            },
            KEEPALIVE => {
                let key_id = u16::from_be_bytes(take(bytes)?);
                let [answer @ (0 | 1)] = take(bytes)? else {
                    return None;
                };
                let (counter, terms) = (u64::from_be_bytes(take(bytes)?), Terms::parse(bytes)?);
                Self::Keepalive {
                    key_id,
                    answer: answer == 1,
                    counter,
                    terms,
                    tag: take(bytes)?,
                }
            }
            _ => return None,
        })
    }

    /// Writes it.
    pub fn encode(&self) -> Encoded {
        match self {
            Self::Initiation { noise } => Encoded::of(&[&[FIRST_BYTE, INITIATION], noise]),
            Self::Retry {
                attempt,
                cookie,
                suite,
                tag,
            } => Encoded::of(&[&[FIRST_BYTE, RETRY], attempt, cookie, &[*suite], tag]),
            Self::Response { attempt, noise } => {
                Encoded::of(&[&[FIRST_BYTE, RESPONSE], attempt, noise])
            }
            Self::Keepalive {
                key_id,
                answer,
                counter,
                terms,
                tag,
            } => {
                let [high, low] = key_id.to_be_bytes();
                let start = [FIRST_BYTE, KEEPALIVE, high, low, u8::from(*answer)];
                Encoded::of(&[&start, &counter.to_be_bytes(), &terms.encode(), tag])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERMS: Terms = Terms {
        max_frame: 1460,
        mac: [1, 2, 3, 4, 5, 6],
    };

    #[test]
    fn a_message_is_read_back_with_padding_but_not_cut_short() {
        for message in [
            Message::Initiation {
                noise: [1; NOISE_LEN],
            },
            Message::Retry {
                attempt: [1; 16],
                cookie: [2; 16],
                suite: 3,
                tag: [4; 16],
            },
            Message::Response {
                attempt: [1; 16],
                noise: [2; NOISE_LEN],
            },
            Message::Keepalive {
                key_id: 1,
                answer: true,
                counter: 2,
                terms: TERMS,
                tag: [3; 16],
            },
        ] {
            let bytes = message.encode();
            assert!(is_control(&bytes));
            assert_eq!(Message::parse(&Encoded::of(&[&bytes]).bytes), Some(message));
            assert!((0..bytes.len()).all(|len| Message::parse(&bytes[..len]).is_none()));
        }
    }

    #[test]
    fn a_receipt_is_padding_to_a_keepalive_and_covers_what_arrived() {
        let keepalive = Message::Keepalive {
            key_id: 1,
            answer: false,
            counter: 2,
            terms: TERMS,
            tag: [3; 16],
        };
        let mut receipt = Receipt::default();
        [0, 8, 9, 39].into_iter().for_each(|it| receipt.note(it));
        let covered = (0..99).chain([u64::MAX]).filter(|&it| receipt.covers(it));
        assert!(covered.eq([8, 9, 39]));

        let bytes = receipt.encode_after(&keepalive);
        assert_eq!(Message::parse(&bytes), Some(keepalive));
        assert_eq!(Receipt::parse(&bytes), Some(receipt));
        assert_eq!(Receipt::parse(&bytes[..bytes.len() - 1]), None);
    }

    #[test]
    fn an_offer_has_its_stated_length() {
        let offer = Offer {
            instance: 1,
            cookie: [2; 16],
            suite: 3,
            key_id: 4,
            terms: TERMS,
        };
        assert_eq!(offer.encode().len(), Offer::LEN);
        assert_eq!(Offer::parse(&offer.encode()), Some(offer));
    }
}
