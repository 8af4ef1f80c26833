//! Rules whose weights add up, found from the residuals of the rules so far (after Friedman and
//! Popescu 2008, "Predictive learning via rule ensembles", with the refits of Pati and others
//! 1993, "Orthogonal matching pursuit").
//!
//! Drafts are grown from histograms of the residuals. Each is appraised by what it would add if
//! every weight could move, and the one that adds most for its size joins, if a refit shows that
//! it pays its charge. Each rule is then tried again with a condition dropped, replaced or added.

mod focus;
mod logistic;
mod pursuit;

use std::sync::Arc;

use super::grow::Draft;
use super::part::Part;
use super::table::{Sample, Table};
use crate::Result;
use crate::bits::Bitsets;
use crate::column::Labels;
use crate::engine::Engine;
use crate::lasso::{self, Problem, Role, Score};
use crate::rules::{Bodies, Rule};

/// The penalties that the folds try: every so many of the lasso's grid, down to this share.
const GRID_STRIDE: usize = 4;
const GRID_RATIO: f64 = 1e-4;
/// A fold ends this many penalties after its held-out loss last fell.
const PATIENCE: usize = 4;

pub struct ScoreOptions {
    pub max_size: usize,
    pub max_rules: usize,
    pub max_conditions: usize,
    pub min_confidence: f64,
    /// Whether missing values may pass a condition.
    pub gaps: bool,
}

/// How the lasso's penalty is tried on held-out rows.
pub struct Folds {
    /// The rows are dealt into `count` folds, of which the first `tried` are held out in turn.
    pub count: usize,
    pub tried: usize,
    /// Whether the first fold's rules serve for the model, as the sample has rows to spare.
    pub serves_all: bool,
    /// The weight of one row of each class.
    pub weights: Vec<f64>,
}

pub struct Searched {
    pub rules: Vec<Rule>,
    pub roles: Vec<Role>,
    pub penalties: Vec<f64>,
    /// For each fold: the weight of its rows, and its score at each penalty that it reached.
    pub held_out: Vec<(f64, Vec<Score>)>,
}

/// One search and its rules, as the lasso takes them.
struct Found<'a> {
    part: Part<'a>,
    drafts: Vec<Arc<Draft>>,
    roles: Vec<Role>,
    covers: Vec<u64>,
    starts: Vec<i64>,
    items: Vec<u32>,
    classes: Vec<u16>,
}

impl<'a> Found<'a> {
    fn new(part: Part<'a>, options: &ScoreOptions) -> Result<Self> {
        let (drafts, roles): (Vec<_>, Vec<_>) =
            pursuit::search(&part, options)?.into_iter().unzip();
        Ok(Self {
            covers: drafts.iter().flat_map(|draft| &draft.cover).copied().collect(),
            starts: (0..=drafts.len() as i64).collect(),
            items: (0..drafts.len() as u32).collect(),
            classes: classes_with_mass(part.table, &part.masses),
            part,
            drafts,
            roles,
        })
    }

    fn problem<'p>(&'p self, weights: &'p [f64]) -> Problem<'p> {
        Problem {
            items: Bitsets { words: &self.covers, width: self.part.rows.len() },
            rules: Bodies { starts: &self.starts, items: &self.items },
            labels: Labels {
                codes: &self.classes,
                classes: weights.len(),
                weights: Some(&self.part.masses),
            },
            unit: self.part.unit,
            weights,
            roles: Some(&self.roles),
        }
    }
}

fn classes_with_mass(table: &Table, masses: &[u32]) -> Vec<u16> {
    let absent = table.class_rows.len() as u16;
    table
        .classes
        .iter()
        .zip(masses)
        .map(|(&class, &mass)| if mass > 0 { class } else { absent })
        .collect()
}

/// The copies of each row that lie outside a fold, when all are dealt round in the table's order.
fn copies_outside(table: &Table, fold: usize, folds: usize) -> Vec<u32> {
    let dealt_before = |copies: u64| (copies + (folds - 1 - fold) as u64) / folds as u64;
    let outside = |passed: &mut u64, &copies: &u32| {
        let first = std::mem::replace(passed, *passed + copies as u64);
        Some(copies - (dealt_before(*passed) - dealt_before(first)) as u32)
    };
    table.copies.iter().scan(0, outside).collect()
}

pub fn learn_scores(
    engine: &Engine,
    sample: &Sample,
    options: &ScoreOptions,
    folds: &Folds,
) -> Result<Searched> {
    let table = &Table::new(engine, sample)?;
    let mut parts: Vec<Part> =
        (!folds.serves_all).then(|| Part::whole(table)).into_iter().collect();
    parts.extend(
        (0..folds.tried).map(|fold| Part::new(table, &copies_outside(table, fold, folds.count))),
    );
    let found = engine.map(parts, |part| Found::new(part, options))?;
    let rules = found[0].drafts.iter().zip(&found[0].roles);
    let rules =
        rules.map(|(draft, role)| Rule { body: draft.body.clone(), class: role.class }).collect();
    let mut searched = Searched {
        rules,
        roles: found[0].roles.clone(),
        penalties: Vec::new(),
        held_out: Vec::new(),
    };
    if folds.tried > 0 {
        let grid = lasso::default_penalties(engine, &found[0].problem(&folds.weights), GRID_RATIO)?;
        searched.penalties = grid.into_iter().step_by(GRID_STRIDE).collect();
        // The first penalty must leave no rule, on all the rows too.
        searched.penalties[0] *= 1.25;
        searched.held_out = validate(
            table,
            &found[found.len() - folds.tried..],
            &searched.penalties,
            &folds.weights,
        )?;
    }
    Ok(searched)
}

fn validate(
    table: &Table,
    folds: &[Found],
    penalties: &[f64],
    weights: &[f64],
) -> Result<Vec<(f64, Vec<Score>)>> {
    let whole = Part::whole(table);
    let weigh = |masses: &[u32]| -> f64 {
        masses
            .iter()
            .zip(&table.classes)
            .map(|(&mass, &class)| mass as f64 * weights[class as usize])
            .sum()
    };
    let held_out = folds.iter().map(|fold| {
        let masses: Vec<u32> =
            whole.masses.iter().zip(&fold.part.masses).map(|(all, kept)| all - kept).collect();
        (fold, classes_with_mass(table, &masses), masses)
    });
    let usable: Vec<_> = held_out
        .filter(|(fold, _, masses)| weigh(masses) > 0.0 && weigh(&fold.part.masses) > 0.0)
        .collect();
    let problems: Vec<_> = usable
        .iter()
        .map(|(fold, codes, masses)| {
            (fold.problem(weights), Labels { codes, classes: weights.len(), weights: Some(masses) })
        })
        .collect();
    let scores = lasso::cross_validate(table.engine, &problems, penalties, Some(PATIENCE))?;
    Ok(usable.iter().map(|(_, _, masses)| weigh(masses)).zip(scores).collect())
}
