//! The weights of one class's rules, by Newton's method with the other classes held still.
//!
//! The curvature of the rows is kept as a few bitsets, one for each binary digit. The curvature
//! that two rules share is then a handful of bit counts.

use std::sync::Arc;

use fearless_simd::prelude::*;

use crate::bits;
use crate::cholesky::Cholesky;
use crate::elementary::{exp_single, ln_single, to_int};
use crate::masks::of_marks;
use crate::random::evenly_spread;
use crate::search::grow::Draft;
use crate::search::histogram::{RowValues, pack};
use crate::search::merit::Newton;
use crate::search::part::Part;

const MAX_STEPS: usize = 20;
/// No weight moves further in one step, since the loss is far from quadratic over more.
const MAX_MOVE: f64 = 4.0;
/// A step this short leaves the curvature as it was.
const SHORT_MOVE: f64 = 0.25;

/// A fit ends when another step promises fewer nats than this.
const TOLERANCE: f64 = 0.1;
/// Keeps the weight of a rule with pure rows finite.
const RIDGE: f64 = 1.0;
/// The binary digits of a curvature, when all rows weigh the same.
const DIGITS: usize = 5;

#[derive(Clone)]
pub(super) struct Term {
    pub draft: Arc<Draft>,
    pub weight: f64,
    /// The loss that it saves, and whether that was measured since the other terms changed.
    pub saving: f64,
    pub is_measured: bool,
}

/// One class's score.
#[derive(Clone)]
pub(super) struct Score {
    pub intercept: f64,
    pub terms: Vec<Term>,
}

impl Score {
    /// On every row, and on those that fill the last word.
    pub fn of_rows(&self, words: usize) -> Vec<f32> {
        let mut scores = vec![0.0; 64 * words];
        vectorised!(simd => self.add_up(simd, &mut scores));
        scores
    }

    #[inline(always)]
    fn add_up<S: Simd>(&self, simd: S, scores: &mut [f32]) {
        let lanes = S::f32s::LEN;
        let terms: Vec<(&[u64], f32)> =
            self.terms.iter().map(|term| (&term.draft.cover[..], term.weight as f32)).collect();
        for (chunk, first) in scores.chunks_exact_mut(4 * lanes).zip((0..).step_by(4 * lanes)) {
            let mut totals = [S::f32s::splat(simd, self.intercept as f32); 4];
            for &(cover, weight) in &terms {
                let word = cover[first / 64] >> (first % 64);
                for (place, total) in totals.iter_mut().enumerate() {
                    *total = S::mask32s::from_bitmask(simd, word >> (place * lanes))
                        .select(*total + weight, *total);
                }
            }
            for (total, values) in totals.iter().zip(chunk.chunks_exact_mut(lanes)) {
                total.store_slice(values);
            }
        }
    }

    fn moved(&self, step: &[f64], length: f64) -> Self {
        let mut moved = self.clone();
        moved.intercept += length * step[0];
        moved
            .terms
            .iter_mut()
            .zip(&step[1..])
            .for_each(|(term, change)| term.weight += length * change);
        moved
    }
}

/// The rows at some weights. Residuals and curvatures are in the part's fixed-point unit.
struct Rows {
    loss: f64,
    residuals: Vec<u32>,
    curvatures: Vec<u32>,
}

/// The curvatures, rounded up or down by turns to a few binary digits.
struct Digits {
    planes: Vec<u64>,
    words: usize,
    unit: f64,
}

impl Digits {
    fn new(curvatures: &[u32], digits: usize, unit: f64) -> Self {
        let words = curvatures.len() / 64;
        let largest = vectorised!(_ => curvatures.iter().fold(1, |most, &own| most.max(own)));
        let scale = ((1 << digits) - 1) as f32 / largest as f32 * 0.9999;
        let mut planes = vec![0; digits * words];
        vectorised!(_ => for (word, curvatures) in curvatures.as_chunks::<64>().0.iter().enumerate() {
            let (mut rounded, mut marks) = ([0; 64], [0; 64]);
            for ((slot, &curvature), row) in rounded.iter_mut().zip(curvatures).zip(64 * word as u32..) {
                *slot = to_int(curvature as i32 as f32 * scale + (evenly_spread(row) - 0.4999));
            }
            for digit in 0..digits {
                marks.iter_mut().zip(&rounded).for_each(|(mark, value)| *mark = (value >> digit & 1) as u8);
                planes[digit * words + word] = of_marks(&marks);
            }
        });
        Self { planes, words, unit: unit / scale as f64 }
    }

