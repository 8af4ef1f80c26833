//! Drops conditions that do not earn their place (after Quinlan 1987, "Generating production
//! rules from decision trees"). Conditions are tried from the last to the first, until none goes.

use super::grid::{Tally, Target};
use super::{Grid, Test};
use crate::statistics::{CHI_SQUARED_5_PERCENT, signed_chi_squared, wilson_upper};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pruning {
    /// Drops a condition when that does not raise the Wilson upper bound on the error.
    Pessimistic,
    /// Drops a condition that is independent of the class among the rows that pass the others.
    ChiSquared,
}

impl Pruning {
    fn drops(self, with: Tally, without: Tally) -> bool {
        match self {
            Self::Pessimistic => {
                wilson_upper(without.misses(), without.mass)
                    <= wilson_upper(with.misses(), with.mass)
            }
            Self::ChiSquared => {
                signed_chi_squared((with.hits, with.mass), (without.hits, without.mass)).abs()
                    < CHI_SQUARED_5_PERCENT
            }
        }
    }

    /// Prunes a rule, judged on `rows`.
    pub(super) fn apply(self, grid: &Grid, target: &Target, rows: &[u64], tests: &mut Vec<Test>) {
        let mut covers: Vec<Vec<u64>> = tests.iter().map(|test| grid.passing(rows, test)).collect();
        let tally_without = |covers: &[Vec<u64>], gone: usize| {
            let mut rows = rows.to_vec();
            covers
                .iter()
                .enumerate()
                .filter(|&(place, _)| place != gone)
                .for_each(|(_, cover)| crate::bits::intersect(&mut rows, cover));
            target.tally(&rows)
        };
        loop {
            let with = tally_without(&covers, usize::MAX);
            let Some(gone) = (0..tests.len())
                .rev()
                .find(|&place| self.drops(with, tally_without(&covers, place)))
            else {
                return;
            };
            tests.remove(gone);
            covers.remove(gone);
        }
    }
}
