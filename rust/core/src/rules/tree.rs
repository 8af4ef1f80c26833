//! Trees, and their rules: one for each leaf, with the conditions on the way down to it.

use super::{Condition, Rule, narrow};

/// A tree is its nodes in depth-first order.
#[derive(Clone)]
pub struct Node {
    pub depth: usize,
    /// The condition that leads here from the parent; the root has none.
    pub condition: Option<Condition>,
    pub class: usize,
}

pub fn leaf_rules(nodes: &[Node]) -> Vec<Rule> {
    let (mut rules, mut path) = (Vec::new(), Vec::new());
    for (place, node) in nodes.iter().enumerate() {
        path.truncate(node.depth.saturating_sub(1));
        path.extend(&node.condition);
        if node.depth > 0 && nodes.get(place + 1).is_none_or(|next| next.depth <= node.depth) {
            let mut body = Vec::new();
            path.iter().for_each(|&condition| narrow(&mut body, condition.clone()));
            rules.push(Rule { body, class: node.class });
        }
    }
    rules
}