    /// The curvature of the rows of a `cover`: of all, and of those that each term covers too.
    fn shared(&self, cover: &[u64], terms: &[Term]) -> Vec<f64> {
        let (mut own, mut sums) = (vec![0; self.words], vec![0; terms.len() + 1]);
        vectorised!(_ => for (digit, plane) in self.planes.chunks(self.words).enumerate() {
            own.iter_mut().zip(plane).zip(cover).for_each(|((own, plane), cover)| *own = plane & cover);
            sums[0] += bits::count_common_inline(&own, &own) << digit;
            for (sum, term) in sums[1..].iter_mut().zip(terms) {
                *sum += bits::count_common_inline(&own, &term.draft.cover) << digit;
            }
        });
        sums.into_iter().map(|sum| self.unit * sum as f64).collect()
    }
}

/// A score at its best weights.
pub(super) struct Fit {
    pub score: Score,
    /// The loss at the weights from which it started.
    pub first_loss: f64,
    rows: Rows,
    digits: Digits,
    factor: Cholesky,
    /// What is left of Newton's step: for the intercept, then each term.
    step: Vec<f64>,
    unit: f64,
}

impl Fit {
    /// In nats, with the ridge.
    pub fn loss(&self) -> f64 {
        self.rows.loss
    }

    pub fn row_values(&self, part: &Part) -> RowValues {
        let pairs = self.rows.residuals.iter().zip(&self.rows.curvatures);
        let packed = vectorised!(_ => pairs.map(|(&residual, &curvature)| pack(residual as i32, curvature as i32)).collect());
        RowValues::of_pairs(part, packed, self.unit)
    }

    /// The merit for conditions, when only the intercept is taken to move with their weight.
    pub fn merit(&self, part: &Part) -> Newton {
        Newton { base: (0.0, self.curvature(&part.rows).max(1e-9)) }
    }

    fn residual(&self, cover: &[u64]) -> f64 {
        self.unit * bits::sum_common(cover, cover, &self.rows.residuals) as i32 as f64
    }

    fn curvature(&self, cover: &[u64]) -> f64 {
        self.unit * bits::sum_common(cover, cover, &self.rows.curvatures) as f64
    }

    /// The gain of a new rule, signed as its weight would be, if all the other weights move too;
    /// and a first guess at that weight.
    pub fn appraise(&self, cover: &[u64]) -> (f64, f64) {
        let shared = self.digits.shared(cover, &self.score.terms);
        let dot =
            |other: &[f64]| shared.iter().zip(other).map(|(left, right)| left * right).sum::<f64>();
        let explained = dot(&self.factor.solve(shared.clone())) / shared[0].max(1e-12);
        let (residual, curvature) = (self.residual(cover) - dot(&self.step), self.curvature(cover));
        let fresh = curvature * (1.0 - explained).max(0.0);
        let guess = libm::log1p(residual.abs() / (curvature + RIDGE)).copysign(residual);
        (Newton::gain(residual, fresh), guess)
    }

    /// The score without one term, with the others moved to make up for it as far as Newton's
    /// estimate can be trusted.
    pub fn without(&self, place: usize) -> Score {
        let mut direction = vec![0.0; self.step.len()];
        direction[place + 1] = 1.0;
        let direction = self.factor.solve(direction);
        let weight = self.score.terms[place].weight;
        let length = if weight.abs() < 2.0 { -weight / direction[place + 1] } else { 0.0 };
        let mut score = self.score.moved(&direction, length);
        score.terms.remove(place);
        score
    }
}

/// One class against the others.
pub(super) struct Logistic<'a> {
    part: &'a Part<'a>,
    /// 1 for the rows of the class and -1 for the others.
    signs: Vec<f32>,
    masses: Vec<f32>,
    /// The logarithm of the other classes' summed odds.
    offsets: Vec<f32>,
    digits: usize,
}

impl<'a> Logistic<'a> {
    pub fn new(part: &'a Part<'a>, class: usize, offsets: Vec<f32>) -> Self {
        let mut signs = vec![-1.0; offsets.len()];
        signs[part.table.class_rows[class].clone()].fill(1.0);
        let mut masses: Vec<f32> = part.masses.iter().map(|&mass| mass as f32).collect();
        masses.resize(offsets.len(), 0.0);
        // Heavy rows take more digits, or the light ones would round to nothing.
        let (most, total) =
            part.masses.iter().fold((1, 0), |(most, total), &mass| (mass.max(most), total + mass));
        let mean = (total / bits::count(&part.rows).max(1) as u32).max(1);
        let digits = (DIGITS + (most / mean).max(1).ilog2() as usize).min(16);
        Self { part, signs, masses, offsets, digits }
    }

