//! How much each row bends the loss, and the sums of that over the rows that two columns share.
//!
//! With two classes and many rows, rows of nearly equal curvature share one value. Sums then come
//! from counts, which are far cheaper, and the matrix is still positive.

use fearless_simd::{f64x8, i8x64, mask8x64, mask64x8, prelude::*};

use super::design::Design;
use super::panels::SubsetSums;
use crate::bits;

pub(super) struct Curvature<'a> {
    shares: &'a [f64],
    probabilities: Vec<Vec<f64>>,
    /// Each row's grade and each grade's curvature; empty unless rows share values.
    grades: Vec<u8>,
    values: Vec<f64>,
}

/// The rows of one column, ready for sums of their curvature.
pub(super) enum Bends {
    /// Each row with its share times its probability in the column's own output.
    Each {
        rows: Vec<(u32, f64)>,
        own: usize,
    },
    Shared(Vec<(f64, Vec<u32>)>),
}

impl<'a> Curvature<'a> {
    const MANY_ROWS: usize = 2048;

    pub fn new(design: &'a Design, probabilities: &[Vec<f64>]) -> Self {
        let probabilities = probabilities.to_vec();
        let mut new =
            Self { shares: &design.shares, probabilities, grades: Vec::new(), values: Vec::new() };
        if new.probabilities.len() == 1 && design.rows >= Self::MANY_ROWS {
            let mut totals = [(0.0, 0.0); 256];
            for row in 0..design.rows {
                // Four grades for each halving, read off the float's leading bits.
                let value = new.shares[row]
                    * new.probabilities[0][row]
                    * Self::bend(new.probabilities[0][row], true);
                let grade =
                    (1f64.to_bits().saturating_sub(value.to_bits()) >> 50).min(255) as usize;
                totals[grade] = (totals[grade].0 + value, totals[grade].1 + 1.0);
                new.grades.push(grade as u8);
            }
            new.values = totals.iter().map(|(sum, rows)| sum / rows).collect();
        }
        new
    }

    /// How many times faster than by table a word is summed.
    pub fn speed(&self) -> usize {
        if self.grades.is_empty() { 1 } else { 4 }
    }

    /// The curvature towards an output of this `probability`, for each unit of the own output's.
    #[inline(always)]
    fn bend(probability: f64, is_own: bool) -> f64 {
        if is_own { 1.0 - probability + 1e-10 } else { -probability }
    }

    /// For a column of the output `own`.
    pub fn over(&self, cover: &[u64], own: usize) -> Bends {
        if self.grades.is_empty() {
            let weighted = |row: u32| {
                (row, self.shares[row as usize] * (self.probabilities[own][row as usize] + 1e-10))
            };
            return Bends::Each {
                rows: bits::members(cover).into_iter().map(weighted).collect(),
                own,
            };
        }
        let mut groups: Vec<_> = self.values.iter().map(|&value| (value, Vec::new())).collect();
        bits::for_each(cover, |row| groups[self.grades[row] as usize].1.push(row as u32));
        groups.retain(|(_, rows)| !rows.is_empty());
        Bends::Shared(groups)
    }

    /// `panel` holds a word for each row, of which the first so many `bits` are in use. Gives each
    /// bit's curvature towards an `output`, over the rows that have it.
    pub fn sum_by_bit(
        &self,
        bends: &Bends,
        output: usize,
        (panel, bits): (&[u64], usize),
        tables: &mut SubsetSums,
    ) -> [f64; 64] {
        match bends {
            Bends::Each { rows, own } => {
                let (probabilities, is_own) = (&self.probabilities[output][..], output == *own);
                let terms = rows.iter().map(move |&(row, weight)| {
                    (panel[row as usize], weight * Self::bend(probabilities[row as usize], is_own))
                });
                match bits.div_ceil(8) {
                    0 | 1 => vectorised!(simd => sum_by_masks::<_, 1>(simd, terms)),
                    2 => vectorised!(simd => sum_by_masks::<_, 2>(simd, terms)),
                    3 | 4 => vectorised!(simd => sum_by_masks::<_, 4>(simd, terms)),
                    _ => tables.sum_by_bit(terms),
                }
            }
            Bends::Shared(groups) => vectorised!(simd => {
                let mut totals = [0.0; 64];
                for (value, rows) in groups {
                    for rows in rows.chunks(255) {
                        for (total, count) in totals.iter_mut().zip(count_by_bit(simd, panel, rows)) {
                            *total += value * count as u8 as f64;
                        }
                    }
                }
                totals
            }),
        }
    }
}

/// For words that use only their first few bytes, which tables would not repay.
#[inline(always)]
fn sum_by_masks<S: Simd, const BYTES: usize>(
    simd: S,
    terms: impl Iterator<Item = (u64, f64)>,
) -> [f64; 64] {
    let (mut sums, mut totals) = ([f64x8::splat(simd, 0.0); BYTES], [0.0; 64]);
    for (word, weight) in terms {
        for (byte, sum) in sums.iter_mut().enumerate() {
            *sum = mask64x8::from_bitmask(simd, word >> (8 * byte)).select(*sum + weight, *sum);
        }
    }
    sums.iter().zip(totals.chunks_mut(8)).for_each(|(sum, totals)| sum.store_slice(totals));
    totals
}

/// Counts in a byte for each bit, so at most 255 rows.
#[inline(always)]
fn count_by_bit<S: Simd>(simd: S, panel: &[u64], rows: &[u32]) -> [i8; 64] {
    let mut counts = [i8x64::splat(simd, 0); 4];
    let (whole, rest) = rows.as_chunks::<4>();
    for rows in whole {
        for (counts, &row) in counts.iter_mut().zip(rows) {
            *counts -= mask8x64::from_bitmask(simd, panel[row as usize]).to_vector();
        }
    }
    for &row in rest {
        counts[0] -= mask8x64::from_bitmask(simd, panel[row as usize]).to_vector();
    }
    ((counts[0] + counts[1]) + (counts[2] + counts[3])).to_array()
}
