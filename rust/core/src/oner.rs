//! One rule for each level of one feature (Holte 1993, "Very simple classification rules
//! perform well on most commonly used datasets").
//!
//! Each level predicts its heaviest class, the first on ties. A feature is scored from its table
//! of levels by classes alone.

use std::borrow::Cow;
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
    /// The rows that one unit of mass stands for; and the same times each class's weight.
    pub unit: f64,
    pub weights: &'a [f64],
    /// A tied level takes a class that no other level predicts, if it can.
    pub prefer_unused: bool,
}

/// One rule: neighbouring slots, and the class predicted.
pub struct Branch {
    pub slots: Range<usize>,
    pub class: usize,
}

pub struct Split {
    pub branches: Vec<Branch>,
    pub correct: u32,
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
    counts: &'a [u32],
    weights: &'a [f64],
) -> impl Iterator<Item = f64> + Clone + 'a {
    counts.iter().zip(weights).map(|(&count, weight)| count as f64 * weight)
}

/// The classes that share the greatest weight, allowing for rounding in the weights.
pub fn heaviest(masses: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = usize> {
    let least = masses.clone().fold(0.0, f64::max) * (1.0 - 1e-13);
    masses.enumerate().filter(move |&(_, mass)| mass >= least).map(|(class, _)| class)
}

pub(crate) fn majority(counts: &[u32], weights: &[f64]) -> usize {
    heaviest(weighted(counts, weights)).next().unwrap_or(0)
}

fn class_totals(levels: &[&[u32]], classes: usize) -> Vec<u32> {
    let mut totals = vec![0; classes];
    for counts in levels {
        totals.iter_mut().zip(*counts).for_each(|(total, count)| *total += count);
    }
    totals
}

impl Split {
    /// Fits a table of slots by classes. Neighbours of one class merge among the first
    /// `mergeable` slots, and empty slots get no rule.
    pub fn new(table: &[u32], mergeable: usize, options: &Options) -> Self {
        let classes = options.weights.len();
        let filled = table
            .chunks(classes)
            .zip(0..)
            .filter(|(counts, _)| counts.iter().any(|&count| count > 0));
        // Counts are borrowed unless they are merged, as a table may be very large.
        let branch = |(counts, slot)| {
            (
                Branch { slots: slot..slot + 1, class: majority(counts, options.weights) },
                Cow::Borrowed(counts),
            )
        };
        let mut branches: Vec<(Branch, Cow<[u32]>)> = filled.map(branch).collect();
        if options.prefer_unused {
            give_ties_to_unused_classes(&mut branches, options.weights);
        }
        branches.dedup_by(|(next, more), (last, counts)| {
            let merges = next.class == last.class
                && next.slots.start == last.slots.end
                && next.slots.end <= mergeable;
            if merges {
                last.slots.end = next.slots.end;
                counts
                    .to_mut()
                    .iter_mut()
                    .zip(more.iter())
                    .for_each(|(count, more)| *count += more);
            }
            merges
        });
        let (branches, counts): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
        let counts: Vec<&[u32]> = counts.iter().map(|counts| &**counts).collect();
        let test = ChiSquared::new(&counts, &vec![options.unit; classes]);
        let correct =
            branches.iter().zip(&counts).map(|(branch, counts)| counts[branch.class]).sum();
        Self { score: score(&branches, &counts, options), correct, test, branches }
    }
}

fn give_ties_to_unused_classes(branches: &mut [(Branch, Cow<[u32]>)], weights: &[f64]) {
    let tied = |counts: &[u32]| heaviest(weighted(counts, weights)).collect::<Vec<_>>();
    let mut used = vec![false; weights.len()];
    for (branch, _) in branches.iter().filter(|(_, counts)| tied(counts).len() == 1) {
        used[branch.class] = true;
    }
    for (branch, counts) in branches {
        branch.class = tied(counts).into_iter().find(|&class| !used[class]).unwrap_or(branch.class);
        used[branch.class] = true;
    }
}

fn score(branches: &[Branch], counts: &[&[u32]], options: &Options) -> f64 {
    let (weights, classes) = (options.weights, options.weights.len());
    let totals = class_totals(counts, classes);
    match options.criterion {
        Criterion::Accuracy | Criterion::LeaveOneOut => {
            // Rows are added up by class first, so that equal tables get exactly equal scores.
            let mut right = vec![0; classes];
            for (&Branch { class, .. }, counts) in branches.iter().zip(counts) {
                if options.criterion == Criterion::Accuracy
                    || survives_leaving_one_out(class, counts, &totals, options)
                {
                    right[class] += counts[class];
                }
            }
            weighted(&right, weights).sum()
        }
        Criterion::InfoGain => {
            let within: f64 =
                counts.iter().map(|counts| information(weighted(counts, weights))).sum();
            information(weighted(&totals, weights)) - within
        }
        Criterion::ChiSquared => -ChiSquared::new(counts, weights).ln_p_value,
    }
}

/// Whether a row of a level's class is still predicted when it is left out. A row alone in its
/// level then meets an unseen level, and gets the overall majority.
fn survives_leaving_one_out(
    class: usize,
    counts: &[u32],
    totals: &[u32],
    options: &Options,
) -> bool {
    let one_row = options.unit.recip().round() as u32;
    let is_alone = counts.iter().sum::<u32>() <= one_row;
    let mut rest = if is_alone { totals } else { counts }.to_vec();
    rest[class] = rest[class].saturating_sub(one_row);
    majority(&rest, options.weights) == class
}

impl ChiSquared {
    /// Pearson's test of independence, with Yates' correction on a 2 x 2 table.
    pub fn new(levels: &[&[u32]], weights: &[f64]) -> Self {
        let totals: Vec<f64> = weighted(&class_totals(levels, weights.len()), weights).collect();
        let (rows, classes) =
            (totals.iter().sum::<f64>(), totals.iter().filter(|&&total| total > 0.0).count());
        let correction = if levels.len() == 2 && classes == 2 { 0.5 } else { 0.0 };
        let mut statistic = 0.0;
        for counts in levels {
            let share = weighted(counts, weights).sum::<f64>() / rows;
            for (observed, total) in weighted(counts, weights).zip(&totals) {
                let expected = total * share;
                if expected > 0.0 {
                    statistic +=
                        ((observed - expected).abs() - correction).max(0.0).powi(2) / expected;
                }
            }
        }
        let degrees = levels.len().saturating_sub(1) * classes.saturating_sub(1);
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