    fn rows(&self, score: &Score) -> Rows {
        let scores = score.of_rows(self.part.rows.len());
        let (mut residuals, mut curvatures, mut losses) =
            (vec![0; scores.len()], vec![0; scores.len()], [0.0f64; 16]);
        vectorised!(_ => for first in (0..scores.len()).step_by(64) {
            let tile = |values| -> &[f32; 64] { <[f32]>::first_chunk(values).unwrap_or(&[0.0; 64]) };
            let (scores, offsets) = (tile(&scores[first..]), tile(&self.offsets[first..]));
            let (signs, masses) = (tile(&self.signs[first..]), tile(&self.masses[first..]));
            let (residuals, curvatures, mut own) = (&mut residuals[first..][..64], &mut curvatures[first..][..64], [0.0; 64]);
            for row in 0..64 {
                let margin = signs[row] * (scores[row] - offsets[row]);
                let odds = exp_single(-margin.abs());
                let likelier = 1.0 / (1.0 + odds);
                let (miss, shortfall) = if margin > 0.0 { (odds * likelier, 0.0) } else { (likelier, -margin) };
                own[row] = masses[row] * (ln_single(1.0 + odds) + shortfall);
                residuals[row] = to_int(masses[row] * miss * signs[row]) as u32;
                curvatures[row] = to_int(masses[row] * odds * likelier * likelier + 0.5) as u32;
            }
            for (lane, loss) in losses.iter_mut().enumerate() {
                *loss += ((own[lane] + own[lane + 16]) + (own[lane + 32] + own[lane + 48])) as f64;
            }
        });
        let squares: f64 = score.terms.iter().map(|term| term.weight * term.weight).sum();
        Rows {
            loss: self.part.unit * losses.iter().sum::<f64>() + RIDGE / 2.0 * squares,
            residuals,
            curvatures,
        }
    }

    fn curvature(&self, score: &Score, rows: &Rows) -> (Digits, Cholesky) {
        let digits = Digits::new(&rows.curvatures, self.digits, self.part.unit);
        let mut columns = vec![digits.shared(&self.part.rows, &[])];
        columns[0][0] += 1e-3;
        for (place, term) in score.terms.iter().enumerate() {
            let mut column = digits.shared(&term.draft.cover, &score.terms[..place]);
            column.push(column[0] + RIDGE);
            columns.push(column);
        }
        let mut factor = Cholesky::default();
        factor.append(columns);
        (digits, factor)
    }

    pub fn fit(&self, score: Score) -> Fit {
        let rows = self.rows(&score);
        let (digits, factor) = self.curvature(&score, &rows);
        let mut fit = Fit {
            score,
            first_loss: rows.loss,
            rows,
            digits,
            factor,
            step: Vec::new(),
            unit: self.part.unit,
        };
        for steps_left in (0..MAX_STEPS).rev() {
            let of_term = |term: &Term| fit.residual(&term.draft.cover) - RIDGE * term.weight;
            let slopes: Vec<f64> = [fit.residual(&self.part.rows)]
                .into_iter()
                .chain(fit.score.terms.iter().map(of_term))
                .collect();
            fit.step = fit.factor.solve(slopes.clone());
            let expected: f64 =
                slopes.iter().zip(&fit.step).map(|(slope, change)| slope * change / 2.0).sum();
            let furthest = fit.step.iter().fold(0.0, |most: f64, change| most.max(change.abs()));
            if expected < TOLERANCE || steps_left == 0 {
                break;
            }
            let lengths = [1.0, 0.4, 0.1].map(|share: f64| share * (MAX_MOVE / furthest).min(1.0));
            let tried = |length: f64| {
                let score = fit.score.moved(&fit.step, length);
                let rows = self.rows(&score);
                (rows.loss < fit.rows.loss).then_some((score, rows))
            };
            let Some(better) = lengths.into_iter().find_map(tried) else { break };
            (fit.score, fit.rows) = better;
            if furthest > SHORT_MOVE {
                (fit.digits, fit.factor) = self.curvature(&fit.score, &fit.rows);
            }
        }
        fit
    }
}
