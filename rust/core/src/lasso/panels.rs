//! Products of a 0/1 matrix with a vector, by the method of the four Russians: the sums of every
//! subset of eight values are tabled once, and each byte of the matrix then costs one lookup.
//!
//! A *panel* holds one word for each output, over the same 64 inputs. Sums always run in the same
//! order, so results do not depend on threads or vector width.

pub(super) struct SubsetSums(Box<[[f64; 256]; 8]>);

impl SubsetSums {
    pub fn new() -> Self {
        Self(Box::new([[0.0; 256]; 8]))
    }

    /// Tables up to 64 values; absent ones count as zero.
    #[inline(always)]
    fn load(&mut self, values: &[f64]) {
        for (byte, table) in self.0.iter_mut().enumerate() {
            for bit in 0..8 {
                let value = values.get(8 * byte + bit).copied().unwrap_or(0.0);
                let (without, with) = table.split_at_mut(1 << bit);
                with.iter_mut().zip(without).for_each(|(with, without)| *with = *without + value);
            }
        }
    }

    #[inline(always)]
    fn sum(&self, word: u64) -> f64 {
        let at = |byte: usize| self.0[byte][(word >> (8 * byte)) as u8 as usize];
        ((at(0) + at(1)) + (at(2) + at(3))) + ((at(4) + at(5)) + (at(6) + at(7)))
    }

    /// Adds to each output the values that its word selects.
    pub fn add_products(&mut self, values: &[f64], panel: &[u64], out: &mut [f64]) {
        vectorised!(_ => self.load(values));
        // Kept scalar: vector gathers are slower than these loads.
        out.iter_mut().zip(panel).for_each(|(total, &word)| *total += self.sum(word));
    }

    /// As [`Self::add_products`], for the listed words alone.
    pub fn add_chosen_products(
        &mut self,
        values: &[f64],
        panel: &[u64],
        chosen: &[u32],
        out: &mut [f64],
    ) {
        vectorised!(_ => self.load(values));
        out.iter_mut()
            .zip(chosen)
            .for_each(|(total, &index)| *total += self.sum(panel[index as usize]));
    }

    /// The transposed product: for each of the 64 bits, the weights of the words that have it.
    pub fn sum_by_bit(&mut self, panel: &[u64], weighted: &[(u32, f64)]) -> [f64; 64] {
        let mut totals = [0.0; 64];
        if weighted.len() < 128 {
            for &(index, weight) in weighted {
                crate::bits::for_each(&[panel[index as usize]], |bit| totals[bit % 64] += weight);
            }
            return totals;
        }
        self.0.iter_mut().for_each(|table| table.fill(0.0));
        for &(index, weight) in weighted {
            let word = panel[index as usize];
            for (byte, table) in self.0.iter_mut().enumerate() {
                table[(word >> (8 * byte)) as u8 as usize] += weight;
            }
        }
        vectorised!(simd => for (table, totals) in self.0.iter_mut().zip(totals.chunks_mut(8)) {
            for bit in (0..8).rev() {
                let (without, with) = table[..2 << bit].split_at_mut(1 << bit);
                totals[bit] = sum(simd, with);
                without.iter_mut().zip(with).for_each(|(without, with)| *without += *with);
            }
        });
        totals
    }
}

/// A sum in eight fixed lanes.
#[inline(always)]
pub(super) fn sum<S: fearless_simd::Simd>(simd: S, values: &[f64]) -> f64 {
    use fearless_simd::{f64x8, prelude::*};
    let (whole, rest) = values.as_chunks::<8>();
    let mut lanes = f64x8::splat(simd, 0.0);
    for chunk in whole {
        lanes += f64x8::from_slice(simd, chunk);
    }
    add_lanes(lanes.to_array()) + rest.iter().sum::<f64>()
}

#[inline(always)]
pub(super) fn add_lanes(lanes: [f64; 8]) -> f64 {
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
        + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}
