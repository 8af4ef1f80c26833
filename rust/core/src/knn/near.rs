//! A list of candidates that vector code can append to.

use fearless_simd::prelude::*;

/// Things near a query, with their squared distances. The buffers only grow.
#[derive(Default)]
pub(super) struct Near {
    pub distances: Vec<u32>,
    pub numbers: Vec<u32>,
    pub count: usize,
}

impl Near {
    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.numbers.len() < self.count + more {
            self.numbers.resize(2 * (self.count + more), 0);
            self.distances.resize(2 * (self.count + more), 0);
        }
    }

    /// Appends the lanes within `bound` among the first `end` things; lane 0 is thing `first`.
    #[inline(always)]
    pub fn keep<S: Simd>(
        &mut self,
        simd: S,
        distances: S::f32s,
        (first, end): (usize, usize),
        bound: f32,
    ) {
        let numbers = S::u32s::from_fn(simd, |lane| lane as u32) + first as u32;
        let within = distances.simd_le(bound) & numbers.simd_lt(end as u32);
        let slots = self.count..self.count + S::u32s::LEN;
        distances.to_bits().compress(within).store_slice(&mut self.distances[slots.clone()]);
        numbers.compress(within).store_slice(&mut self.numbers[slots]);
        self.count += within.to_bitmask().count_ones() as usize;
    }

    /// A distance that holds at least `rank` of the things, and few more. There must be as many.
    #[inline(always)]
    pub fn bound_for(&self, rank: usize) -> f32 {
        // Distances are not negative, so their bits are in the same order as they are.
        let distances = &self.distances[..self.count];
        let (mut low, mut high) = (u32::MAX, 0);
        for &distance in distances {
            (low, high) = (low.min(distance), high.max(distance));
        }
        let mut halvings = 0;
        while high - low > 1 << 12 {
            // Halving the values suits most queries; halving the bits copes with outliers.
            let middle = if halvings < 8 && high < f32::MAX.to_bits() / 16 * 15 {
                (0.5 * (f32::from_bits(low) + f32::from_bits(high))).to_bits()
            } else {
                low.midpoint(high)
            };
            let mut held = 0u32;
            for &distance in distances {
                held += (distance <= middle) as u32;
            }
            if (rank..=rank + rank / 8).contains(&(held as usize)) {
                return f32::from_bits(middle);
            }
            let is_short = (held as usize) < rank;
            (low, high) = std::hint::select_unpredictable(is_short, (middle, high), (low, middle));
            halvings += 1;
        }
        f32::from_bits(high)
    }

    pub fn retain_within(&mut self, bound: f32) {
        let mut kept = 0;
        for place in 0..self.count {
            (self.distances[kept], self.numbers[kept]) =
                (self.distances[place], self.numbers[place]);
            kept += (self.distances[kept] <= bound.to_bits()) as usize;
        }
        self.count = kept;
    }
}
