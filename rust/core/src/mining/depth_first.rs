//! Eclat on bitsets (Zaki 2000, "Scalable algorithms for association mining").
//!
//! Rows are grouped by class, so one bit count gives a set's rows in one class. Under each item
//! the bitsets are repacked to that item's rows, which shortens every later count.

use fearless_simd::Simd;

use super::{Budget, Found, Thresholds, assemble};
use crate::Result;
use crate::bits::{self, Bitsets};
use crate::column::Labels;
use crate::engine::Engine;
use crate::rules::RuleSet;
use crate::simd::extracts_bits_fast;

/// The items that can extend one prefix, each with the rows that it shares with the prefix.
#[derive(Default)]
struct Frame {
    /// The words at which each class starts within a bitset, and then its width.
    bounds: Vec<usize>,
    items: Vec<u32>,
    /// By item, then class.
    counts: Vec<u32>,
    words: Vec<u64>,
    /// Where each item stands in the parent frame.
    sources: Vec<usize>,
}

impl Frame {
    #[inline(always)]
    fn rows(&self, index: usize, class: usize) -> &[u64] {
        let start = index * self.bounds[self.bounds.len() - 1];
        &self.words[start + self.bounds[class]..start + self.bounds[class + 1]]
    }

    fn bound_by(&mut self, rows: impl Iterator<Item = usize>) {
        self.bounds.clear();
        self.bounds.push(0);
        for rows in rows {
            self.bounds.push(self.bounds[self.bounds.len() - 1] + rows.div_ceil(64));
        }
    }

    fn root(
        engine: &Engine,
        bitsets: Bitsets,
        labels: Labels,
        thresholds: &Thresholds,
    ) -> Result<Self> {
        let classes = labels.bitsets();
        let count = |item| {
            Ok(classes
                .iter()
                .map(|rows| bits::count_common(bitsets.get(item), rows) as u32)
                .collect::<Vec<_>>())
        };
        let counts = engine.map(0..bitsets.sets(), count)?;
        let mut root = Self { items: thresholds.rank_items(&counts.concat()), ..Self::default() };
        root.counts = root.items.iter().flat_map(|&item| &counts[item as usize]).copied().collect();
        root.bound_by(classes.iter().map(|rows| bits::count(rows)));
        let width = root.bounds[classes.len()];
        root.words = vec![0; root.items.len() * width];
        engine.map(root.words.chunks_mut(width.max(1)).zip(&root.items), |(out, &item)| {
            for (rows, &[start, end]) in classes.iter().zip(root.bounds.array_windows()) {
                bits::repack(bitsets.get(item as usize), rows, &mut out[start..end]);
            }
            Ok(())
        })?;
        Ok(root)
    }
}

struct Eclat<'a> {
    engine: &'a Engine,
    thresholds: &'a Thresholds,
    budget: &'a Budget,
    /// The column of each item; two items of one column share no row.
    columns: &'a [u32],
    may_repack: bool,
    prefix: Vec<u32>,
    spare: Vec<Frame>,
    found: Found,
}

