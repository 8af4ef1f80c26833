//! Scores a solution on held-out rows.

use super::{Problem, Solution};
use crate::bits::{self, Bitsets};
use crate::column::{BLOCK, BLOCK_WORDS, Labels, first_max};
use crate::rules::{Ballot, probabilities};

/// Sums over the held-out rows, weighted by class.
#[derive(Clone, Copy)]
pub struct Score {
    pub errors: f64,
    pub loss: f64,
    pub converged: bool,
}

pub(super) struct Holdout<'a> {
    problem: &'a Problem<'a>,
    items: Vec<u64>,
    classes: Vec<u16>,
}

impl<'a> Holdout<'a> {
    pub fn new(problem: &'a Problem<'a>, labels: Labels) -> Self {
        let rows = bits::union(&labels.bitsets(), problem.items.width);
        let classes = labels
            .codes
            .iter()
            .copied()
            .filter(|&class| (class as usize) < labels.classes)
            .collect();
        Self { problem, items: problem.items.repacked(&rows), classes }
    }

    pub fn score(&self, solution: &Solution) -> Score {
        let items = Bitsets { words: &self.items, width: self.classes.len().div_ceil(64) };
        let body = |rule: u32| self.problem.rules.get(rule as usize);
        let votes =
            solution.terms.iter().map(|term| (body(term.rule), term.class as usize, term.weight));
        let (ballot, width) = (Ballot::new(votes, &solution.intercepts), solution.intercepts.len());
        let mut scores = vec![[0.0; BLOCK]; width];
        let mut total = Score { errors: 0.0, loss: 0.0, converged: solution.converged };
        for (classes, first) in self.classes.chunks(BLOCK).zip((0..).step_by(BLOCK_WORDS)) {
            ballot.count(
                classes.len(),
                &mut scores,
                #[inline(always)]
                |body| {
                    let mut rows = [u64::MAX; BLOCK_WORDS];
                    for &item in body {
                        bits::intersect(&mut rows, &items.get(item as usize)[first..]);
                    }
                    rows
                },
            );
            let mut shares = vec![0.0; classes.len() * width];
            probabilities(&mut scores, &mut shares);
            for (shares, &class) in shares.chunks(width).zip(classes) {
                let (class, weight) = (class as usize, self.problem.weights[class as usize]);
                total.errors += if first_max(shares) == class { 0.0 } else { weight };
                total.loss -= weight * shares[class].max(1e-15).ln();
            }
        }
        total
    }
}
