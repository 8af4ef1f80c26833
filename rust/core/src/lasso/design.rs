//! The rule matrix of a fit: one bit for each distinct row and distinct rule.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;

use super::panels::{SubsetSums, sum_few};
use super::{Problem, Role};
use crate::bits::{self, Bitsets};
use crate::engine::{Engine, ensure_memory, spans};
use crate::{Error, Result};

const MAX_BITS: usize = 1 << 36;
/// Up to so many columns are summed one by one, without tables.
const FEW_COLUMNS: usize = 20;

pub(super) struct Design {
    /// Distinct rows, in an order that does not depend on the table's.
    pub rows: usize,
    pub training_rows: f64,
    /// For each 64 rows, one word for each column.
    panels: Vec<Vec<u64>>,
    /// The rule that stands for each column, and its standard deviation times its burden.
    pub rules: Vec<u32>,
    pub spreads: Vec<f64>,
    pub roles: Option<Vec<Role>>,
    pub classes: usize,
    /// The classes that have any weight.
    pub present: Vec<usize>,
    /// Each row's share of the total weight: in all, and for each present class.
    pub shares: Vec<f64>,
    pub class_shares: Vec<Vec<f64>>,
}

impl Design {
    pub fn new(engine: &Engine, problem: &Problem) -> Result<Self> {
        let (labels, weights) = (problem.labels, problem.weights);
        let takes_part = |&row: &u32| {
            weights.get(labels.codes[row as usize] as usize).is_some_and(|&weight| weight > 0.0)
        };
        let mut order: Vec<u32> = (0..labels.rows() as u32).filter(takes_part).collect();
        let (items, groups) = merge_rows(engine, problem, &mut order)?;
        ensure_memory("the lasso", 12 * groups.len() * labels.classes)?;
        let (rows, mut counts) = (groups.len(), vec![Vec::new(); labels.classes]);
        for (group, members) in groups.iter().enumerate() {
            for &row in *members {
                let counts = &mut counts[labels.codes[row as usize] as usize];
                counts.resize(rows, 0u32);
                counts[group] += labels.weight(row as usize);
            }
        }
        let present: Vec<usize> =
            (0..labels.classes).filter(|&class| !counts[class].is_empty()).collect();
        let total: f64 = present
            .iter()
            .map(|&class| weights[class] * counts[class].iter().sum::<u32>() as f64)
            .sum();
        let shares_of = |&class: &usize| {
            counts[class].iter().map(|&count| count as f64 * weights[class] / total).collect()
        };
        let class_shares: Vec<Vec<f64>> = present.iter().map(shares_of).collect();
        let shares =
            (0..rows).map(|row| class_shares.iter().map(|shares| shares[row]).sum()).collect();
        let items = Bitsets { words: &items, width: rows.div_ceil(64) };
        let rules = if present.len() > 1 {
            distinct_rules(engine, problem, items, rows)?
        } else {
            Vec::new()
        };
        let panels = fill_panels(engine, problem, items, &rules)?;
        let mut design = Self {
            rows,
            training_rows: problem.unit * counts.iter().flatten().sum::<u32>() as f64,
            roles: problem
                .roles
                .map(|roles| rules.iter().map(|&rule| roles[rule as usize]).collect()),
            panels,
            rules,
            spreads: Vec::new(),
            classes: labels.classes,
            present,
            shares,
            class_shares,
        };
        let every_column: Vec<u32> = (0..design.rules.len() as u32).collect();
        design.spreads = design
            .sums(engine, &design.shares, &every_column)?
            .iter()
            .map(|share| (share * (1.0 - share)).max(1e-300).sqrt())
            .collect();
        design
            .spreads
            .iter_mut()
            .zip(design.roles.iter().flatten())
            .for_each(|(spread, role)| *spread *= role.burden);
        Ok(design)
    }

    pub fn cover(&self, column: usize) -> Vec<u64> {
        self.panels.iter().map(|panel| panel[column]).collect()
    }

    /// For each listed column, the sum of `values` over its rows.
    pub fn sums(&self, engine: &Engine, values: &[f64], columns: &[u32]) -> Result<Vec<f64>> {
        // Picking a word out costs about as much as summing it.
        if (self.rules.len() / 2 + 1..self.rules.len()).contains(&columns.len()) {
            let all =
                self.sums(engine, values, &(0..self.rules.len() as u32).collect::<Vec<_>>())?;
            return Ok(columns.iter().map(|&column| all[column as usize]).collect());
        }
        let is_every = columns.iter().copied().eq(0..self.rules.len() as u32);
        // The split depends on the sizes alone, so that sums keep their order on any machine.
        let step = (40_000 / (columns.len() + 100)).max(self.panels.len().div_ceil(64)).max(1);
        let parts = engine.map(
            self.panels.chunks(step).zip(values.chunks(64 * step)).filter(|_| !columns.is_empty()),
            |(panels, values)| {
                if columns.len() <= FEW_COLUMNS {
                    return Ok(vectorised!(simd => sum_few(simd, (panels, columns), values)));
                }
                let (mut tables, mut sums) = (SubsetSums::new(), vec![0.0; columns.len()]);
                let mut words = vec![0; columns.len()];
                for (panel, values) in panels.iter().zip(values.chunks(64)) {
                    engine.check()?;
                    if !is_every {
                        words
                            .iter_mut()
                            .zip(columns)
                            .for_each(|(word, &at)| *word = panel[at as usize]);
                    }
                    tables.add_products(values, if is_every { panel } else { &words }, &mut sums);
                }
                Ok(sums)
            },
        )?;
        let total = parts.into_iter().reduce(|mut sums, more| {
            sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            sums
        });
        Ok(total.unwrap_or_default())
    }
}

