//! Threads, cancellation and progress, shared by every algorithm.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use crate::column::TILE;
use crate::{Error, Result};

/// One running job. With more than one thread it must run inside a rayon pool of that size.
#[derive(Default)]
pub struct Engine {
    threads: usize,
    cancelled: AtomicBool,
    done: AtomicU64,
    planned: AtomicU64,
}

impl Engine {
    pub fn new(threads: usize) -> Self {
        Self { threads, ..Self::default() }
    }

    pub fn threads(&self) -> usize {
        self.threads.max(1)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Long loops call this often, so that a cancelled job ends at once.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Announces more steps of work.
    pub fn plan(&self, steps: usize) {
        self.planned.fetch_add(steps as u64, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps as u64, Relaxed);
    }

    /// Steps done, and steps announced.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.planned.load(Relaxed))
    }

    /// Applies `work` to each item, side by side, and keeps the order.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_if(true, items, work)
    }

    /// As [`Self::map`], but on this thread alone unless the work `is_heavy`.
    pub fn map_if<T: Send, R: Send>(
        &self,
        is_heavy: bool,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let items: Vec<T> = items.into_iter().collect();
        let work = |item| self.check().and_then(|()| work(item));
        if !is_heavy || self.threads() == 1 || items.len() < 2 {
            return items.into_iter().map(work).collect();
        }
        items.into_par_iter().with_max_len(1).map(work).collect()
    }

    /// Starts tasks `0..count` in that order, with one `state` for each thread.
    /// A task that returns `false` ends its thread's share.
    pub fn in_order<S: Send>(
        &self,
        count: usize,
        state: impl Fn() -> S + Sync,
        task: impl Fn(&mut S, usize) -> Result<bool> + Sync,
    ) -> Result<Vec<S>> {
        let next = AtomicUsize::new(0);
        self.map(0..self.threads().min(count), |_| {
            let mut state = state();
            loop {
                self.check()?;
                let index = next.fetch_add(1, Relaxed);
                if index >= count || !task(&mut state, index)? {
                    return Ok(state);
                }
            }
        })
    }

    /// Rows in each task, in whole tiles, when `rows` are shared among the threads.
    pub fn segment_rows(&self, rows: usize) -> usize {
        rows.div_ceil(4 * self.threads()).clamp(8 * TILE, 128 * TILE).next_multiple_of(TILE)
    }

    /// Accumulates one value for each column over all rows. `add` sees some tiles of rows and a
    /// run of columns: one tile if they are `interleaved`, so that it stays in cache, and else
    /// many, as long reads are faster. `merge` must be exact and commutative, since any thread may
    /// get any tile.
    pub fn fold_columns<A: Send>(
        &self,
        (rows, columns): (usize, usize),
        interleaved: bool,
        start: impl Fn(usize) -> A + Sync,
        add: impl Fn(&mut [A], Range<usize>, &[Range<usize>], &mut [f64]) + Sync,
        merge: impl Fn(&mut A, A) + Sync,
    ) -> Result<Vec<A>> {
        const COLUMN_RUN: usize = 32;
        let segments: Vec<_> = spans(0..rows.max(1), self.segment_rows(rows)).collect();
        let runs = self.map(spans(0..columns, COLUMN_RUN), |run| {
            let fresh = || (run.clone().map(&start).collect::<Vec<_>>(), vec![0.0; rows.min(TILE)]);
            let parts = self.in_order(segments.len(), fresh, |(totals, buffer), index| {
                let segment = &segments[index];
                let tiles: Vec<_> = spans(segment.start..segment.end.min(rows), TILE).collect();
                for tiles in tiles.chunks(if interleaved { 1 } else { 64 }) {
                    self.check()?;
                    add(totals, run.clone(), tiles, buffer);
                }
                Ok(true)
            })?;
            let merged = parts.into_iter().map(|(totals, _)| totals).reduce(|mut totals, more| {
                totals.iter_mut().zip(more).for_each(|(total, more)| merge(total, more));
                totals
            });
            Ok(merged.unwrap_or_default())
        })?;
        Ok(runs.into_iter().flatten().collect())
    }

    /// Fills `out`, which holds `width` values for each row, one tile of rows at a time.
    pub fn fill_rows<T: Send, S>(
        &self,
        out: &mut [T],
        width: usize,
        state: impl Fn() -> S + Sync,
        fill: impl Fn(&mut S, Range<usize>, &mut [T]) + Sync,
    ) -> Result<()> {
        let step = self.segment_rows(out.len() / width);
        self.map(out.chunks_mut(step * width).enumerate(), |(index, segment)| {
            let mut state = state();
            for (tile, out) in segment.chunks_mut(TILE * width).enumerate() {
                self.check()?;
                let first = index * step + tile * TILE;
                fill(&mut state, first..first + out.len() / width, out);
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// Cuts a range into consecutive pieces of at most `step`.
pub fn spans(whole: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(step).map(move |start| start..whole.end.min(start + step))
}

/// Cuts equally long slices into pieces of `step`, grouped so that a task gets one of each.
pub fn split_each<'a, T>(
    slices: impl Iterator<Item = &'a mut [T]>,
    step: usize,
) -> Vec<Vec<&'a mut [T]>> {
    let mut groups = Vec::new();
    for slice in slices {
        groups.resize_with(slice.len().div_ceil(step), Vec::new);
        groups.iter_mut().zip(slice.chunks_mut(step)).for_each(|(group, piece)| group.push(piece));
    }
    groups
}

/// Fails, before the work starts, if so much memory cannot be had. A failed allocation would
/// otherwise end the process.
pub fn ensure_memory(task: &'static str, bytes: usize) -> Result<()> {
    const NOT_WORTH_ASKING: usize = 1 << 24;
    let mut probe = Vec::<u8>::new();
    if bytes > NOT_WORTH_ASKING {
        probe.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { task, bytes })?;
    }
    drop(std::hint::black_box(probe));
    Ok(())
}
