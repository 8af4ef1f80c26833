//! How much each row bends the loss, and the sums of that over the rows that two columns share.
//!
//! With two classes and many rows, rows of nearly equal curvature share one value. Sums then come
//! from counts, which are far cheaper, and the matrix is still positive.

use fearless_simd::{i8x64, mask8x64, prelude::*};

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

/// The rows of one column, with their curvature towards one output.
pub(super) enum Bends {
    Each(Vec<(u32, f64)>),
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
                let value = new.of_row(row, 0, 0);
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

    fn of_row(&self, row: usize, own: usize, other: usize) -> f64 {
        let (mine, theirs) = (self.probabilities[own][row], self.probabilities[other][row]);
        self.shares[row] * if own == other { mine * (1.0 - mine) + 1e-10 } else { -mine * theirs }
    }

    /// For a column of the output `own`: its rows' curvature towards each output.
    pub fn over(&self, cover: &[u64], own: usize) -> Vec<Bends> {
        if self.grades.is_empty() {
            let rows = bits::members(cover);
            let towards = |other| {
                rows.iter().map(|&row| (row, self.of_row(row as usize, own, other))).collect()
            };
            return (0..self.probabilities.len()).map(towards).map(Bends::Each).collect();
        }
        let mut groups: Vec<_> = self.values.iter().map(|&value| (value, Vec::new())).collect();
        bits::for_each(cover, |row| groups[self.grades[row] as usize].1.push(row as u32));
        groups.retain(|(_, rows)| !rows.is_empty());
        vec![Bends::Shared(groups)]
    }
}

impl Bends {
    /// `panel` holds a word for each row. Gives each bit's sum over the rows that have it.
    pub fn sum_by_bit(&self, panel: &[u64], tables: &mut SubsetSums) -> [f64; 64] {
        match self {
            Self::Each(rows) => tables.sum_by_bit(panel, rows),
            Self::Shared(groups) => vectorised!(simd => {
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
