//! A list read off a tree, for so many classes that trying each rule at each place takes too long.
//!
//! Each leaf but the last makes a rule. It needs only the conditions at which its path takes the
//! first branch, as earlier rules have taken the rows of the first branches that it passes by.

use super::ListOptions;
use crate::Result;
use crate::rules::{Body, Condition, merged, size};
use crate::search::part::Part;
use crate::search::tree::{RankedNode, TreeOptions, tree_of};

fn bodies(nodes: &[RankedNode]) -> Vec<Body> {
    let (mut path, mut bodies) = (Vec::<Option<&Condition>>::new(), Vec::new());
    for (earlier, RankedNode { node, .. }) in nodes.iter().zip(&nodes[1..]) {
        let is_first_branch = node.depth > earlier.node.depth;
        if !is_first_branch {
            bodies.push(merged(path.iter().flatten().copied()));
        }
        path.truncate(node.depth - 1);
        path.push(node.condition.as_ref().filter(|_| is_first_branch));
    }
    bodies
}

/// Rules repeat the conditions of the tree, so that shrinks until they fit the bound.
pub(super) fn list_from_tree(part: &Part, options: &ListOptions) -> Result<Vec<Body>> {
    let mut tree = TreeOptions {
        max_size: options.max_size.min(options.max_rules),
        max_depth: usize::MAX,
        min_to_split: 0.0,
        min_in_leaf: options.min_share,
        is_nested: false,
    };
    loop {
        let bodies = bodies(&tree_of(part, tree, options.complexity)?.0);
        let total: usize = bodies.iter().map(|body| size(body)).sum();
        if total <= options.max_size {
            return Ok(bodies);
        }
        tree.max_size = tree.max_size.min(total) * options.max_size / total;
    }
}
