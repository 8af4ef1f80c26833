//! The logistic and multinomial likelihoods.

use super::design::Design;
use super::panels::sum;
use crate::elementary::{exp, ln};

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
    pub fn new(design: &Design, mut scores: Vec<Vec<f64>>) -> Self {
        let targets = &design.class_shares[design.present.len() - scores.len()..];
        let mut losses = vec![0.0; design.rows];
        match &mut scores[..] {
            [scores] => binomial(scores, &design.shares, &targets[0], &mut losses),
            scores => multinomial(scores, &design.shares, targets, &mut losses),
        }
        let residuals = |(probabilities, targets): (&Vec<f64>, &Vec<f64>)| {
            probabilities
                .iter()
                .zip(&design.shares)
                .zip(targets)
                .map(|((probability, share), target)| share * probability - target)
                .collect()
        };
        Self {
            loss: vectorised!(simd => sum(simd, &losses)),
            residuals: scores.iter().zip(targets).map(residuals).collect(),
            probabilities: scores,
        }
    }
}

fn binomial(scores: &mut [f64], shares: &[f64], targets: &[f64], losses: &mut [f64]) {
    vectorised!(_ => for (((score, share), target), loss) in scores.iter_mut().zip(shares).zip(targets).zip(losses) {
        let odds = exp(-score.abs());
        let (top, numerator) = if *score > 0.0 { (*score, 1.0) } else { (0.0, odds) };
        *loss = share * (top + ln(1.0 + odds)) - target * *score;
        *score = numerator / (1.0 + odds);
    })
}

fn multinomial(scores: &mut [Vec<f64>], shares: &[f64], targets: &[Vec<f64>], losses: &mut [f64]) {
    let (mut tops, mut totals) = (scores[0].clone(), vec![0.0; losses.len()]);
    vectorised!(_ => {
        for scores in scores.iter() {
            for (top, &score) in tops.iter_mut().zip(scores) {
                *top = if score > *top { score } else { *top };
            }
        }
        for (scores, targets) in scores.iter_mut().zip(targets) {
            for ((((score, top), total), loss), target) in scores.iter_mut().zip(&tops).zip(&mut totals).zip(losses.iter_mut()).zip(targets) {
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
