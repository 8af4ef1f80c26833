//! Weighted rules: the scores of a tile of rows, and the classes and probabilities that follow.

use fearless_simd::prelude::*;

use crate::column::{Mask, TILE};
use crate::elementary::exp;

/// One class's score on each row of a tile.
pub type Scores = [f64; TILE];

/// For each class: where its score starts, and the bodies and weights of the rules that add to it.
pub struct Scorecard<'a> {
    intercepts: &'a [f64],
    rules: Vec<Vec<(&'a [u32], f64)>>,
}

impl<'a> Scorecard<'a> {
    /// `votes` gives each rule's body, class and weight.
    pub fn new(
        votes: impl Iterator<Item = (&'a [u32], usize, f64)>,
        intercepts: &'a [f64],
    ) -> Self {
        let mut rules = vec![Vec::new(); intercepts.len()];
        votes.for_each(|(body, class, weight)| rules[class].push((body, weight)));
        Self { intercepts, rules }
    }

    pub fn classes(&self) -> usize {
        self.intercepts.len()
    }

    /// Scores the first `rows` rows of a tile. `cover` gives the rows that pass a body.
    pub(crate) fn count(&self, rows: usize, scores: &mut [Scores], cover: impl Fn(&[u32]) -> Mask) {
        let mut covers = Vec::new();
        vectorised!(simd => for (class, scores) in scores.iter_mut().enumerate() {
            let scores = &mut scores[..rows.next_multiple_of(64)];
            scores.fill(self.intercepts[class]);
            for rules in self.rules[class].chunks(64) {
                covers.clear();
                for &(body, weight) in rules {
                    covers.push((cover(body), weight));
                }
                add_weights(simd, &covers, scores);
            }
        })
    }
}

/// Adds the weights of the rules that cover each row, in their order, as the SQL does.
#[inline(always)]
fn add_weights<S: Simd>(simd: S, rules: &[(Mask, f64)], scores: &mut [f64]) {
    // Eight vectors of scores stay in registers while the rules go by.
    let lanes = S::f64s::LEN;
    for (chunk, first) in scores.chunks_exact_mut(8 * lanes).zip((0..).step_by(8 * lanes)) {
        let mut totals = [S::f64s::splat(simd, 0.0); 8];
        for (total, values) in totals.iter_mut().zip(chunk.chunks_exact(lanes)) {
            *total = S::f64s::from_slice(simd, values);
        }
        for (rows, weight) in rules {
            let word = rows[first / 64] >> (first % 64);
            for (place, total) in totals.iter_mut().enumerate() {
                let fired = S::mask64s::from_bitmask(simd, word >> (place * lanes));
                *total = fired.select(*total + *weight, *total);
            }
        }
        for (total, values) in totals.iter().zip(chunk.chunks_exact_mut(lanes)) {
            total.store_slice(values);
        }
    }
}

/// The class of the highest score on each row; the first on ties.
pub fn best_classes(scores: &mut [Scores], out: &mut [isize]) {
    let [tops, others @ ..] = scores else { return };
    out.fill(0);
    vectorised!(_ => for (scores, class) in others.iter().zip(1..) {
        for ((best, top), &score) in out.iter_mut().zip(tops.iter_mut()).zip(scores) {
            *best = if score > *top { class } else { *best };
            *top = if score > *top { score } else { *top };
        }
    })
}

/// The softmax of each row's scores, by row and then class.
pub fn probabilities(scores: &mut [Scores], out: &mut [f64]) {
    // A lower score must stay less likely, however small the gap.
    const BELOW_ONE: f64 = 1.0 - 1e-15;
    let (classes, rows) = (scores.len(), out.len() / scores.len());
    // Finite scores never amount to certainty.
    let ceiling = if classes > 1 { 1f64.next_down() } else { 1.0 };
    let (mut tops, mut totals) = (scores[0], [0.0; TILE]);
    vectorised!(_ => {
        for scores in scores.iter() {
            for (top, &score) in tops[..rows].iter_mut().zip(scores) {
                *top = if score > *top { score } else { *top };
            }
        }
        for scores in scores.iter_mut() {
            for ((score, top), total) in scores[..rows].iter_mut().zip(&tops).zip(&mut totals) {
                let odds = exp(*score - top);
                let odds = if odds < BELOW_ONE { odds } else { BELOW_ONE };
                *score = if *score == *top { 1.0 } else { odds };
                *total += *score;
            }
        }
        for (class, scores) in scores.iter_mut().enumerate() {
            scores[..rows].iter_mut().zip(&totals).for_each(|(odds, total)| *odds = (*odds / total).min(ceiling));
            for (row, &share) in out.chunks_exact_mut(classes).zip(scores.iter()) {
                row[class] = share;
            }
        }
    })
}
