//! Trees into rules: one for each leaf, with the tests on the way down to it.

use foldhash::HashSet;

use super::{Grid, Pruning, Rule, Test, test};
use crate::Result;

/// A tree is its nodes in depth-first order.
#[derive(Clone)]
pub struct Node {
    pub depth: usize,
    /// The test that leads here from the parent; the root has none.
    pub test: Option<Test>,
    pub class: usize,
    pub counts: Vec<u64>,
}

/// With `pruning`, each rule is then simplified on the grid's rows, and repeats are dropped.
pub fn leaf_rules(nodes: &[Node], pruning: Option<(Pruning, &Grid)>) -> Result<Vec<Rule>> {
    let (mut rules, mut path) = (Vec::new(), Vec::new());
    for (place, node) in nodes.iter().enumerate() {
        path.truncate(node.depth.saturating_sub(1));
        path.extend(&node.test);
        if node.depth > 0 && nodes.get(place + 1).is_none_or(|next| next.depth <= node.depth) {
            let mut tests = Vec::new();
            path.iter().for_each(|&test| test::add(&mut tests, test.clone()));
            rules.push(Rule { tests, class: node.class });
        }
    }
    let Some((pruning, grid)) = pruning else { return Ok(rules) };
    let (rows, targets): (_, Vec<_>) =
        (grid.every_row(), (0..grid.weights.len()).map(|class| grid.target(class)).collect());
    let mut rules = grid.engine.map(rules, |mut rule| {
        pruning.apply(grid, &targets[rule.class], &rows, &mut rule.tests);
        Ok(rule)
    })?;
    let mut seen = HashSet::default();
    rules.retain(|rule| {
        let mut tests = test::merge(&rule.tests);
        tests.sort_by_key(|test| test.column);
        !tests.is_empty() && seen.insert(Rule { tests, class: rule.class })
    });
    Ok(rules)
}
