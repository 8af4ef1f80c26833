//! Drops conditions that do not earn their place (after Quinlan 1987, "Generating production
//! rules from decision trees"). Conditions are tried from the last to the first, until none goes.

use super::Grid;
use super::grid::{Tally, Target};
use crate::rules::{Body, Rule};
use crate::statistics::{CHI_SQUARED_5_PERCENT, signed_chi_squared, wilson_upper};
use crate::{Result, bits};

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

    /// Prunes a body, given the rows among `rows` that pass each of its conditions.
    pub(crate) fn apply(
        self,
        body: &mut Body,
        (rows, mut covers): (&[u64], Vec<Vec<u64>>),
        tally: impl Fn(&[u64]) -> Tally,
    ) {
        let tally_without = |covers: &[Vec<u64>], gone: Option<usize>| {
            let mut rows = rows.to_vec();
            let kept = covers.iter().enumerate().filter(|&(place, _)| Some(place) != gone);
            kept.for_each(|(_, cover)| bits::intersect(&mut rows, cover));
            tally(&rows)
        };
        loop {
            let with = tally_without(&covers, None);
            let is_needless =
                |&place: &usize| self.drops(with, tally_without(&covers, Some(place)));
            let Some(gone) = (0..body.len()).rev().find(is_needless) else { return };
            body.remove(gone);
            covers.remove(gone);
        }
    }

    pub(super) fn apply_on_grid(self, grid: &Grid, target: &Target, rows: &[u64], body: &mut Body) {
        let covers = body.iter().map(|condition| grid.passing(rows, condition)).collect();
        self.apply(body, (rows, covers), |rows| target.tally(rows));
    }
}

/// Prunes each rule on all the grid's rows, and drops repeats.
pub fn prune_rules(grid: &Grid, pruning: Pruning, rules: Vec<Rule>) -> Result<Vec<Rule>> {
    let rows = grid.every_row();
    let targets: Vec<_> = (0..grid.weights.len()).map(|class| grid.target(class)).collect();
    let mut rules = grid.engine.map(rules, |mut rule| {
        pruning.apply_on_grid(grid, &targets[rule.class], &rows, &mut rule.body);
        Ok(rule)
    })?;
    let mut seen = foldhash::HashSet::default();
    rules.retain(|rule| !rule.body.is_empty() && seen.insert(rule.key()));
    Ok(rules)
}
