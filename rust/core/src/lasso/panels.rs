//! Products of a 0/1 matrix with a vector, by the method of the four Russians: the sums of every
//! subset of eight values are tabled once, and each byte of the matrix then costs one lookup.
//!
//! A *panel* holds one word for each output, over the same 64 inputs. Sums always run in the same
//! order, so results do not depend on threads or vector width.

/// For each byte of a word and each half of that, the sums of every subset of its four values.
type Nibbles = [[[f64; 16]; 2]; 8];

/// Takes up to 64 values; absent ones count as zero.
#[inline(always)]
fn subset_sums(values: &[f64]) -> Nibbles {
    let (mut padded, mut nibbles) = ([0.0; 64], [[[0.0; 16]; 2]; 8]);
    padded[..values.len()].copy_from_slice(values);
    for (table, &[a, b, c, d]) in nibbles.as_flattened_mut().iter_mut().zip(padded.as_chunks().0) {
        for (sums, high) in table.as_chunks_mut().0.iter_mut().zip([0.0, c, d, c + d]) {
            *sums = [0.0 + high, a + high, b + high, (a + b) + high];
        }
    }
    nibbles
}

#[inline(always)]
fn of_byte(nibbles: &Nibbles, byte: usize, bits: usize) -> f64 {
    nibbles[byte][0][bits % 16] + nibbles[byte][1][bits / 16]
}

#[inline(always)]
fn add_bytes(word: u64, lookup: impl Fn(usize, usize) -> f64) -> f64 {
    let at = |byte: usize| lookup(byte, (word >> (8 * byte)) as u8 as usize);
    ((at(0) + at(1)) + (at(2) + at(3))) + ((at(4) + at(5)) + (at(6) + at(7)))
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The same sums in the same order, for eight words at once: a nibble's table fits two registers.
    fn add_by_permutes(
        token: Avx512,
        nibbles: &Nibbles,
        bytes: usize,
        words: &[u64],
        out: &mut [f64],
    ) {
        use fearless_simd::{f64x8, prelude::*, u64x8};
        use std::arch::x86_64::_mm512_permutex2var_pd;
        let (whole, rest) = out.as_chunks_mut::<8>();
        for (totals, words) in whole.iter_mut().zip(words.as_chunks::<8>().0) {
            let words = u64x8::from_slice(token, words);
            let half = |byte: usize, half: usize| -> f64x8<_> {
                let (low, high) = nibbles[byte][half].split_at(8);
                let (low, high) = (f64x8::from_slice(token, low), f64x8::from_slice(token, high));
                let bits = words >> (8 * byte + 4 * half) as u32;
                _mm512_permutex2var_pd(low.into(), bits.into(), high.into()).simd_into(token)
            };
            let at = |byte: usize| half(byte, 0) + half(byte, 1);
            let sums = match bytes {
                ..=2 => at(0) + at(1),
                _ => ((at(0) + at(1)) + (at(2) + at(3))) + ((at(4) + at(5)) + (at(6) + at(7))),
            };
            (f64x8::from_slice(token, totals) + sums).store_slice(totals);
        }
        for (total, &word) in rest.iter_mut().zip(&words[8 * whole.len()..]) {
            *total += add_bytes(word, |byte, bits| of_byte(nibbles, byte, bits));
        }
    }
);

pub(super) struct SubsetSums(Box<[[f64; 256]; 8]>);

impl SubsetSums {
    pub fn new() -> Self {
        Self(Box::new([[0.0; 256]; 8]))
    }

    /// Adds to each output the values that its word selects.
    pub fn add_products(&mut self, values: &[f64], words: &[u64], out: &mut [f64]) {
        let nibbles = vectorised!(_ => subset_sums(values));
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = crate::simd::level().as_avx512() {
            return add_by_permutes(token, &nibbles, values.len().div_ceil(8), words, out);
        }
        if out.len() < 64 {
            for (total, &word) in out.iter_mut().zip(words) {
                *total += add_bytes(word, |byte, bits| of_byte(&nibbles, byte, bits));
            }
            return;
        }
        vectorised!(_ => for (table, [low, high]) in self.0.iter_mut().zip(&nibbles) {
            for (sums, high) in table.as_chunks_mut::<16>().0.iter_mut().zip(high) {
                sums.iter_mut().zip(low).for_each(|(sum, low)| *sum = low + high);
            }
        });
        // Kept scalar: vector gathers are slower than these loads.
        for (total, &word) in out.iter_mut().zip(words) {
            *total += add_bytes(word, |byte, bits| self.0[byte][bits]);
        }
    }

    /// The transposed product: for each of the 64 bits, the weights of the words that have it.
    pub fn sum_by_bit(&mut self, weighted: impl ExactSizeIterator<Item = (u64, f64)>) -> [f64; 64] {
        let mut totals = [0.0; 64];
        if weighted.len() < 128 {
            for (word, weight) in weighted {
                crate::bits::for_each(&[word], |bit| totals[bit % 64] += weight);
            }
            return totals;
        }
        self.0.iter_mut().for_each(|table| table.fill(0.0));
        for (word, weight) in weighted {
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

/// For each of a few columns, the sum of `values` over its rows, which tables would not repay.
#[inline(always)]
pub(super) fn sum_few<S: fearless_simd::Simd>(
    simd: S,
    (panels, columns): (&[Vec<u64>], &[u32]),
    values: &[f64],
) -> Vec<f64> {
    use fearless_simd::{f64x8, mask64x8, prelude::*};
    let (whole, rest) = values.as_chunks::<64>();
    let mut last = [0.0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let zero = f64x8::splat(simd, 0.0);
    let mut sums = vec![[zero; 2]; columns.len()];
    for (panel, values) in panels.iter().zip(whole.iter().chain([&last])) {
        for (sums, &column) in sums.iter_mut().zip(columns) {
            let (word, mut own) = (panel[column as usize], *sums);
            for (byte, values) in values.as_chunks::<8>().0.iter().enumerate() {
                let sum = own[byte % 2];
                own[byte % 2] = mask64x8::from_bitmask(simd, word >> (8 * byte))
                    .select(sum + f64x8::from_slice(simd, values), sum);
            }
            *sums = own;
        }
    }
    sums.into_iter().map(|[even, odd]| add_lanes((even + odd).to_array())).collect()
}

/// A sum in eight fixed lanes.
#[inline(always)]
pub(crate) fn sum<S: fearless_simd::Simd>(simd: S, values: &[f64]) -> f64 {
    use fearless_simd::{f64x8, prelude::*};
    let (whole, rest) = values.as_chunks::<8>();
    let mut lanes = f64x8::splat(simd, 0.0);
    for chunk in whole {
        lanes += f64x8::from_slice(simd, chunk);
    }
    add_lanes(lanes.to_array()) + rest.iter().sum::<f64>()
}

#[inline(always)]
pub(crate) fn add_lanes(lanes: [f64; 8]) -> f64 {
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
        + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}
