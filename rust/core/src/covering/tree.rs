//! The 1R tree: OneR again inside each branch.
//!
//! A node bins every numeric column afresh, splits on the column that the criterion prefers (the
//! leftmost on ties), and is undone if all its leaves end up predicting one class. Neighbouring
//! intervals that are leaves of one class are joined.

use super::Grid;
use crate::Result;
use crate::binning::{Binning, Cell};
use crate::oner::{self, Criterion, Split, majority};
use crate::rules::{Condition, Node, Values};

/// Up to this many levels that a branch never saw join its largest child.
const MAX_ABSENT_LEVELS: usize = 32;

pub struct TreeOptions {
    pub criterion: Criterion,
    pub binning: Binning,
    pub max_depth: usize,
    pub min_mass_to_split: u32,
}

/// Nodes in depth-first order; the first is the root.
pub fn grow_tree(grid: &Grid, options: &TreeOptions) -> Result<Vec<Node>> {
    let mut nodes = Vec::new();
    grow_node(grid, options, &grid.every_row(), (None, 0), &mut nodes)?;
    Ok(nodes)
}

fn grow_node(
    grid: &Grid,
    options: &TreeOptions,
    rows: &[u64],
    (condition, depth): (Option<Condition>, usize),
    nodes: &mut Vec<Node>,
) -> Result<()> {
    let (counts, place) = (grid.class_counts(rows), nodes.len());
    let class = majority(&counts, grid.weights);
    let may_split = depth < options.max_depth
        && counts[class] < counts.iter().sum()
        && counts.iter().sum::<u32>() >= options.min_mass_to_split;
    nodes.push(Node { depth, condition, class });
    if may_split {
        for test in best_tests(grid, options, rows)? {
            grow_node(grid, options, &grid.passing(rows, &test), (Some(test), depth + 1), nodes)?;
            join_last_leaves(depth + 1, nodes);
        }
    }
    if nodes[place..].iter().all(|node| node.class == class) {
        nodes.truncate(place + 1);
    }
    Ok(())
}

/// Makes one leaf of the last two nodes if they are neighbouring intervals with one class.
fn join_last_leaves(depth: usize, nodes: &mut Vec<Node>) {
    if let [.., left, right] = &mut nodes[..]
        && (left.depth, right.depth, left.class) == (depth, depth, right.class)
        && let Some(Condition { values: Values::Interval { at_most: end, .. }, .. }) =
            &mut left.condition
        && let Some(Condition { values: Values::Interval { at_most, .. }, .. }) = right.condition
    {
        *end = at_most;
        nodes.pop();
    }
}

/// The tests of the best column's branches; none if no column divides the rows.
fn best_tests(grid: &Grid, options: &TreeOptions, rows: &[u64]) -> Result<Vec<Condition>> {
    let scoring = oner::Options {
        criterion: options.criterion,
        unit: grid.unit,
        weights: grid.weights,
        prefer_unused: false,
    };
    let (classes, mut splits, mut candidates) = (grid.weights.len(), Vec::new(), Vec::new());
    for (column, counts) in grid.histograms(rows, &grid.class_rows)?.into_iter().enumerate() {
        let shape = grid.columns[column];
        let starts = if shape.cuts.is_some() {
            bin_starts(grid, options, &counts[..shape.levels * classes])?
        } else {
            (0..shape.levels as u32).collect()
        };
        let bounds: Vec<u32> =
            starts.into_iter().chain([shape.levels as u32, shape.levels as u32 + 1]).collect();
        let sum = |&[start, end]: &[u32; 2], class: usize| {
            (start..end).map(|code| counts[code as usize * classes + class]).sum::<u32>()
        };
        let table: Vec<u32> = bounds
            .array_windows()
            .flat_map(|bin| (0..classes).map(move |class| sum(bin, class)))
            .collect();
        let split = Split::new(&table, 0, &scoring);
        if split.branches.len() > 1 {
            splits.push(split);
            candidates.push((column, bounds, table));
        }
    }
    let Some(&best) = oner::rank(&splits, false).first() else { return Ok(Vec::new()) };
    let ((column, bounds, table), branches) = (&candidates[best], &splits[best].branches);
    let missing_slot = bounds.len() - 2;
    let test = |slot: usize| {
        let values = if slot == missing_slot {
            Values::NONE
        } else {
            grid.columns[*column].values(bounds[slot], bounds[slot + 1] - 1)
        };
        Condition::new(*column, values, slot == missing_slot)
    };
    let mut tests: Vec<Condition> =
        branches.iter().map(|branch| test(branch.slots.start)).collect();
    let known: Vec<usize> = branches
        .iter()
        .map(|branch| branch.slots.start)
        .filter(|&slot| slot != missing_slot)
        .collect();
    if grid.columns[*column].cuts.is_none()
        && (1..=MAX_ABSENT_LEVELS).contains(&(missing_slot - known.len()))
    {
        let mass = |&slot: &usize| table[slot * classes..][..classes].iter().sum::<u32>();
        let largest = crate::column::first_max(known.iter().map(mass));
        let codes = (0..missing_slot)
            .filter(|slot| *slot == known[largest] || known.binary_search(slot).is_err());
        tests[largest].values = Values::Levels(codes.map(|code| code as u32).collect());
    }
    Ok(tests)
}

/// The first code of each bin of an ordered column, from its counts by code and class.
fn bin_starts(grid: &Grid, options: &TreeOptions, counts: &[u32]) -> Result<Vec<u32>> {
    let classes = grid.weights.len();
    let filled = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
    let cells = filled.map(|(cell, &count)| {
        Cell::of_value(
            (cell / classes) as f64,
            (cell % classes) as u16,
            count as f64 * grid.weights[cell % classes],
        )
    });
    let gaps = options.binning.gaps_among(grid.engine, cells.collect())?;
    let mut starts: Vec<u32> = gaps
        .into_iter()
        .map(|(below, above)| (below + above + 1.0) as u32 / 2)
        .chain([0])
        .collect();
    starts.sort_unstable();
    starts.dedup();
    Ok(starts)
}
