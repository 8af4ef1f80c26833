//! Class association rules (Liu, Hsu and Ma 1998, "Integrating classification and association
//! rule mining").
//!
//! A rule `items => class` is kept when enough rows have both the items and the class, and those
//! are a large enough share of the rows with the items. Rules come out shortest first, then in
//! the order of their items from the rarest, whichever search found them.

mod depth_first;
mod level_wise;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub use depth_first::mine;
pub use level_wise::mine_by_passes;

use crate::engine::ensure_memory;
use crate::rules::RuleSet;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Thresholds {
    /// The fewest rows with the items and the class, for each class. At least 1.
    pub min_rows: Vec<u32>,
    pub min_confidence: f64,
    pub max_items: usize,
    pub max_rules: usize,
}

impl Thresholds {
    /// A search may look at this many frequent sets for each rule that it may keep.
    const SETS_PER_RULE: usize = 10;

    #[inline(always)]
    fn is_frequent(&self, counts: &[u32]) -> bool {
        counts.iter().zip(&self.min_rows).any(|(count, least)| count >= least)
    }

    /// The frequent items, rarest first, from their rows of each class.
    fn rank_items(&self, counts: &[u32]) -> Vec<u32> {
        let of = |item: u32| &counts[item as usize * self.min_rows.len()..][..self.min_rows.len()];
        let items = 0..(counts.len() / self.min_rows.len()) as u32;
        let mut frequent: Vec<u32> = items.filter(|&item| self.is_frequent(of(item))).collect();
        frequent.sort_by_key(|&item| of(item).iter().sum::<u32>());
        frequent
    }
}

/// Counts rules and frequent sets across threads, and stops a search that outgrows its limits.
#[derive(Default)]
struct Budget {
    rules: AtomicUsize,
    sets: AtomicUsize,
}

impl Budget {
    fn spend(&self, found: &mut Found, thresholds: &Thresholds) -> Result<()> {
        let (rules, sets) = std::mem::take(&mut found.unreported);
        let max_sets =
            thresholds.max_rules.saturating_mul(Thresholds::SETS_PER_RULE).max(1_000_000);
        let earlier = self.rules.fetch_add(rules, Relaxed);
        if earlier + rules > thresholds.max_rules
            || self.sets.fetch_add(sets, Relaxed) + sets > max_sets
        {
            return Err(Error::OverBudget(format!(
                "mining passed its limit of max_rules={} rules (or {max_sets} frequent item sets); \
                 raise the support s or the confidence c, lower maxl, or raise max_rules",
                thresholds.max_rules
            )));
        }
        // Each time that the rules double, there must be room for them to double again.
        let has_doubled = (earlier + rules).leading_zeros() < earlier.leading_zeros();
        let record_bytes = 4 * (found.by_length.len() + 4);
        ensure_memory("mining", if has_doubled { 5 * record_bytes * (earlier + rules) } else { 0 })
    }
}

/// The rules that one task found, by length. A record is its items, class, covered and correct.
#[derive(Default)]
struct Found {
    by_length: Vec<Vec<u32>>,
    unreported: (usize, usize),
}

impl Found {
    /// Records the rules of one frequent set.
    #[inline(always)]
    fn add(&mut self, items: &[u32], counts: &[u32], thresholds: &Thresholds) {
        let covered: u32 = counts.iter().sum();
        self.unreported.1 += 1;
        for (class, (&correct, &least)) in counts.iter().zip(&thresholds.min_rows).enumerate() {
            if correct >= least && correct as f64 / covered as f64 >= thresholds.min_confidence {
                if self.by_length.len() <= items.len() {
                    self.by_length.resize(items.len() + 1, Vec::new());
                }
                let records = &mut self.by_length[items.len()];
                records.reserve(items.len() + 3);
                let start = records.len();
                records.extend(items.iter().copied().chain([class as u32, covered, correct]));
                sort_short(&mut records[start..start + items.len()]);
                self.unreported.0 += 1;
            }
        }
    }
}

/// An insertion sort without branches on the values, which are unpredictable here.
#[inline(always)]
fn sort_short(items: &mut [u32]) {
    for end in 1..items.len() {
        let mut carried = items[end];
        for item in &mut items[..end] {
            (*item, carried) = (carried.min(*item), carried.max(*item));
        }
        items[end] = carried;
    }
}

fn assemble(mut tasks: Vec<Found>) -> RuleSet {
    let lists = || tasks.iter().flat_map(|found| found.by_length.iter().enumerate());
    let rules = lists().map(|(length, records)| records.len() / (length + 3)).sum();
    let mut all = RuleSet::with_capacity(
        rules,
        lists().map(|(_, records)| records.len()).sum::<usize>() - 3 * rules,
    );
    for length in 1..tasks.iter().map(|found| found.by_length.len()).max().unwrap_or(0) {
        for records in
            tasks.iter_mut().filter_map(|found| found.by_length.get_mut(length)).map(std::mem::take)
        {
            for record in records.chunks_exact(length + 3) {
                all.push(
                    record[..length].iter().copied(),
                    record[length],
                    record[length + 1],
                    record[length + 2],
                );
            }
        }
    }
    all
}
