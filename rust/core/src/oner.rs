//! One rule for each level of one feature (Holte 1993, "Very simple classification rules
//! perform well on most commonly used datasets").
//!
//! Each level predicts its heaviest class, the first on ties. A feature is scored from its table
//! of levels by classes alone.

use std::ops::Range;

use crate::column::first_max;
use crate::statistics::{information, ln_chi_squared_tail};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    Accuracy,
    InfoGain,
    ChiSquared,
    LeaveOneOut,
}

pub struct Options<'a> {
    pub criterion: Criterion,
    /// The weight of one row of each class.
    pub weights: &'a [f64],
    /// A tied level takes a class that no other level predicts, if it can.
    pub prefer_unused: bool,
}

/// One rule: neighbouring slots, their rows of each class, and the class predicted.
pub struct Branch {
    pub slots: Range<usize>,
    pub counts: Vec<u64>,
    pub class: usize,
}

pub struct Split {
    pub branches: Vec<Branch>,
    pub correct: u64,
    /// Higher is better.
    pub score: f64,
    pub test: ChiSquared,
}

#[derive(Clone, Copy)]
pub struct ChiSquared {
    pub statistic: f64,
    pub degrees: usize,
    pub ln_p_value: f64,
}

pub(crate) fn weighted<'a>(
    counts: &'a [u64],
    weights: &'a [f64],
) -> impl Iterator<Item = f64> + Clone + 'a {
    counts.iter().zip(weights).map(|(&count, weight)| count as f64 * weight)
}

