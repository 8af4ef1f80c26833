//! The logistic and multinomial likelihoods.

use super::design::Design;
use super::panels::sum;
use crate::Result;
use crate::elementary::{exp, ln};
use crate::engine::{Engine, split_each};

/// The scores that one task takes, so that they stay in cache.
const PIECE_CELLS: usize = 1 << 14;

/// The model's state at some weights. Each vector of rows belongs to one *output*: the second
/// class if there are two, and otherwise each class.
#[derive(Default)]
pub(super) struct Fit {
    pub loss: f64,
    pub probabilities: Vec<Vec<f64>>,
    /// The derivative of the loss by each score.
    pub residuals: Vec<Vec<f64>>,
}

impl Fit {
    /// Takes the scores, and overwrites them with probabilities.
    pub fn new(engine: &Engine, design: &Design, mut scores: Vec<Vec<f64>>) -> Result<Self> {
        let targets = &design.class_shares[design.present.len() - scores.len()..];
        let (mut losses, step) = (vec![0.0; design.rows], (PIECE_CELLS / scores.len()).max(256));
        let mut residuals: Vec<_> = scores.iter().map(|_| vec![0.0; design.rows]).collect();
        let [of_scores, of_residuals] = [&mut scores, &mut residuals]
            .map(|outputs| split_each(outputs.iter_mut().map(Vec::as_mut_slice), step));
        let pieces = of_scores.into_iter().zip(of_residuals).zip(losses.chunks_mut(step));
        engine.map(pieces.enumerate(), |(piece, ((mut scores, residuals), losses))| {
            let rows = piece * step..piece * step + losses.len();
            let shares = &design.shares[rows.clone()];
            let targets: Vec<&[f64]> = targets.iter().map(|own| &own[rows.clone()]).collect();
            match &mut scores[..] {
                [scores] => binomial(scores, shares, targets[0], losses),
                scores => multinomial(scores, shares, &targets, losses),
            }
            for ((residuals, probabilities), targets) in
                residuals.into_iter().zip(scores).zip(targets)
            {
                subtract(probabilities, shares, targets, residuals);
            }
            Ok(())
        })?;
        let loss = vectorised!(simd => sum(simd, &losses));
        Ok(Self { loss, probabilities: scores, residuals })
    }
}

fn subtract(probabilities: &[f64], shares: &[f64], targets: &[f64], residuals: &mut [f64]) {
    vectorised!(_ => for (((probability, share), target), residual) in probabilities.iter().zip(shares).zip(targets).zip(residuals) {
        *residual = share * probability - target;
    })
}

fn binomial(scores: &mut [f64], shares: &[f64], targets: &[f64], losses: &mut [f64]) {
    vectorised!(_ => for (((score, share), target), loss) in scores.iter_mut().zip(shares).zip(targets).zip(losses) {
        let odds = exp(-score.abs());
        let (top, numerator) = if *score > 0.0 { (*score, 1.0) } else { (0.0, odds) };
        *loss = share * (top + ln(1.0 + odds)) - target * *score;
        *score = numerator / (1.0 + odds);
    })
}

fn multinomial(scores: &mut [&mut [f64]], shares: &[f64], targets: &[&[f64]], losses: &mut [f64]) {
    let (mut tops, mut totals) = (scores[0].to_vec(), vec![0.0; losses.len()]);
    vectorised!(_ => {
        for scores in scores.iter() {
            for (top, &score) in tops.iter_mut().zip(&**scores) {
                *top = if score > *top { score } else { *top };
            }
        }
        for (scores, targets) in scores.iter_mut().zip(targets) {
            for ((((score, top), total), loss), target) in scores.iter_mut().zip(&tops).zip(&mut totals).zip(losses.iter_mut()).zip(*targets) {
                *loss += target * (top - *score);
                *score = exp(*score - top);
                *total += *score;
            }
        }
        for ((loss, share), total) in losses.iter_mut().zip(shares).zip(&mut totals) {
            *loss += share * ln(*total);
            *total = 1.0 / *total;
        }
        for scores in scores.iter_mut() {
            scores.iter_mut().zip(&totals).for_each(|(score, inverse)| *score *= inverse);
        }
    })
}
