//! Apriori by count distribution (Agrawal and Shafer 1996, "Parallel mining of association
//! rules"), for rows that are not in memory. Each length takes one pass, and only counts travel.

use foldhash::HashSet;

use super::{Budget, Found, Thresholds, assemble};
use crate::Result;
use crate::engine::Engine;
use crate::rules::{Bodies, RuleSet};

/// Candidates counted in one pass, which bounds the memory of a worker.
const BATCH: usize = 2_000_000;

/// `count` gives the rows of each class that each candidate covers, over all the rows.
pub fn mine_by_passes(
    engine: &Engine,
    columns: &[u32],
    thresholds: &Thresholds,
    mut count: impl FnMut(Bodies) -> Result<Vec<u32>>,
) -> Result<RuleSet> {
    let (classes, budget, mut found) =
        (thresholds.min_rows.len(), Budget::default(), Found::default());
    let mut count_sets = |items: &[u32], length: usize| {
        let starts: Vec<i64> = (0..=items.len() as i64).step_by(length).collect();
        count(Bodies { starts: &starts, items })
    };
    let counts = count_sets(&(0..columns.len() as u32).collect::<Vec<_>>(), 1)?;
    let mut frequent = thresholds.rank_items(&counts);
    for &item in &frequent {
        found.add(&[item], &counts[item as usize * classes..][..classes], thresholds);
    }
    budget.spend(&mut found, thresholds)?;
    for length in 2..=thresholds.max_items {
        let shorter = std::mem::take(&mut frequent);
        let mut candidates = join(&shorter, length, columns).peekable();
        while candidates.peek().is_some() {
            engine.check()?;
            let batch: Vec<u32> = candidates.by_ref().take(BATCH).flatten().collect();
            for (items, counts) in
                batch.chunks(length).zip(count_sets(&batch, length)?.chunks(classes))
            {
                if thresholds.is_frequent(counts) {
                    found.add(items, counts, thresholds);
                    frequent.extend_from_slice(items);
                }
            }
            budget.spend(&mut found, thresholds)?;
        }
    }
    Ok(assemble(vec![found]))
}

/// The sets of `length` items whose every subset is among `shorter`, in order.
fn join<'a>(
    shorter: &'a [u32],
    length: usize,
    columns: &'a [u32],
) -> impl Iterator<Item = Vec<u32>> + 'a {
    let sets: Vec<&[u32]> = shorter.chunks(length - 1).collect();
    let known: HashSet<&[u32]> = sets.iter().copied().collect();
    (0..sets.len()).flat_map(move |index| {
        let (first, last) = (sets[index], length - 2);
        let siblings = sets[index + 1..].iter().take_while(|other| other[..last] == first[..last]);
        let joinable =
            siblings.filter(|other| columns[other[last] as usize] != columns[first[last] as usize]);
        let has_frequent_subsets = |set: &Vec<u32>| {
            (0..last).all(|gone| known.contains(&[&set[..gone], &set[gone + 1..]].concat()[..]))
        };
        joinable
            .map(|other| [first, &other[last..]].concat())
            .filter(has_frequent_subsets)
            .collect::<Vec<_>>()
    })
}
