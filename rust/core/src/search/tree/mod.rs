//! A tree of two-way splits, grown best first on the log-likelihood less the charges.
//!
//! It grows past its bound, and on weak evidence too, since a later split may justify an earlier
//! one; the subtrees that add least for their size are then cut (Breiman and others 1984). Each
//! split is also chosen again with the subtrees below it held still (Carreira-Perpinan and
//! Tavallali 2018, "Alternating optimization of decision trees").

mod subtree;

pub use subtree::RankedNode;

use super::charge::{PRICE_SHARE, Tariff, Terms};
use super::histogram::{Histogram, RowValues, pack};
use super::merit::{Benefit, Entropy, Merit};
use super::part::Part;
use super::scan::{Pick, Scope, best_conditions};
use super::shares::{loss, smoothed};
use super::sharpen::sharpen;
use super::table::{Sample, Table};
use crate::engine::Engine;
use crate::rules::{Condition, Node};
use crate::{Result, bits};
use subtree::{Split, Subtree, list_nodes};

/// See [`Terms`].
const PROVEN_SHARE: f64 = 0.8;
/// The best splits by their bins, of which the best with an exact threshold is taken.
const FINALISTS: usize = 2;
/// A round grows to twice the bound, on splits that gain a share of their charge. It must lower
/// the loss by a share to be repeated.
const ROUNDS: usize = 3;
const WEAK_EVIDENCE: f64 = 0.3;
const USEFUL_PROGRESS: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct TreeOptions {
    pub max_size: usize,
    /// Splits in a row on one column count as one, as they do in OneR.
    pub max_depth: usize,
    /// The least shares of the rows in a node that is split, and in a leaf.
    pub min_to_split: f64,
    pub min_in_leaf: f64,
    /// Whether splits stay as they were first chosen, so that the first few make a good tree too.
    pub is_nested: bool,
}

struct Learner<'a> {
    part: &'a Part<'a>,
    options: TreeOptions,
    tariff: Tariff,
    total: f64,
}

