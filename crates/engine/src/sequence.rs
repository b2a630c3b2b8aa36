//! A sender's supply of nonces: a random stream id, and a counter that never wraps.

/// The system's random generator failed.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the system gave no random bytes: {0}")]
pub struct NoRandomness(getrandom::Error);

pub fn fill_random(bytes: &mut [u8]) -> Result<(), NoRandomness> {
    getrandom::fill(bytes).map_err(NoRandomness)
}

const ID_LEN: usize = 12;

/// It cannot be cloned, so no two senders share one.
#[derive(Debug)]
pub struct Sequence {
    id: [u8; ID_LEN],
    next: u64,
}

impl Sequence {
    #[cold]
    pub fn new() -> Result<Self, NoRandomness> {
        let mut id = [0; ID_LEN];
        fill_random(&mut id)?;
        Ok(Self::named(id))
    }

    /// The caller answers for `id` being new under its key.
    pub fn named(id: [u8; ID_LEN]) -> Self {
        Self { id, next: 0 }
    }

    /// A stream id and a counter that have not been given together before.
    #[inline]
    pub fn take(&mut self) -> Result<([u8; ID_LEN], u32), NoRandomness> {
        if self.next > u32::MAX.into() {
            *self = Self::new()?;
        }
        self.next += 1;
        Ok((self.id, (self.next - 1) as u32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_to_a_new_stream_before_the_counter_wraps() {
        let mut sequence = Sequence::new().unwrap();
        let (first_id, _) = sequence.take().unwrap();
        sequence.next = u32::MAX.into();
        assert_eq!(sequence.take().unwrap(), (first_id, u32::MAX));
        let (second_id, counter) = sequence.take().unwrap();
        assert_ne!(second_id, first_id);
        assert_eq!(counter, 0);
    }
}
