//! The counters received in one stream, kept as the gaps between them.
//!
//! Frames in order cost no memory, however many there are. Unlike a bitmap, it also takes a
//! capture whose parts were put together in another order.

use std::collections::VecDeque;

use crate::DropReason;

/// The most gaps in one window.
const MAX_GAPS: usize = 1 << 16;
/// The gaps that a window may have even when the others have used up the shared allowance.
const OWN_GAPS: usize = 4;

#[derive(Debug, Default)]
pub struct Window {
    /// One more than the highest counter received.
    next: u64,
    /// Nothing is known of the counters below this.
    floor: u32,
    /// The first and last counter of each run that is missing, in order.
    gaps: VecDeque<(u32, u32)>,
    /// The gaps that this window has taken from the shared allowance. Memory does not shrink, so
    /// they are not given back.
    borrowed: usize,
}

impl Window {
    #[inline]
    pub fn admit(
        &mut self,
        counter: u32,
        reach: u32,
        spare_gaps: &mut usize,
    ) -> Result<(), DropReason> {
        if u64::from(counter) == self.next {
            self.next += 1;
            return Ok(());
        }
        self.admit_out_of_order(counter, reach, spare_gaps)
    }

    fn admit_out_of_order(
        &mut self,
        counter: u32,
        reach: u32,
        spare_gaps: &mut usize,
    ) -> Result<(), DropReason> {
        if u64::from(counter) > self.next {
            self.make_room(spare_gaps);
            self.gaps.push_back((self.next as u32, counter - 1));
            self.next = u64::from(counter) + 1;
            self.forget_below(counter.saturating_sub(reach));
            return Ok(());
        }
        self.forget_below(((self.next - 1) as u32).saturating_sub(reach));
        if counter < self.floor {
            return Err(DropReason::TooOld);
        }
        let index = self.gaps.partition_point(|&(_, last)| last < counter);
        let gap = self.gaps.get(index).filter(|&&(first, _)| first <= counter);
        let &(first, last) = gap.ok_or(DropReason::Replayed)?;
        match (counter == first, counter == last) {
            (true, true) => drop(self.gaps.remove(index)),
            (true, false) => self.gaps[index].0 += 1,
            (false, true) => self.gaps[index].1 -= 1,
            (false, false) => {
                self.gaps[index].1 = counter - 1;
                let forgotten = self.make_room(spare_gaps);
                self.gaps.insert(index + 1 - forgotten, (counter + 1, last));
            }
        }
        Ok(())
    }

    /// Makes room for one more gap, and says how many it forgot for that: 0 or 1.
    fn make_room(&mut self, spare_gaps: &mut usize) -> usize {
        if self.gaps.len() < OWN_GAPS + self.borrowed {
            0
        } else if *spare_gaps > 0 && self.gaps.len() < MAX_GAPS {
            *spare_gaps -= 1;
            self.borrowed += 1;
            0
        } else {
            self.forget_below(self.gaps[0].1 + 1);
            1
        }
    }

    fn forget_below(&mut self, floor: u32) {
        self.floor = self.floor.max(floor);
        while self.gaps.front().is_some_and(|&(_, last)| last < floor) {
            self.gaps.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::RngExt;

    use super::*;
    use crate::DropReason::{Replayed, TooOld};

    fn run(reach: u32, mut spare_gaps: usize, counters: &[u32]) -> Vec<Result<(), DropReason>> {
        let mut window = Window::default();
        counters
            .iter()
            .map(|&counter| window.admit(counter, reach, &mut spare_gaps))
            .collect()
    }

    #[test]
    fn the_first_and_last_counters_pass_once() {
        assert_eq!(run(8, 9, &[0, 0]), [Ok(()), Err(Replayed)]);
        assert_eq!(run(8, 9, &[3, 0, 0]), [Ok(()), Ok(()), Err(Replayed)]);
        assert_eq!(
            run(8, 9, &[u32::MAX, u32::MAX, 0]),
            [Ok(()), Err(Replayed), Err(TooOld)]
        );
        assert_eq!(
            run(u32::MAX, 9, &[u32::MAX, 0, 0]),
            [Ok(()), Ok(()), Err(Replayed)]
        );
    }

    #[test]
    fn the_reach_is_exact() {
        assert_eq!(run(8, 9, &[20, 12, 11]), [Ok(()), Ok(()), Err(TooOld)]);
        assert_eq!(
            run(8, 9, &[20, 21, 12, 13]),
            [Ok(()), Ok(()), Err(TooOld), Ok(())]
        );
    }

    #[test]
    fn agrees_with_a_set_of_all_counters() {
        let mut rng = planecrypt_testkit::rng(1);
        for reach in [0, 1, 17, 400, u32::MAX] {
            let counters: Vec<u32> = (0..5000)
                .map(|at| at / 2 + rng.random_range(0..500))
                .collect();
            let (mut seen, mut newest) = (HashSet::new(), 0);
            for (&counter, verdict) in counters.iter().zip(run(reach, MAX_GAPS, &counters)) {
                newest = newest.max(counter);
                let expected = match newest - counter > reach {
                    true => Err(TooOld),
                    false => seen.insert(counter).then_some(()).ok_or(Replayed),
                };
                assert_eq!(verdict, expected, "counter {counter}, reach {reach}");
            }
        }
    }

    #[test]
    fn short_of_memory_it_still_passes_no_counter_twice() {
        let mut rng = planecrypt_testkit::rng(2);
        let (mut window, mut spare_gaps, mut seen) = (Window::default(), 3, HashSet::new());
        for counter in (0..5000).map(|at| at / 2 + rng.random_range(0..40)) {
            if window.admit(counter, u32::MAX, &mut spare_gaps).is_ok() {
                assert!(seen.insert(counter), "counter {counter} passed twice");
            }
            assert!(window.gaps.len() <= OWN_GAPS + 3);
        }
        assert!(seen.len() > 1000);
    }
}
