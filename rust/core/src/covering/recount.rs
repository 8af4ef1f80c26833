//! Counts of row sets, each made from the most similar set that was counted lately.
//!
//! A learner asks again and again about sets that differ in few rows. Only those rows are read.

use super::Grid;
use super::grid::Histograms;
use crate::{Result, bits};

/// The most sets that are kept, and the most bytes that they may take.
const KEPT: usize = 48;
const KEPT_BYTES: usize = 32 << 20;
/// Sets are compared on about this many of their words.
const SKETCH: usize = 256;

struct Counted {
    rows: Vec<u64>,
    sketch: Vec<u64>,
    histograms: Histograms,
}

/// The most recently used set is last.
#[derive(Default)]
pub(super) struct Recounter(Vec<Counted>);

impl Recounter {
    pub fn count(&mut self, grid: &Grid, rows: &[u64], groups: &[Vec<u64>]) -> Result<Histograms> {
        if !grid.is_costly_to_count(rows) {
            return grid.histograms(rows, groups);
        }
        let sketch: Vec<u64> = rows.iter().copied().step_by(rows.len().div_ceil(SKETCH)).collect();
        let size = bits::count(&sketch);
        let difference = |old: &Counted| {
            size + bits::count(&old.sketch) - 2 * bits::count_common(&sketch, &old.sketch)
        };
        let nearest = self.0.iter().map(difference).zip(0..).min();
        let histograms = match nearest.filter(|&(difference, _)| 3 * difference < 2 * size) {
            None => grid.histograms(rows, groups)?,
            Some((_, place)) => {
                let old = self.0.remove(place);
                let mut counts = grid.histograms(&bits::without(rows, &old.rows), groups)?;
                let gone = grid.histograms(&bits::without(&old.rows, rows), groups)?;
                for ((counts, old), gone) in counts.iter_mut().zip(&old.histograms).zip(&gone) {
                    for ((count, old), gone) in counts.iter_mut().zip(old).zip(gone) {
                        *count += old - gone;
                    }
                }
                self.0.extend((old.rows != rows).then_some(old));
                counts
            }
        };
        let bytes = size_of_val(rows) + 4 * histograms.iter().map(Vec::len).sum::<usize>();
        if self.0.len() >= (KEPT_BYTES / bytes).clamp(4, KEPT) {
            self.0.remove(0);
        }
        self.0.push(Counted { rows: rows.to_vec(), sketch, histograms: histograms.clone() });
        Ok(histograms)
    }
}
