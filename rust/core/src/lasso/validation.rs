//! Scores a solution on held-out rows.

use super::{Problem, Solution};
use crate::bits::{self, Bitsets};
use crate::column::{Labels, first_max};
use crate::rules::softmax;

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
        let (rows, width) = (self.classes.len(), solution.intercepts.len());
        let items = Bitsets { words: &self.items, width: rows.div_ceil(64) };
        let (mut scores, mut cover) = (solution.intercepts.repeat(rows), vec![0; items.width]);
        for term in &solution.terms {
            bits::fill_first(&mut cover, rows);
            items.narrow(&mut cover, self.problem.rules.get(term.rule as usize));
            bits::for_each(&cover, |row| scores[row * width + term.class as usize] += term.weight);
        }
        let mut total = Score { errors: 0.0, loss: 0.0, converged: solution.converged };
        for (scores, &class) in scores.chunks_mut(width).zip(&self.classes) {
            let (class, weight) = (class as usize, self.problem.weights[class as usize]);
            total.errors += if first_max(scores.iter()) == class { 0.0 } else { weight };
            softmax(scores);
            total.loss -= weight * scores[class].max(1e-15).ln();
        }
        total
    }
}