impl Learner<'_> {
    fn leaf(
        &self,
        rows: Vec<u64>,
        wider_shares: &[f64],
        (depth, parent_column): (usize, Option<usize>),
    ) -> Subtree {
        let counts = self.part.counts(&rows);
        let (shares, loss) = (smoothed(&counts, wider_shares), loss(&counts, wider_shares));
        Subtree { rows, counts, shares, loss, depth, parent_column, split: None, offer: None }
    }

    fn split(&self, node: &Subtree, conditions: [Condition; 2]) -> Split {
        let (table, column) = (self.part.table, conditions[0].column);
        let passing = table.passing(&conditions[0]);
        let place = (node.depth + (node.parent_column != Some(column)) as usize, Some(column));
        let sides = [bits::common(&node.rows, &passing), bits::without(&node.rows, &passing)];
        let charge =
            conditions.iter().map(|own| self.tariff.of_condition(table, own)).fold(0.0, f64::max);
        let charge = charge * table.dispersion(&passing, &node.rows);
        Split {
            children: sides.map(|rows| self.leaf(rows, &node.shares, place)),
            conditions,
            charge,
            rank: 0,
        }
    }

    /// The best few pairs of conditions for a node's rows. `only` names the one column allowed.
    fn candidates(
        &self,
        node: &Subtree,
        (values, merit): (&RowValues, &impl Merit),
        sign: i8,
        only: Option<usize>,
    ) -> Vec<[Condition; 2]> {
        let table = self.part.table;
        let others: Vec<bool> = only
            .iter()
            .flat_map(|&only| (0..table.columns.len()).map(move |column| column != only))
            .collect();
        let muted = if only.is_some() { &others[..] } else { &self.tariff.muted };
        let scope = Scope {
            sign,
            intervals: false,
            muted,
            room: self.options.max_size,
            ..Scope::new(table, &self.tariff)
        };
        let picks =
            best_conditions(scope, merit, &Histogram::new(table, values, &node.rows), FINALISTS);
        let complete = |Pick { mut condition, opposite, .. }| {
            let mut opposite: Condition = opposite?;
            if sharpen(table, (values, merit), &node.rows, &mut condition) {
                opposite.values = table.opposite(&condition, true)?.values;
            }
            // Gaps that this node never saw go with most of its rows.
            if table.columns[condition.column].has_gaps && !condition.missing && !opposite.missing {
                condition.missing = 2.0 * self.part.mass(&table.passing(&condition), &node.rows)
                    >= node.counts.iter().sum();
                opposite.missing = !condition.missing;
            }
            Some([condition, opposite])
        };
        picks.into_iter().filter_map(complete).collect()
    }

    fn has_room_in_leaves(&self, split: &Split) -> bool {
        let fewest = (self.options.min_in_leaf * self.total - 1e-9).max(1e-9);
        split.children.iter().all(|child| child.counts.iter().sum::<f64>() >= fewest)
    }

    fn best_split(&self, leaf: &Subtree) -> Option<Box<Split>> {
        let is_mixed = leaf.counts.iter().filter(|&&count| count > 0.0).count() > 1;
        if !is_mixed
            || leaf.counts.iter().sum::<f64>() < self.options.min_to_split * self.total - 1e-9
        {
            return None;
        }
        let only = leaf.parent_column.filter(|_| leaf.depth >= self.options.max_depth);
        let values = RowValues::of_present_classes(self.part, &leaf.counts);
        let splits = self
            .candidates(leaf, (&values, &Entropy), 0, only)
            .into_iter()
            .map(|conditions| self.split(leaf, conditions));
        let value = |split: &Split| split.net(leaf.loss) - self.tariff.price * split.size() as f64;
        let splits = splits.filter(|split| self.has_room_in_leaves(split));
        splits
            .reduce(|best, next| if value(&next) > value(&best) + 1e-9 { next } else { best })
            .map(Box::new)
    }

    /// Splits leaves up to a `limit` on the size, while they gain a `share` of their charge.
    fn grow(&self, root: &mut Subtree, limit: usize, share: f64) -> Result<()> {
        let table = self.part.table;
        for rank in 0.. {
            let room = limit.saturating_sub(root.totals().1);
            if room == 0 {
                break;
            }
            let mut leaves = root.leaves();
            table.engine.map_if(
                table.is_large(),
                leaves.iter_mut().filter(|leaf| leaf.offer.is_none()),
                |leaf| {
                    leaf.offer = Some(self.best_split(leaf));
                    Ok(())
                },
            )?;
            let rate = |leaf: &Subtree| {
                let split = leaf.offer.as_ref()?.as_ref()?;
                let is_enough = split.net(leaf.loss) > (share - 1.0) * split.charge;
                (is_enough && split.size() <= room)
                    .then(|| split.net(leaf.loss) / split.size() as f64)
            };
            let rated = leaves.into_iter().filter_map(|leaf| Some((rate(leaf)?, leaf)));
            let Some((_, leaf)) =
                rated.reduce(|best, next| if next.0 > best.0 { next } else { best })
            else {
                break;
            };
            leaf.split = leaf.offer.take().flatten();
            // A subtree that was cut comes back one split at a time.
            if let Some(split) = &mut leaf.split {
                split.rank = rank;
                split
                    .children
                    .iter_mut()
                    .filter(|child| child.split.is_some())
                    .for_each(|child| child.offer = Some(child.split.take()));
            }
            table.engine.advance(1);
        }
        Ok(())
    }

    /// Cuts the subtrees that do not pay, and then the weakest until the rest fit. Returns the
    /// rate of the last that went.
    fn cut_back(&self, root: &mut Subtree) -> f64 {
        let (mut rate, (mut weakest, _, mut size)) = (0.0, root.cut(0.0));
        while size > self.options.max_size {
            rate = weakest;
            (weakest, _, size) = root.cut(rate);
        }
        rate
    }

    /// Adds to `values` each row's log-likelihood under a subtree, times a `sign`.
    fn add_likelihoods(&self, node: &Subtree, rows: &[u64], sign: f32, values: &mut [f32]) {
        let table = self.part.table;
        let Some(split) = &node.split else {
            let of_class: Vec<f32> =
                node.shares.iter().map(|&share| sign * libm::log(share.max(1e-7)) as f32).collect();
            return bits::for_each(rows, |row| {
                values[row] += of_class[table.classes[row] as usize]
            });
        };
        let passing = table.passing(&split.conditions[0]);
        self.add_likelihoods(&split.children[0], &bits::common(rows, &passing), sign, values);
        self.add_likelihoods(&split.children[1], &bits::without(rows, &passing), sign, values);
    }

    /// `old` with other conditions at its top, and its rows sent down again.
    fn rerouted(&self, node: &Subtree, conditions: [Condition; 2], old: &Split) -> Box<Split> {
        let mut split = self.split(node, conditions);
        for (child, old) in split.children.iter_mut().zip(&old.children) {
            child.split =
                old.split.as_ref().map(|old| self.rerouted(child, old.conditions.clone(), old));
        }
        Box::new(split)
    }

    /// Chooses each split again, from the top, for the subtrees that it has.
    fn revise(&self, node: &mut Subtree) -> Result<()> {
        const MOST: f32 = 32.0;
        let (table, Some(old)) = (self.part.table, &node.split) else { return Ok(()) };
        table.engine.check()?;
        if old.children.iter().any(|child| child.split.is_some()) {
            let (mut benefits, mut packed) = (vec![0.0; table.rows()], vec![0; table.rows()]);
            self.add_likelihoods(&old.children[0], &node.rows, 1.0 / MOST, &mut benefits);
            self.add_likelihoods(&old.children[1], &node.rows, -1.0 / MOST, &mut benefits);
            bits::for_each(&node.rows, |row| {
                let mass = self.part.masses[row];
                packed[row] =
                    pack((mass as f32 * benefits[row]) as i32, mass.div_ceil(MOST as u32) as i32);
            });
            let values = RowValues::of_pairs(self.part, packed, MOST as f64 * self.part.unit);
            let only = (self.options.max_depth < usize::MAX).then_some(old.conditions[0].column);
            let value = |tree: &Subtree| {
                let (cost, size) = tree.totals();
                cost + self.tariff.price * size as f64
            };
            let best = self.candidates(node, (&values, &Benefit), 1, only).into_iter().next();
            if let Some(conditions) = best.filter(|conditions| *conditions != old.conditions) {
                let revised = Subtree {
                    split: Some(self.rerouted(node, conditions, old)),
                    offer: None,
                    ..node.clone()
                };
                if value(&revised) < value(node) - 0.1 {
                    *node = revised;
                }
            }
        }
        let children = node.split.iter_mut().flat_map(|split| &mut split.children);
        table.engine.map_if(table.is_large(), children, |child| self.revise(child)).map(drop)
    }

    fn run(&mut self) -> Result<Subtree> {
        let bound = self.options.max_size;
        let mut root = self.leaf(self.part.rows.clone(), &self.part.prior, (0, None));
        let mut best = root.clone();
        for round in 0..if self.options.is_nested { 0 } else { ROUNDS } {
            self.grow(&mut root, bound.saturating_mul(2).saturating_add(1), WEAK_EVIDENCE)?;
            if round > 0 {
                self.revise(&mut root)?;
            }
            self.tariff.price = PRICE_SHARE * self.cut_back(&mut root);
            self.revise(&mut root)?;
            self.cut_back(&mut root);
            self.grow(&mut root, bound, 1.0)?;
            let progress = best.totals().0 - root.totals().0;
            if progress > 0.0 {
                best = root.clone();
            }
            if progress < USEFUL_PROGRESS * best.totals().0 + 0.5 {
                break;
            }
        }
        if self.options.is_nested {
            self.grow(&mut best, bound, 1.0)?;
        }
        Ok(best)
    }
}

/// The nodes in depth-first order, and what the tree gains beyond its charges. Classes are left
/// for all the rows to decide.
pub fn learn_tree(
    engine: &Engine,
    sample: &Sample,
    options: TreeOptions,
) -> Result<(Vec<RankedNode>, f64)> {
    tree_of(&Part::whole(&Table::new(engine, sample)?), options, 1.0)
}

/// `complexity` scales the charges.
pub(super) fn tree_of(
    part: &Part,
    options: TreeOptions,
    complexity: f64,
) -> Result<(Vec<RankedNode>, f64)> {
    let tariff =
        Tariff::new(part, Terms { picks_class: false, proven_share: PROVEN_SHARE, complexity });
    let root = Learner { part, options, tariff, total: part.mass(&part.rows, &part.rows) }.run()?;
    let mut nodes =
        vec![RankedNode { node: Node { depth: 0, condition: None, class: 0 }, rank: 0 }];
    list_nodes(&root, &mut Vec::new(), &mut nodes);
    Ok((nodes, root.loss - root.totals().0))
}
