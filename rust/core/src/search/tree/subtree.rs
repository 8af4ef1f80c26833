//! A tree while it grows, and its nodes once it is done.

use crate::rules::{Condition, Node, Values};

#[derive(Clone)]
pub(super) struct Split {
    /// Every row passes one of them.
    pub conditions: [Condition; 2],
    pub children: [Subtree; 2],
    pub charge: f64,
    /// How many splits were made before it.
    pub rank: usize,
}

#[derive(Clone)]
pub(super) struct Subtree {
    pub rows: Vec<u64>,
    pub counts: Vec<f64>,
    /// Smoothed towards those of the parent.
    pub shares: Vec<f64>,
    /// As a leaf.
    pub loss: f64,
    pub depth: usize,
    pub parent_column: Option<usize>,
    pub split: Option<Box<Split>>,
    /// A leaf's best split, once that was sought.
    pub offer: Option<Option<Box<Split>>>,
}

impl Split {
    pub fn size(&self) -> usize {
        self.conditions[0].size().max(self.conditions[1].size())
    }

    /// What it adds to a leaf with the given loss, beyond its charge.
    pub fn net(&self, loss: f64) -> f64 {
        loss - self.children[0].loss - self.children[1].loss - self.charge
    }
}

impl Subtree {
    /// The loss with the charges, and the size.
    pub fn totals(&self) -> (f64, usize) {
        let Some(split) = &self.split else { return (self.loss, 0) };
        let [left, right] = split.children.each_ref().map(Self::totals);
        (left.0 + right.0 + split.charge, left.1 + right.1 + split.size())
    }

    pub fn leaves(&mut self) -> Vec<&mut Self> {
        if self.split.is_none() {
            return vec![self];
        }
        self.split.iter_mut().flat_map(|split| &mut split.children).flat_map(Self::leaves).collect()
    }

    /// Cuts every subtree that adds at most `rate` for its size. Returns the least rate left,
    /// with the totals.
    pub fn cut(&mut self, rate: f64) -> (f64, f64, usize) {
        let Some(split) = &mut self.split else { return (f64::INFINITY, self.loss, 0) };
        let [left, right] = split.children.each_mut().map(|child| child.cut(rate));
        let (cost, size) = (left.1 + right.1 + split.charge, left.2 + right.2 + split.size());
        let own = (self.loss - cost) / size as f64;
        if own > rate {
            return (own.min(left.0).min(right.0), cost, size);
        }
        self.offer = Some(self.split.take());
        (f64::INFINITY, self.loss, 0)
    }
}

/// A node, and how many splits were made before the one that made it.
pub struct RankedNode {
    pub node: Node,
    pub rank: usize,
}

/// Lists the nodes below `tree`. Below a condition that no gap passes, none mentions gaps.
pub(super) fn list_nodes(tree: &Subtree, path: &mut Vec<Condition>, out: &mut Vec<RankedNode>) {
    let Some(split) = &tree.split else { return };
    let reads_second = |condition: &Condition| match condition.values {
        Values::Interval { above, .. } if condition.values.point().is_none() => {
            (above.is_finite(), 0)
        }
        Values::Levels(ref codes) => {
            (condition.negated, codes.first().copied().unwrap_or(u32::MAX))
        }
        _ => (condition.negated, 0),
    };
    let mut branches: Vec<_> = split.conditions.iter().zip(&split.children).collect();
    branches.sort_by_key(|(condition, _)| reads_second(condition));
    for (condition, child) in branches {
        let may_be_missing =
            path.iter().all(|earlier| earlier.column != condition.column || earlier.missing);
        path.push(Condition { missing: condition.missing && may_be_missing, ..condition.clone() });
        let node = Node { depth: path.len(), condition: path.last().cloned(), class: 0 };
        out.push(RankedNode { node, rank: split.rank });
        list_nodes(child, path, out);
        path.pop();
    }
}
