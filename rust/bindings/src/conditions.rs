//! Conditions, rules and trees as they cross the boundary.

use numpy::IntoPyArray;
use plainfit_core::rules::{self, Rule, RuleSet, Values};
use pyo3::prelude::*;

use crate::arguments::Array;

/// An interval if it has bounds, and else a set of levels.
#[derive(FromPyObject, IntoPyObject)]
pub struct Condition {
    feature: usize,
    above: Option<f64>,
    at_most: Option<f64>,
    levels: Vec<u32>,
    negated: bool,
    missing: bool,
}

impl From<Condition> for rules::Condition {
    fn from(Condition { feature, above, at_most, levels, negated, missing }: Condition) -> Self {
        let interval =
            above.zip(at_most).map(|(above, at_most)| Values::Interval { above, at_most });
        Self {
            column: feature,
            values: interval.unwrap_or(Values::Levels(levels)),
            negated,
            missing,
        }
    }
}

impl From<rules::Condition> for Condition {
    fn from(rules::Condition { column, values, negated, missing }: rules::Condition) -> Self {
        let (above, at_most, levels) = match values {
            Values::Interval { above, at_most } => (Some(above), Some(at_most), Vec::new()),
            Values::Levels(levels) => (None, None, levels),
        };
        Self { feature: column, above, at_most, levels, negated, missing }
    }
}

pub fn converted<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}

#[derive(FromPyObject, IntoPyObject)]
pub struct Node {
    depth: usize,
    condition: Option<Condition>,
    class_code: usize,
}

impl From<Node> for rules::Node {
    fn from(Node { depth, condition, class_code }: Node) -> Self {
        Self { depth, condition: condition.map(Into::into), class: class_code }
    }
}

impl From<rules::Node> for Node {
    fn from(rules::Node { depth, condition, class }: rules::Node) -> Self {
        Self { depth, condition: condition.map(Into::into), class_code: class }
    }
}

#[derive(IntoPyObject)]
pub struct RuleArrays<'py> {
    starts: Array<'py, i64>,
    items: Array<'py, u32>,
    class_codes: Array<'py, u32>,
    covered_mass: Array<'py, u32>,
    correct_mass: Array<'py, u32>,
}

impl<'py> RuleArrays<'py> {
    pub fn new(
        py: Python<'py>,
        RuleSet { starts, items, classes, covered, correct }: RuleSet,
    ) -> Self {
        Self {
            starts: starts.into_pyarray(py),
            items: items.into_pyarray(py),
            class_codes: classes.into_pyarray(py),
            covered_mass: covered.into_pyarray(py),
            correct_mass: correct.into_pyarray(py),
        }
    }
}

/// Rules with their distinct conditions.
#[derive(IntoPyObject)]
pub struct Learnt<'py> {
    conditions: Vec<Condition>,
    arrays: RuleArrays<'py>,
}

impl<'py> Learnt<'py> {
    pub fn new(py: Python<'py>, learnt: &[Rule]) -> Self {
        let (conditions, set) = rules::flatten(learnt);
        Self { conditions: converted(conditions), arrays: RuleArrays::new(py, set) }
    }
}

#[pyfunction]
pub fn condition_sizes(conditions: Vec<Condition>) -> Vec<usize> {
    converted(conditions).iter().map(rules::Condition::size).collect()
}

#[pyfunction]
pub fn single_precision_twin(value: f64) -> Option<f64> {
    rules::single_precision_twin(value)
}
