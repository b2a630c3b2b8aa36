//! Sorts a chunk's jobs by length, so that those that share a vector end at about the same time.

use super::CHUNK;

/// The indices of up to [`CHUNK`] jobs, longest first.
pub struct Order {
    /// The complement of the length, above a byte with the index.
    keys: [u32; CHUNK],
    len: usize,
}

/// The jobs of one vector. Lanes past the last job repeat it, and their results are dropped.
#[derive(Clone, Copy)]
pub struct Group<'a>(&'a [u32]);

impl Order {
    #[inline]
    pub fn by_length(lengths: impl Iterator<Item = usize>) -> Self {
        let mut order = Self {
            keys: [0; CHUNK],
            len: 0,
        };
        for (key, length) in order.keys.iter_mut().zip(lengths) {
            *key = !(length.min(0xff_ffff) as u32) << 8 | order.len as u32;
            order.len += 1;
        }
        order.keys[..order.len].sort_unstable();
        order
    }

    /// The jobs that fill vectors of `lanes` more than half, and the rest.
    #[inline]
    pub fn split(&self, lanes: usize) -> (Group<'_>, Group<'_>) {
        let rest = Some(self.len % lanes)
            .filter(|rest| 2 * rest <= lanes)
            .unwrap_or(0);
        let (many, few) = self.keys[..self.len].split_at(self.len - rest);
        (Group(many), Group(few))
    }

    /// The indices of the jobs that fill whole vectors of `N` lanes, and those of the rest.
    #[inline(always)]
    pub fn whole_groups<const N: usize>(
        &self,
    ) -> (
        impl Iterator<Item = [usize; N]>,
        impl Iterator<Item = usize>,
    ) {
        let (groups, rest) = self.keys[..self.len].as_chunks();
        let index = |key: u32| key as usize % CHUNK;
        (
            groups.iter().map(move |keys| keys.map(index)),
            rest.iter().copied().map(index),
        )
    }

    #[inline]
    pub fn groups(&self, lanes: usize) -> impl Iterator<Item = Group<'_>> {
        self.keys[..self.len].chunks(lanes).map(Group)
    }
}

impl<'a> Group<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// The index of the job in `lane`.
    #[inline(always)]
    pub fn job(self, lane: usize) -> usize {
        self.0[lane.min(self.0.len() - 1)] as usize % CHUNK
    }

    #[inline(always)]
    pub fn split(self, lanes: usize) -> impl Iterator<Item = Group<'a>> {
        self.0.chunks(lanes).map(Group)
    }
}
