//! Scores a solution on held-out rows.

use super::{Problem, Solution};
use crate::bits::{self, Bitsets};
use crate::column::{Labels, TILE, TILE_WORDS, first_max};
use crate::rules::{Scorecard, probabilities};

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
    masses: Vec<u32>,
}

impl<'a> Holdout<'a> {
    pub fn new(problem: &'a Problem<'a>, labels: Labels) -> Self {
        let rows = bits::union(&labels.bitsets(), problem.items.width);
        let label = |&row: &u32| (labels.codes[row as usize], labels.weight(row as usize));
        let (classes, masses) = bits::members(&rows).iter().map(label).unzip();
        Self { problem, items: problem.items.repacked(&rows), classes, masses }
    }

    pub fn score(&self, solution: &Solution) -> Score {
        let items = Bitsets { words: &self.items, width: self.classes.len().div_ceil(64) };
        let body = |rule: u32| self.problem.rules.get(rule as usize);
        let votes =
            solution.terms.iter().map(|term| (body(term.rule), term.class as usize, term.weight));
        let (scorecard, width) =
            (Scorecard::new(votes, &solution.intercepts), solution.intercepts.len());
        let mut scores = vec![[0.0; TILE]; width];
        let mut total = Score { errors: 0.0, loss: 0.0, converged: solution.converged };
        for (classes, first) in self.classes.chunks(TILE).zip((0..).step_by(TILE_WORDS)) {
            scorecard.count(
                classes.len(),
                &mut scores,
                #[inline(always)]
                |body| {
                    let mut rows = [u64::MAX; TILE_WORDS];
                    for &item in body {
                        bits::intersect(&mut rows, &items.get(item as usize)[first..]);
                    }
                    rows
                },
            );
            let mut shares = vec![0.0; classes.len() * width];
            probabilities(&mut scores, &mut shares);
            let rows = classes.iter().zip(&self.masses[64 * first..]);
            for (shares, (&class, &mass)) in shares.chunks(width).zip(rows) {
                let class = class as usize;
                let weight = mass as f64 * self.problem.weights[class];
                total.errors += if first_max(shares) == class { 0.0 } else { weight };
                total.loss -= weight * shares[class].max(1e-15).ln();
            }
        }
        total
    }
}
