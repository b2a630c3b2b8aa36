//! Times contenders in turns, so that whatever else the machine does falls on all alike.

use std::time::{Duration, Instant};

use crate::{Packets, Size};

/// How long one contender runs before the next.
const TURN: Duration = Duration::from_millis(5);

/// One pass over the packets. It says whether every packet succeeded.
type Pass = Box<dyn FnMut(&mut Packets) -> bool>;

/// An implementation of some work.
pub struct Contender {
    /// Whose it is.
    pub name: String,
    pass: Pass,
    prepare: Option<Pass>,
}

/// A contender got a wrong result, so its time would mean nothing.
#[derive(Debug, thiserror::Error)]
#[error("{0} gave a wrong result")]
pub struct Failed(String);

impl Contender {
    /// A contender that can work on any bytes, with new nonces in every pass.
    pub fn new(name: impl Into<String>, pass: impl FnMut(&mut Packets) -> bool + 'static) -> Self {
        Self {
            name: name.into(),
            pass: Box::new(pass),
            prepare: None,
        }
    }

    /// Makes the contender work on what `sealer` made, which is put back, untimed, for each pass.
    #[must_use]
    pub fn after(self, sealer: Self) -> Self {
        Self {
            prepare: Some(sealer.pass),
            ..self
        }
    }

    /// Checks that the two make the same bytes of the same packets.
    pub fn agrees_with(&mut self, other: &mut Self, size: Size) -> Result<(), Failed> {
        let same = self.output(size)? == other.output(size)?;
        self.check(same)
    }

    fn check(&self, good: bool) -> Result<(), Failed> {
        good.then_some(()).ok_or_else(|| Failed(self.name.clone()))
    }

    fn input(&mut self, size: Size) -> Result<Packets, Failed> {
        let mut packets = Packets::new(size);
        let good = self
            .prepare
            .as_mut()
            .is_none_or(|prepare| prepare(&mut packets));
        self.check(good).map(|()| packets)
    }

    fn output(&mut self, size: Size) -> Result<Packets, Failed> {
        let mut packets = self.input(size)?;
        let good = (self.pass)(&mut packets);
        self.check(good).map(|()| packets)
    }

    fn take_turn(
        &mut self,
        input: &Packets,
        packets: &mut Packets,
        times: &mut Vec<Duration>,
    ) -> Result<(), Failed> {
        let turn = Instant::now();
        loop {
            match self.prepare {
                Some(_) => packets.copy_from(input),
                None => packets.next_nonces(),
            }
            let start = Instant::now();
            let good = (self.pass)(std::hint::black_box(packets));
            times.push(start.elapsed());
            self.check(good)?;
            if turn.elapsed() >= TURN {
                return Ok(());
            }
        }
    }
}

/// Each contender's millions of packets a second on this thread, from its median pass. Each runs
/// for about `time`.
pub fn race(contenders: &mut [Contender], size: Size, time: Duration) -> Result<Vec<f64>, Failed> {
    let inputs = contenders.iter_mut().map(|contender| contender.input(size));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let mut packets = Packets::new(size);
    let mut times = vec![Vec::new(); contenders.len()];
    let start = Instant::now();
    while times.iter().any(Vec::is_empty) || start.elapsed() < time * contenders.len() as u32 {
        for ((contender, input), times) in contenders.iter_mut().zip(&inputs).zip(&mut times) {
            contender.take_turn(input, &mut packets, times)?;
        }
    }
    let rate = |mut times: Vec<Duration>| {
        times.sort_unstable();
        packets.count() as f64 / times[times.len() / 2].as_secs_f64() / 1e6
    };
    Ok(times.into_iter().map(rate).collect())
}

#[cfg(test)]
mod tests {
    use planecrypt_primitives::{Aead, Algorithm, Kernel};

    use super::*;
    use crate::{Work, ours};

    #[test]
    fn a_contender_with_other_bytes_or_a_failed_tag_is_not_timed() {
        let work = |aead| Work::Forward(Algorithm::Aead(aead));
        let mut sealer = ours(Kernel::best(), work(Aead::AsconAead128));
        assert!(
            sealer
                .agrees_with(
                    &mut ours(Kernel::SCALAR, work(Aead::AsconAead128)),
                    Size::Imix
                )
                .is_ok()
        );
        assert!(
            sealer
                .agrees_with(
                    &mut ours(Kernel::SCALAR, work(Aead::Ascon128V12)),
                    Size::Imix
                )
                .is_err()
        );
        let opener = ours(Kernel::best(), Work::Open(Aead::Ascon128V12)).after(sealer);
        assert!(race(&mut [opener], Size::Imix, Duration::ZERO).is_err());
    }
}