/// Sorts `order` by the items that the rules use, and groups equal rows. Returns the items'
/// bitsets over the groups, and the groups.
fn merge_rows<'a>(
    engine: &Engine,
    problem: &Problem,
    order: &'a mut [u32],
) -> Result<(Vec<u64>, Vec<&'a [u32]>)> {
    let mut is_used = vec![false; problem.items.sets()];
    problem.rules.items.iter().for_each(|&item| is_used[item as usize] = true);
    let used: Vec<usize> = (0..is_used.len()).filter(|&item| is_used[item]).collect();
    let width = used.len().div_ceil(64).max(1);
    const BYTES_TO_SORT_A_ROW: usize = 48;
    ensure_memory("the lasso", problem.labels.rows() * (16 * width + BYTES_TO_SORT_A_ROW))?;
    let mut keys = vec![0u64; problem.labels.rows() * width];
    engine.fill_rows(
        &mut keys,
        width,
        || (),
        |(), rows, keys| {
            for (place, &item) in used.iter().enumerate() {
                let words = &problem.items.get(item)[rows.start / 64..rows.end.div_ceil(64)];
                bits::for_each(words, |row| keys[row * width + place / 64] |= 1 << (place % 64));
            }
        },
    )?;
    let key = |row: u32| &keys[row as usize * width..][..width];
    let mut sorted: Vec<(u64, u32)> = order.iter().map(|&row| (key(row)[0], row)).collect();
    sorted.sort_unstable_by(|left, right| {
        left.0.cmp(&right.0).then_with(|| key(left.1).cmp(key(right.1)))
    });
    order.iter_mut().zip(sorted).for_each(|(slot, (_, row))| *slot = row);
    engine.check()?;
    let groups: Vec<&[u32]> = order.chunk_by(|&left, &right| key(left) == key(right)).collect();
    let words = groups.len().div_ceil(64);
    let mut items = vec![0; problem.items.sets() * words];
    for (group, members) in groups.iter().enumerate() {
        bits::for_each(key(members[0]), |place| {
            items[used[place] * words + group / 64] |= 1 << (group % 64)
        });
    }
    Ok((items, groups))
}

/// The first rule with each cover, leaving out covers of no row or every row.
fn distinct_rules(
    engine: &Engine,
    problem: &Problem,
    items: Bitsets,
    rows: usize,
) -> Result<Vec<u32>> {
    let cover = |rule: usize, out: &mut Vec<u64>| {
        out.resize(items.width, 0);
        bits::fill_first(out, rows);
        items.narrow(out, problem.rules.get(rule));
    };
    let role = |rule: usize| problem.roles.map(|roles| roles[rule]);
    let hasher = foldhash::fast::RandomState::default();
    let hashes = |batch: Range<usize>| {
        engine.map(spans(batch, 1024), |rules| {
            let mut words = Vec::new();
            let hash = |rule| {
                cover(rule, &mut words);
                (1..rows).contains(&bits::count(&words)).then(|| (rule, hasher.hash_one(&words)))
            };
            Ok(rules.filter_map(hash).collect::<Vec<_>>())
        })
    };
    let (mut first_with, mut distinct) = (HashMap::<u64, usize>::default(), Vec::new());
    let (mut own, mut other) = (Vec::new(), Vec::new());
    // A batch at a time, so that too many are refused soon.
    for batch in spans(0..problem.rules.rules(), 1 << 15) {
        for (rule, mut hash) in hashes(batch)?.concat() {
            engine.check()?;
            loop {
                let first = *first_with.entry(hash).or_insert(rule);
                if first == rule {
                    distinct.push(rule as u32);
                    break;
                }
                let mut has_its_cover = || {
                    cover(rule, &mut own);
                    cover(first, &mut other);
                    own == other
                };
                let is_twin =
                    problem.rules.get(rule) == problem.rules.get(first) || has_its_cover();
                if is_twin && role(rule) == role(first) {
                    break;
                }
                hash = hash.wrapping_add(1);
            }
        }
        if distinct.len().saturating_mul(64 * items.width) > MAX_BITS {
            return Err(Error::OverBudget(format!(
                "over {} distinct rules on {rows} distinct rows pass the lasso's limit of 8 GiB; \
                 raise the support s or the confidence c, or lower maxl",
                distinct.len()
            )));
        }
    }
    Ok(distinct)
}

fn fill_panels(
    engine: &Engine,
    problem: &Problem,
    items: Bitsets,
    rules: &[u32],
) -> Result<Vec<Vec<u64>>> {
    ensure_memory("the lasso", 8 * rules.len() * items.width)?;
    engine.map(0..items.width, |panel| {
        let words: Vec<u64> = (0..items.sets()).map(|item| items.get(item)[panel]).collect();
        let cover = |&rule: &u32| {
            problem
                .rules
                .get(rule as usize)
                .iter()
                .fold(u64::MAX, |rows, &item| rows & words[item as usize])
        };
        Ok(rules.iter().map(cover).collect())
    })
}