/// The classes that share the greatest weight, allowing for rounding in the weights.
fn heaviest(masses: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = usize> {
    let least = masses.clone().fold(0.0, f64::max) * (1.0 - 1e-13);
    masses.enumerate().filter(move |&(_, mass)| mass >= least).map(|(class, _)| class)
}

pub(crate) fn majority(counts: &[u64], weights: &[f64]) -> usize {
    heaviest(weighted(counts, weights)).next().unwrap_or(0)
}

fn class_totals(branches: &[Branch], classes: usize) -> Vec<u64> {
    (0..classes).map(|class| branches.iter().map(|branch| branch.counts[class]).sum()).collect()
}

impl Split {
    /// Fits a table of slots by classes. Neighbours of one class merge among the first
    /// `mergeable` slots, and empty slots get no rule.
    pub fn new(table: &[u64], mergeable: usize, options: &Options) -> Self {
        let filled = table
            .chunks(options.weights.len())
            .enumerate()
            .filter(|(_, counts)| counts.iter().any(|&count| count > 0));
        let branch = |(slot, counts): (usize, &[u64])| Branch {
            slots: slot..slot + 1,
            counts: counts.to_vec(),
            class: majority(counts, options.weights),
        };
        let mut branches: Vec<Branch> = filled.map(branch).collect();
        if options.prefer_unused {
            give_ties_to_unused_classes(&mut branches, options.weights);
        }
        branches.dedup_by(|next, last| {
            let merges = next.class == last.class
                && next.slots.start == last.slots.end
                && next.slots.end <= mergeable;
            if merges {
                last.slots.end = next.slots.end;
                last.counts.iter_mut().zip(&next.counts).for_each(|(count, more)| *count += more);
            }
            merges
        });
        let test = ChiSquared::new(&branches, &vec![1.0; options.weights.len()]);
        let correct = branches.iter().map(|branch| branch.counts[branch.class]).sum();
        Self { score: score(&branches, options), correct, test, branches }
    }
}

fn give_ties_to_unused_classes(branches: &mut [Branch], weights: &[f64]) {
    let tied = |branch: &Branch| heaviest(weighted(&branch.counts, weights)).collect::<Vec<_>>();
    let mut used = vec![false; weights.len()];
    for branch in branches.iter().filter(|branch| tied(branch).len() == 1) {
        used[branch.class] = true;
    }
    for branch in branches {
        branch.class = tied(branch).into_iter().find(|&class| !used[class]).unwrap_or(branch.class);
        used[branch.class] = true;
    }
}

fn score(branches: &[Branch], options: &Options) -> f64 {
    let (weights, classes) = (options.weights, options.weights.len());
    let totals = class_totals(branches, classes);
    // Rows are added up by class first, so that equal tables get exactly equal scores.
    let mut right = vec![0; classes];
    match options.criterion {
        Criterion::Accuracy => {
            branches.iter().for_each(|branch| right[branch.class] += branch.counts[branch.class])
        }
        Criterion::LeaveOneOut => {
            for branch in
                branches.iter().filter(|branch| survives_leaving_one_out(branch, &totals, weights))
            {
                right[branch.class] += branch.counts[branch.class];
            }
        }
        Criterion::InfoGain => {
            let within: f64 =
                branches.iter().map(|branch| information(weighted(&branch.counts, weights))).sum();
            return information(weighted(&totals, weights)) - within;
        }
        Criterion::ChiSquared => return -ChiSquared::new(branches, weights).ln_p_value,
    }
    weighted(&right, weights).sum()
}

/// Whether a row of the branch's class is still predicted when it is left out. A row alone in
/// its level then meets an unseen level, and gets the overall majority.
fn survives_leaving_one_out(branch: &Branch, totals: &[u64], weights: &[f64]) -> bool {
    let alone = branch.counts.iter().sum::<u64>() == 1;
    let mut rest = if alone { totals.to_vec() } else { branch.counts.clone() };
    rest[branch.class] = rest[branch.class].saturating_sub(1);
    majority(&rest, weights) == branch.class
}

impl ChiSquared {
    /// Pearson's test of independence, with Yates' correction on a 2 x 2 table.
    fn new(branches: &[Branch], weights: &[f64]) -> Self {
        let totals: Vec<f64> = weighted(&class_totals(branches, weights.len()), weights).collect();
        let (rows, classes) =
            (totals.iter().sum::<f64>(), totals.iter().filter(|&&total| total > 0.0).count());
        let correction = if branches.len() == 2 && classes == 2 { 0.5 } else { 0.0 };
        let mut statistic = 0.0;
        for branch in branches {
            let share = weighted(&branch.counts, weights).sum::<f64>() / rows;
            for (observed, total) in weighted(&branch.counts, weights).zip(&totals) {
                let expected = total * share;
                if expected > 0.0 {
                    statistic +=
                        ((observed - expected).abs() - correction).max(0.0).powi(2) / expected;
                }
            }
        }
        let degrees = branches.len().saturating_sub(1) * classes.saturating_sub(1);
        Self { statistic, degrees, ln_p_value: ln_chi_squared_tail(statistic, degrees as f64) }
    }
}

/// Features from best to worst. Equal scores go to the lowest p-value if `ties_by_test`, and
/// then to the leftmost.
pub fn rank(splits: &[Split], ties_by_test: bool) -> Vec<usize> {
    let scores: Vec<f64> = splits.iter().map(|split| split.score).collect();
    let evidence: Vec<f64> = splits
        .iter()
        .map(|split| if ties_by_test { -split.test.ln_p_value } else { 0.0 })
        .collect();
    let (scores, evidence) = (places(&scores), places(&evidence));
    let mut order: Vec<usize> = (0..splits.len()).collect();
    order.sort_by_key(|&feature| (scores[feature], evidence[feature]));
    order
}

/// The place of each value from the top; values that differ only by rounding share a place.
fn places(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&left, &right| values[right].total_cmp(&values[left]));
    let (mut places, mut place, mut leader) =
        (vec![0; values.len()], 0, values.get(first_max(values)).copied().unwrap_or(0.0));
    for index in order {
        if leader - values[index] > 1e-12 * leader.abs().max(1.0) {
            (place, leader) = (place + 1, values[index]);
        }
        places[index] = place;
    }
    places
}
