//! The default OneR: each feature's bins or levels in a few groups of different risk.
//!
//! Neighbouring bins are joined, the most alike first, until every boundary pays its charge and
//! the rules fit the bound. Levels are parted by a tree on that column alone. The most accurate
//! feature wins; but among those that accuracy cannot tell from it, the most informative.

use super::coding::Kind;
use super::shares::loss;
use super::table::{Sample, SampleColumn};
use super::tree::{RankedNode, TreeOptions, learn_tree};
use crate::Result;
use crate::engine::Engine;
use crate::oner::{majority, weighted};
use crate::rules::size_of_set;

/// A boundary between bins pays this many nats, and this share of the feature's gain for a class.
const BOUNDARY_NATS: f64 = 3.0;
const BOUNDARY_SHARE: f64 = 0.002;
/// A feature pays this many nats beyond its choices.
const FEATURE_NATS: f64 = 1.5;
/// Accuracy cannot tell features apart within this many standard errors.
const STANDARD_ERRORS: f64 = 0.5;

/// One feature's masses by slot and class. The last slot holds missing values.
pub struct Slots<'a> {
    pub masses: &'a [u32],
    /// The same for the squares of the rows' weights, unless each row is so many observations.
    pub squares: Option<&'a [u32]>,
    /// Whether the slots are the bins of a number; and if not, whether the levels have an order.
    pub are_bins: bool,
    pub are_ordered: bool,
}

pub struct GroupOptions<'a> {
    pub max_size: usize,
    /// The rows that a unit of mass, and a unit of the squares, stand for.
    pub unit: f64,
    pub square_unit: f64,
    pub class_weights: &'a [f64],
}

pub struct Grouping {
    /// Each group's slots, in order. There are none if the feature tells nothing.
    pub groups: Vec<Vec<u32>>,
    /// The mass that the groups get right, and the same with class weights.
    pub correct: u32,
    weighted_correct: f64,
    /// The log-likelihood gained beyond the charges.
    net: f64,
}

/// Some slots, with their rows of each class and the same for squared weights.
#[derive(Clone)]
struct Group {
    slots: Vec<u32>,
    counts: Vec<f64>,
    squares: Vec<f64>,
}

impl Group {
    fn joined(&self, other: &Self) -> Self {
        let add = |left: &[f64], right: &[f64]| {
            left.iter().zip(right).map(|(left, right)| left + right).collect()
        };
        Self {
            slots: [&self.slots[..], &other.slots].concat(),
            counts: add(&self.counts, &other.counts),
            squares: add(&self.squares, &other.squares),
        }
    }

    /// How many times a gain overstates its evidence, as a few heavy rows may lie behind it.
    fn dispersion(&self, prior: &[f64]) -> f64 {
        let variance = |sums: &[f64]| {
            sums.iter().zip(prior).map(|(sum, share)| sum * (1.0 - share).powi(2)).sum::<f64>()
        };
        (variance(&self.squares) / variance(&self.counts).max(1e-12)).max(1.0)
    }
}

struct Feature<'a> {
    slots: &'a Slots<'a>,
    options: &'a GroupOptions<'a>,
    classes: usize,
    missing_slot: usize,
}

