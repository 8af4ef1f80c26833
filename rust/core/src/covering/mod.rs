//! Covering rules and trees, learnt on a [`Grid`] of level and bin codes.

mod grid;
mod grow;
mod leaves;
mod list;
mod prism;
mod prune;
mod recount;
mod test;
mod tree;

use foldhash::HashMap;

pub use grid::{Grid, GridColumn};
pub use grow::{Options, TraceStep};
pub use leaves::{Node, leaf_rules};
pub use list::learn_list;
pub use prism::prism;
pub use prune::Pruning;
pub use test::{Test, Values};
pub use tree::{TreeOptions, grow_tree};

use crate::rules::RuleSet;

/// Tests that must all pass, and the class that they predict.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub tests: Vec<Test>,
    pub class: usize,
}

/// The distinct tests, and the rules over them. Tests of one column merge into one condition.
/// The rules' counts are left at zero for the evaluator to fill.
pub fn compact(rules: &[Rule]) -> (Vec<Test>, RuleSet) {
    let (mut tests, mut numbers, mut set) = (Vec::new(), HashMap::default(), RuleSet::default());
    for rule in rules {
        let number = |test: Test| {
            *numbers.entry(test).or_insert_with_key(|test| {
                tests.push(test.clone());
                tests.len() as u32 - 1
            })
        };
        set.push(test::merge(&rule.tests).into_iter().map(number), rule.class as u32, 0, 0);
    }
    (tests, set)
}