impl Eclat<'_> {
    /// Finds every rule that starts with the prefix and item `index` of the frame, but for that one.
    fn extend(&mut self, frame: &Frame, index: usize) -> Result<()> {
        let mut child = self.spare.pop().unwrap_or_default();
        self.prefix.push(frame.items[index]);
        let goes_deeper = vectorised!(simd => {
            self.count_extensions(frame, index, &mut child);
            let goes_deeper = self.prefix.len() + 2 <= self.thresholds.max_items && child.items.len() > 1;
            if goes_deeper {
                self.fill(simd, frame, index, &mut child);
            }
            goes_deeper
        });
        self.engine.check()?;
        if self.found.unreported.1 > 256 {
            self.budget.spend(&mut self.found, self.thresholds)?;
        }
        if goes_deeper {
            (0..child.items.len() - 1).try_for_each(|next| self.extend(&child, next))?;
        }
        self.prefix.pop();
        self.spare.push(child);
        Ok(())
    }

    #[inline(always)]
    fn count_extensions(&mut self, frame: &Frame, index: usize, child: &mut Frame) {
        let (least, classes) = (&self.thresholds.min_rows[..], self.thresholds.min_rows.len());
        let (own, column) = (
            &frame.counts[index * classes..][..classes],
            self.columns[frame.items[index] as usize],
        );
        child.items.clear();
        child.sources.clear();
        child.counts.resize((frame.items.len() - index) * classes, 0);
        for (other, &item) in frame.items.iter().enumerate().skip(index + 1) {
            if self.columns[item as usize] == column {
                continue;
            }
            let theirs = &frame.counts[other * classes..][..classes];
            let counts = &mut child.counts[child.items.len() * classes..][..classes];
            let mut frequent = false;
            for class in 0..classes {
                if own[class].min(theirs[class]) >= least[class] {
                    counts[class] = bits::count_common_inline(
                        frame.rows(index, class),
                        frame.rows(other, class),
                    ) as u32;
                    frequent |= counts[class] >= least[class];
                }
            }
            if !frequent {
                continue;
            }
            // The other classes matter only to the confidence of a set that is frequent.
            for class in 0..classes {
                match own[class].min(theirs[class]) {
                    0 => counts[class] = 0,
                    most if most < least[class] => {
                        counts[class] = bits::count_common_inline(
                            frame.rows(index, class),
                            frame.rows(other, class),
                        ) as u32
                    }
                    _ => {}
                }
            }
            self.prefix.push(item);
            self.found.add(&self.prefix, counts, self.thresholds);
            self.prefix.pop();
            child.items.push(item);
            child.sources.push(other);
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(&self, simd: S, frame: &Frame, index: usize, child: &mut Frame) {
        let classes = self.thresholds.min_rows.len();
        child
            .bound_by(frame.counts[index * classes..][..classes].iter().map(|&rows| rows as usize));
        // Repacking a word costs about as much as counting it this many times.
        const REPACK_COST: usize = 16;
        let (packed, plain) = (child.bounds[classes], frame.bounds[classes]);
        let later_levels = (self.thresholds.max_items - self.prefix.len() - 1).min(3);
        let repack = self.may_repack
            && child.items.len() * later_levels * (plain - packed) > REPACK_COST * plain;
        if !repack {
            child.bounds.clone_from(&frame.bounds);
        }
        let width = child.bounds[classes];
        if child.words.len() < child.items.len() * width {
            child.words.resize(child.items.len() * width, 0);
        }
        for (out, &other) in child.words.chunks_mut(width).zip(&child.sources) {
            for class in 0..classes {
                let (own, theirs) = (frame.rows(index, class), frame.rows(other, class));
                let out = &mut out[child.bounds[class]..child.bounds[class + 1]];
                if repack {
                    bits::repack_inline(simd, theirs, own, out);
                } else {
                    for ((word, own), theirs) in out.iter_mut().zip(own).zip(theirs) {
                        *word = own & theirs;
                    }
                }
            }
        }
    }
}

/// Mines the rules of items given as bitsets. `columns` holds the column of each item.
pub fn mine(
    engine: &Engine,
    bitsets: Bitsets,
    columns: &[u32],
    labels: Labels,
    thresholds: &Thresholds,
) -> Result<RuleSet> {
    let (root, budget) = (Frame::root(engine, bitsets, labels, thresholds)?, Budget::default());
    engine.plan(root.items.len());
    let worker = || {
        let may_repack = extracts_bits_fast();
        let search = Eclat {
            engine,
            thresholds,
            budget: &budget,
            columns,
            may_repack,
            prefix: Vec::new(),
            spare: Vec::new(),
            found: Found::default(),
        };
        (search, Vec::new())
    };
    let workers = engine.in_order(root.items.len(), worker, |(search, finished), index| {
        search.found.add(
            &root.items[index..=index],
            &root.counts[index * labels.classes..][..labels.classes],
            thresholds,
        );
        if thresholds.max_items > 1 {
            search.extend(&root, index)?;
        }
        budget.spend(&mut search.found, thresholds)?;
        finished.push((index, std::mem::take(&mut search.found)));
        engine.advance(1);
        Ok(true)
    })?;
    let mut tasks: Vec<_> = workers.into_iter().flat_map(|(_, finished)| finished).collect();
    tasks.sort_by_key(|&(index, _)| index);
    Ok(assemble(tasks.into_iter().map(|(_, found)| found).collect()))
}
