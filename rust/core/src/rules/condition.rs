//! A test on one column, and the rows that pass it.

use std::ops::Range;

use crate::column::{BLOCK_WORDS, Levels};
use crate::{bits, masks};

#[derive(Clone, Debug)]
pub struct Condition {
    pub column: usize,
    /// A number passes if `at_least <= x <= at_most`.
    pub at_least: f64,
    pub at_most: f64,
    /// A level passes if its code is listed.
    pub codes: Vec<u32>,
    /// Whether a missing value passes.
    pub missing: bool,
}

impl Condition {
    pub(super) fn test_numbers(&self, values: &[f64], out: &mut [u64]) {
        masks::numbers_between(values, self.at_least, self.at_most, out);
        if self.missing {
            let mut missing = [0; BLOCK_WORDS];
            masks::numbers_missing(values, &mut missing);
            bits::unite(out, &missing);
        }
    }

    pub(super) fn test_levels(&self, levels: Levels, rows: Range<usize>, out: &mut [u64]) {
        out.fill(0);
        let mut matches = [0; BLOCK_WORDS];
        let runs = self
            .codes
            .chunk_by(|code, next| code + 1 == *next)
            .map(|run| (run[0] as usize, run[run.len() - 1] as usize));
        for (low, high) in runs.chain(self.missing.then_some((levels.count, usize::MAX))) {
            masks::codes_between(levels.codes, rows.clone(), low, high, &mut matches);
            bits::unite(out, &matches);
        }
    }
}
