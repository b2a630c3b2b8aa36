//! A link's counters on the switch, which other processes may have used before.

use planecrypt_compiler::link::{Link, Tally};
use planecrypt_link::plane::Counts;

use crate::driver::Count;
use crate::{Connection, Error};

pub struct Tallies {
    tallies: Vec<Tally>,
    overhead: u64,
    last: Vec<Count>,
}

impl Tallies {
    /// Starts to count for `link`.
    pub fn install(
        switch: &mut Connection,
        link: &Link,
        reasons: &[String],
    ) -> Result<Self, Error> {
        let (tallies, entries): (Vec<_>, Vec<_>) = link.tallies(reasons).into_iter().unzip();
        switch.install_for_link(&entries)?;
        let mut new = Self {
            tallies,
            overhead: link.counted_overhead() as u64,
            last: Vec::new(),
        };
        new.last = new.read(switch)?;
        Ok(new)
    }

    fn read(&self, switch: &mut Connection) -> Result<Vec<Count>, Error> {
        let first = self.tallies[0].index;
        switch.count("link_frames", first..first + self.tallies.len())
    }

    /// Adds what has been counted since the last call.
    pub fn add_to(&mut self, switch: &mut Connection, counts: &mut Counts) -> Result<(), Error> {
        let now = self.read(switch)?;
        for ((tally, now), last) in self.tallies.iter().zip(&now).zip(&self.last) {
            let frames = now.frames.saturating_sub(last.frames);
            let bytes = now
                .bytes
                .saturating_sub(last.bytes + frames * self.overhead);
            counts.arrived_frames += if tally.is_inbound { frames } else { 0 };
            match tally.name {
                "sealed" => {
                    counts.sealed_frames += frames;
                    counts.sealed_bytes += bytes;
                }
                "opened" => {
                    counts.opened_frames += frames;
                    counts.opened_bytes += bytes;
                }
                reason => counts.add_drops(reason, frames),
            }
        }
        self.last = now;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use planecrypt_compiler::{Spec, Target, generate};
    use planecrypt_engine::Reason as _;
    use planecrypt_link::Reason;

    use super::*;

    #[test]
    fn each_drop_is_one_that_the_gateway_and_the_link_both_know() {
        let target = Target::Tofino;
        let gateway = generate(&Spec::new("gateway".parse().unwrap(), target)).unwrap();
        let link = Link {
            target,
            plain: 8,
            wire: 16,
            token: 1,
        };
        let tallies = link.tallies(&gateway.report.drop_reasons);
        let names = Vec::from_iter(tallies.iter().map(|(tally, _)| tally.name));
        assert_eq!((&names[..2], names.len()), (&["sealed", "opened"][..], 13));
        for name in &names[2..] {
            assert!(Reason::ALL.iter().any(|it| it.name() == *name), "{name}");
        }
    }
}
