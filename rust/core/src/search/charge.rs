//! The evidence that a condition must bring, in nats: about the logarithm of the number of
//! conditions that it was picked from, since the best of so many gains that much by chance.
//!
//! A column is *proven* if one condition on it pays the full charge by itself. More conditions on
//! such a column are likelier to be real than those on the others, so they are charged less.

use std::sync::Arc;

use super::coding::{Column, Kind};
use super::histogram::{Histogram, RowValues};
use super::merit::Entropy;
use super::part::Part;
use super::scan::{Scope, best_conditions};
use super::table::Table;
use crate::rules::{Condition, Values};

/// An unproven column of more levels than this is tried only as a rule's first condition.
/// Ordering its levels again within every rule would take most of the time, and find only chance.
const MANY_LEVELS: usize = 256;
/// Once the bound is felt, a unit of size costs this share of what the last one cut was worth.
pub(super) const PRICE_SHARE: f64 = 0.7;
/// Beyond the choices, in nats: to prove a column, and to use one that is not proven. Each nat
/// makes a find in pure noise about three times rarer.
const TO_PROVE: f64 = 2.0;
const UNPROVEN_BASE: f64 = 3.0;
/// Likewise on a proven column; and the least that any condition pays.
const PROVEN_BASE: f64 = 0.3;
const LEAST_CHARGE: f64 = 0.4;
/// Chance gains more, and varies more, with each class that a condition may tell about: by this
/// much times the root of the number past two.
const FOR_MORE_CLASSES: f64 = 0.7;
/// A large table can afford to ask for more, as Schwarz's criterion does: this much for each
/// factor of e by which the nats in its classes pass those of a middling table.
const FOR_TABLE_SIZE: f64 = 0.6;
const MIDDLING_NATS: f64 = 500.0;
/// Neighbouring thresholds part nearly the same rows, so they count as at most this many choices.
const DISTINCT_THRESHOLDS: usize = 24;
/// On a proven column: the share of the allowance that it gets, and of a set's choices that it
/// pays for past the first name.
const PROVEN_ALLOWANCE: f64 = 0.4;
const PROVEN_SET_SHARE: f64 = 0.8;

/// How a learner is charged.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Whether a rule speaks for one class, which is then one of its choices, or for all.
    pub picks_class: bool,
    /// The share of its choices that a proven column pays for.
    pub proven_share: f64,
    /// Scales every charge.
    pub complexity: f64,
}

#[derive(Clone, Copy)]
struct Rate {
    is_proven: bool,
    /// The choices of one threshold.
    threshold: f64,
}

#[derive(Clone)]
pub(super) struct Tariff {
    rates: Arc<[Rate]>,
    ln_factorials: Arc<[f64]>,
    complexity: f64,
    /// An unproven column pays `strict + choices`, and a proven one `fixed + share * choices`.
    strict: f64,
    fixed: f64,
    share: f64,
    /// By column: whether it may only be the first condition of a rule.
    pub muted: Arc<[bool]>,
    /// What is waived of each condition's choices.
    pub allowance: f64,
    /// What a unit of size must gain besides, once the bound on size is felt.
    pub price: f64,
}

fn ln(count: usize) -> f64 {
    libm::log(count.max(1) as f64)
}

impl Tariff {
    pub fn new(part: &Part, terms: Terms) -> Self {
        let (table, counts) = (part.table, part.counts(&part.rows));
        let classes = counts.iter().filter(|&&count| count > 0.0).count();
        let spread = FOR_MORE_CLASSES * (classes.saturating_sub(2) as f64).sqrt();
        let of_class = if terms.picks_class && classes > 2 { ln(classes) } else { 0.0 };
        let varies = |column: &&Column| column.values.len() + column.has_gaps as usize > 1;
        let of_column = ln(table.columns.iter().filter(varies).count());
        let strict = Self::flat(table, of_column + TO_PROVE + spread, 1.0);

        let values = RowValues::of_present_classes(part, &counts);
        let histogram = Histogram::new(table, &values, &part.rows);
        let mut is_proven = vec![false; table.columns.len()];
        for pick in best_conditions(Scope::new(table, &strict), &Entropy, &histogram, usize::MAX) {
            let dispersion = if table.is_even() {
                1.0
            } else {
                table.dispersion(&table.passing(&pick.condition), &part.rows)
            };
            let charge = pick.gain - pick.net + (classes - 1) as f64 / 2.0;
            is_proven[pick.condition.column] = pick.gain > charge * dispersion;
        }

        let information = super::shares::loss(&counts, &part.prior);
        let for_size = FOR_TABLE_SIZE * libm::log(information.max(1.0) / MIDDLING_NATS);
        let share = terms.proven_share;
        let proven = ln(is_proven.iter().filter(|&&is_proven| is_proven).count());
        let rate = |(&strict, &is_proven): (&Rate, &bool)| Rate { is_proven, ..strict };
        let is_muted = |(column, &is_proven): (&Column, &bool)| {
            !is_proven && column.bins() > MANY_LEVELS && matches!(column.kind, Kind::Levels { .. })
        };
        Self {
            rates: strict.rates.iter().zip(&is_proven).map(rate).collect(),
            muted: table.columns.iter().zip(&is_proven).map(is_muted).collect(),
            complexity: terms.complexity,
            strict: of_column + UNPROVEN_BASE + if terms.picks_class { of_class } else { spread },
            fixed: share * (proven + of_class) + PROVEN_BASE + for_size,
            share,
            ..strict
        }
    }