impl Feature<'_> {
    fn masses(&self, slot: usize) -> &[u32] {
        &self.slots.masses[slot * self.classes..][..self.classes]
    }

    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..=self.missing_slot).filter(|&slot| self.masses(slot).iter().any(|&mass| mass > 0))
    }

    fn group_of(&self, slot: usize) -> Group {
        let scaled = |table: &[u32], unit: f64| {
            table[slot * self.classes..][..self.classes]
                .iter()
                .map(|&mass| unit * mass as f64)
                .collect::<Vec<_>>()
        };
        let counts = scaled(self.slots.masses, self.options.unit);
        let squares = self
            .slots
            .squares
            .map_or_else(|| counts.clone(), |squares| scaled(squares, self.options.square_unit));
        Group { slots: vec![slot as u32], counts, squares }
    }

    fn join_bins(&self) -> (Vec<Vec<u32>>, f64) {
        let mut bins: Vec<Group> = self.filled().map(|slot| self.group_of(slot)).collect();
        let Some(whole) = bins.iter().cloned().reduce(|all, next| all.joined(&next)) else {
            return (Vec::new(), 0.0);
        };
        let total: f64 = whole.counts.iter().sum();
        let prior: Vec<f64> = whole.counts.iter().map(|count| count / total).collect();
        let loss_of = |group: &Group| loss(&group.counts, &prior);
        let worth = |left: &Group, right: &Group, charge: f64| {
            loss_of(&left.joined(right))
                - loss_of(left)
                - loss_of(right)
                - charge * left.dispersion(&prior).max(right.dispersion(&prior))
        };
        let gaps = bins.pop_if(|last| last.slots[0] as usize == self.missing_slot);
        let charge = BOUNDARY_NATS
            + BOUNDARY_SHARE
                * (loss_of(&whole) - bins.iter().chain(&gaps).map(loss_of).sum::<f64>())
                / self.classes as f64;
        let mut worths: Vec<f64> =
            bins.array_windows().map(|[lower, upper]| worth(lower, upper, charge)).collect();
        // An inner bin has two bounds; the first branch is free.
        let size = |bins: usize| (2 * bins).saturating_sub(3) + gaps.is_some() as usize;
        while let Some(weakest) =
            (0..worths.len()).min_by(|&left, &right| worths[left].total_cmp(&worths[right]))
        {
            if worths[weakest] > 0.0 && size(bins.len()) <= self.options.max_size {
                break;
            }
            let next = bins.remove(weakest + 1);
            bins[weakest] = bins[weakest].joined(&next);
            worths.remove(weakest);
            for place in weakest.saturating_sub(1)..worths.len().min(weakest + 1) {
                worths[place] = worth(&bins[place], &bins[place + 1], charge);
            }
        }
        let dispersion =
            |pair: &[Group]| pair[0].dispersion(&prior).max(pair[1].dispersion(&prior));
        let charges = bins.windows(2).map(|pair| charge * dispersion(pair)).sum::<f64>()
            + gaps.as_ref().map_or(0.0, |gaps| gaps.dispersion(&prior));
        bins.extend(gaps);
        let net = loss_of(&whole) - bins.iter().map(loss_of).sum::<f64>() - charges;
        (bins.into_iter().map(|group| group.slots).collect(), net)
    }

    fn part_levels(&self, engine: &Engine) -> Result<(Vec<Vec<u32>>, f64)> {
        let (mut values, mut classes, mut masses, mut copies) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for slot in self.filled() {
            let group = self.group_of(slot);
            for (class, (&count, &squares)) in group
                .counts
                .iter()
                .zip(&group.squares)
                .enumerate()
                .filter(|(_, (count, _))| **count > 0.0)
            {
                values.push(if slot == self.missing_slot { f64::NAN } else { slot as f64 });
                classes.push(class as u16);
                masses.push(count);
                copies.push((count * count / squares.max(1e-300)).round().max(1.0) as u32);
            }
        }
        let kind = Kind::Levels { count: self.missing_slot, is_ordered: self.slots.are_ordered };
        let columns = vec![SampleColumn { values: &values, kind, trend: 0 }];
        let sample = Sample {
            columns,
            classes: &classes,
            class_count: self.classes,
            masses: &masses,
            copies: &copies,
            seed: 0,
        };
        let options = TreeOptions {
            max_size: self.options.max_size,
            max_depth: usize::MAX,
            min_to_split: 0.0,
            min_in_leaf: 0.0,
            is_nested: true,
        };
        let (nodes, net) = learn_tree(engine, &sample, options)?;
        // An ordered level with no rows goes where the tree sends it.
        let mut placed: Vec<u32> = self.filled().map(|slot| slot as u32).collect();
        placed.extend((0..self.missing_slot as u32).filter(|_| self.slots.are_ordered));
        placed.sort_unstable();
        placed.dedup();
        let fits = |&splits: &usize| {
            self.size(&self.leaves(&nodes, &placed, splits)) <= self.options.max_size
        };
        let counts: Vec<usize> = (1..=nodes.len() / 2).collect();
        let splits = if fits(&counts.len()) { counts.len() } else { counts.partition_point(fits) };
        Ok((self.leaves(&nodes, &placed, splits), net))
    }

    /// The `placed` slots in each leaf of the tree of the first so many splits.
    fn leaves(&self, nodes: &[RankedNode], placed: &[u32], splits: usize) -> Vec<Vec<u32>> {
        let kept: Vec<_> = nodes
            .iter()
            .filter(|own| own.node.depth > 0 && own.rank < splits)
            .map(|own| &own.node)
            .collect();
        let (mut path, mut leaves) = (vec![placed.to_vec()], Vec::new());
        for (place, node) in kept.iter().enumerate() {
            path.truncate(node.depth);
            let passes = |&slot: &u32| {
                node.condition.as_ref().is_some_and(|own| {
                    if slot as usize == self.missing_slot {
                        own.missing
                    } else {
                        own.passes(slot as f64)
                    }
                })
            };
            path.push(path[node.depth - 1].iter().copied().filter(passes).collect());
            if kept.get(place + 1).is_none_or(|next| next.depth <= node.depth) {
                leaves.push(path[node.depth].clone());
            }
        }
        leaves.sort_unstable();
        leaves
    }

    /// No run of ordered levels costs more than the set of them.
    fn size(&self, groups: &[Vec<u32>]) -> usize {
        let size = |slots: &Vec<u32>| {
            let levels =
                &slots[..slots.partition_point(|&slot| (slot as usize) < self.missing_slot)];
            match levels {
                [first, .., last]
                    if self.slots.are_ordered && (last - first) as usize == levels.len() - 1 =>
                {
                    1 + (*first > 0 && *last as usize + 1 < self.missing_slot) as usize
                }
                _ => size_of_set(levels.len()),
            }
        };
        groups.iter().skip(1).map(size).sum()
    }

    /// `rivals` is the number of features that compete.
    fn group(&self, engine: &Engine, rivals: usize) -> Result<Grouping> {
        let (groups, net) =
            if self.slots.are_bins { self.join_bins() } else { self.part_levels(engine)? };
        let net = net - libm::log(rivals as f64) - FEATURE_NATS;
        let groups = if net > 0.0 && groups.len() > 1 { groups } else { Vec::new() };
        let (everything, mut right) =
            ([self.filled().map(|slot| slot as u32).collect()], vec![0; self.classes]);
        for slots in if groups.is_empty() { &everything[..] } else { &groups } {
            let mut masses = vec![0; self.classes];
            slots.iter().for_each(|&slot| {
                masses
                    .iter_mut()
                    .zip(self.masses(slot as usize))
                    .for_each(|(sum, mass)| *sum += mass)
            });
            let class = majority(&masses, self.options.class_weights);
            right[class] += masses[class];
        }
        let weighted_correct =
            self.options.unit * weighted(&right, self.options.class_weights).sum::<f64>();
        Ok(Grouping {
            net: if groups.is_empty() { 0.0 } else { net },
            groups,
            correct: right.iter().sum(),
            weighted_correct,
        })
    }
}

/// Each feature's groups, and the features from best to worst.
pub fn group_slots(
    engine: &Engine,
    features: &[Slots],
    options: &GroupOptions,
) -> Result<(Vec<Grouping>, Vec<usize>)> {
    let classes = options.class_weights.len();
    let groupings = engine.map(features, |slots| {
        Feature { slots, options, classes, missing_slot: slots.masses.len() / classes - 1 }
            .group(engine, features.len())
    })?;
    let rows = options.unit * features[0].masses.iter().sum::<u32>() as f64;
    let most = groupings.iter().map(|own| own.weighted_correct).fold(0.0, f64::max);
    let enough = most - STANDARD_ERRORS * (most * (1.0 - most / rows).max(0.0)).sqrt();
    let mut order: Vec<usize> = (0..features.len()).collect();
    let merit =
        |feature: usize| (groupings[feature].weighted_correct.min(enough), groupings[feature].net);
    order.sort_by(|&left, &right| {
        merit(right).0.total_cmp(&merit(left).0).then(merit(right).1.total_cmp(&merit(left).1))
    });
    Ok((groupings, order))
}