    /// With the same `fixed` charge for every column.
    pub fn flat(table: &Table, fixed: f64, complexity: f64) -> Self {
        let rate = |column: &Column| {
            let cuts = (column.bins() + column.has_gaps as usize).saturating_sub(2);
            Rate { is_proven: false, threshold: ln(cuts.min(DISTINCT_THRESHOLDS)) }
        };
        let most_bins = table.columns.iter().map(Column::bins).max().unwrap_or(0);
        let running = |sum: &mut f64, count: usize| {
            *sum += ln(count);
            Some(*sum)
        };
        Self {
            rates: table.columns.iter().map(rate).collect(),
            ln_factorials: (0..=most_bins).scan(0.0, running).collect(),
            complexity,
            strict: fixed,
            fixed: 0.0,
            share: 0.0,
            muted: Arc::new([]),
            allowance: 0.0,
            price: 0.0,
        }
    }

    fn charge(&self, column: usize, choices: f64) -> f64 {
        let proven = self.fixed + self.share * choices - PROVEN_ALLOWANCE * self.allowance;
        let least = self.complexity * proven.max(LEAST_CHARGE);
        if self.rates[column].is_proven { least } else { least.max(self.unproven(choices)) }
    }

    fn unproven(&self, choices: f64) -> f64 {
        self.complexity * (self.strict + choices - self.allowance)
    }

    pub fn of_bounds(&self, column: usize, bounds: usize) -> f64 {
        self.charge(column, bounds as f64 * self.rates[column].threshold)
    }

    /// Naming a value at either end undercuts the threshold that parts the same rows. One inside
    /// makes a hole in a scale, for which a proven trend is no evidence.
    pub fn of_value(&self, table: &Table, column: usize, value: f64) -> f64 {
        let (values, as_bound) = (&table.columns[column].values, self.of_bounds(column, 1));
        if values.first() < Some(&value) && Some(&value) < values.last() {
            as_bound.max(self.unproven(self.rates[column].threshold))
        } else {
            as_bound - 1e-3
        }
    }

    pub fn of_gaps(&self, column: usize) -> f64 {
        self.charge(column, 0.0)
    }

    /// For so many `names` out of so many `levels`.
    pub fn of_set(&self, column: usize, levels: usize, names: usize) -> f64 {
        let names = names.min(levels);
        let ways = self.ln_factorials[levels]
            - self.ln_factorials[names]
            - self.ln_factorials[levels - names];
        // Of two levels, either name parts the same rows.
        let ways = if levels <= 2 { 0.0 } else { ways };
        let single =
            ways.min(self.ln_factorials[levels] - self.ln_factorials[levels.saturating_sub(1)]);
        let share = if self.rates[column].is_proven { PROVEN_SET_SHARE } else { 1.0 };
        self.charge(column, single) + self.complexity * share * (ways - single)
    }

    pub fn of_condition(&self, table: &Table, condition: &Condition) -> f64 {
        let (position, column) = (condition.column, &table.columns[condition.column]);
        match (&condition.values, column.kind) {
            (Values::Levels(codes), Kind::Levels { .. }) => {
                self.of_set(position, column.values.len(), codes.len())
            }
            (Values::Levels(_), Kind::Number(_)) => self.of_gaps(position),
            (values, _) if let Some(value) = values.point() => {
                self.of_value(table, position, value)
            }
            _ => self.of_bounds(position, condition.size()),
        }
    }

    pub fn of_body(&self, table: &Table, body: &[Condition]) -> f64 {
        body.iter().map(|condition| self.of_condition(table, condition)).sum()
    }
}
