//! Moves a threshold from the edge of a bin to the best gap between values nearby.
//!
//! The edges are round numbers, and the best of many gaps gains a little by chance, so a threshold
//! moves only for a clear gain. It then takes the roundest number that is nearly as good.

use super::histogram::{RowValues, Sums};
use super::merit::Merit;
use super::table::Table;
use crate::bits;
use crate::rules::{Body, Condition, Values};

/// In nats.
const CLEAR_GAIN: f64 = 1.5;
const NEARLY_AS_GOOD: f64 = 0.4;

/// Sharpens every bound of a body on some `rows`. Returns whether any moved.
pub(super) fn sharpen_body(
    table: &Table,
    (values, merit): (&RowValues, &impl Merit),
    rows: &[u64],
    body: &mut Body,
) -> bool {
    let mut has_moved = false;
    for place in 0..body.len() {
        if table.is_coarse(&body[place]) {
            let others = table.cover(body[..place].iter().chain(&body[place + 1..]));
            has_moved |=
                sharpen(table, (values, merit), &bits::common(&others, rows), &mut body[place]);
        }
    }
    has_moved
}

/// Sharpens the bounds of a condition that parts the given `rows`. Returns whether any moved.
pub(super) fn sharpen(
    table: &Table,
    (values, merit): (&RowValues, &impl Merit),
    rows: &[u64],
    condition: &mut Condition,
) -> bool {
    if !table.is_coarse(condition) {
        return false;
    }
    let (whole, before) = (values.unpacked(&values.totals(table, rows)), condition.values.clone());
    for is_upper in [false, true] {
        let better = Bound { table, values, condition, is_upper }.better_cut(merit, rows, &whole);
        if let (Some(cut), Values::Interval { above, at_most }) = (better, &mut condition.values) {
            *(if is_upper { at_most } else { above }) = cut;
        }
    }
    condition.values != before
}

struct Bound<'a> {
    table: &'a Table<'a>,
    values: &'a RowValues,
    condition: &'a Condition,
    is_upper: bool,
}

impl Bound<'_> {
    fn better_cut(&self, merit: &impl Merit, rows: &[u64], whole: &[f64]) -> Option<f64> {
        let (table, values) = (self.table, self.values);
        let column = &table.columns[self.condition.column];
        let Values::Interval { above, at_most } = self.condition.values else { return None };
        let (inside, count) = (column.ranks_within(above, at_most), column.values.len());
        let boundary = if self.is_upper { inside.end } else { inside.start };
        if boundary == 0 || boundary == count {
            return None;
        }
        // The window holds the bins on both sides of the bound, and stops at the other bound.
        let bins = column.bin_of(boundary as u32 - 1).saturating_sub(1)
            ..(column.bin_of(boundary as u32) + 2).min(column.bins() - 1);
        let mut window = column.ranks_in(bins);
        if self.is_upper {
            window.start = window.start.max(inside.start)
        } else {
            window.end = window.end.min(inside.end)
        }
        let in_window = bits::common(&column.rows_ranked(window.clone(), table.rows()), rows);
        let certain =
            bits::without(&bits::common(&table.passing(self.condition), rows), &in_window);
        let codes = column.levels().codes;
        let mut listed: Vec<(u32, u32)> = bits::members(&in_window)
            .into_iter()
            .map(|row| (codes.get(row as usize), row))
            .collect();
        listed.sort_unstable();
        if !self.is_upper {
            listed.reverse();
        }

        // The candidates let in the window's values one by one, from the inside out.
        let edges = [window.start.saturating_sub(1), window.end.min(count - 1)];
        let (mut totals, mut sets) =
            (values.totals(table, &certain), Sums::new(values.lanes, listed.len() + 1));
        let (mut ranks, mut groups) = (
            vec![edges[!self.is_upper as usize]],
            listed.chunk_by(|left, right| left.0 == right.0),
        );
        loop {
            let slot = sets.len;
            (0..values.lanes)
                .for_each(|lane| sets.lane_mut(lane)[slot] = values.lane_of(&totals, lane));
            sets.len += 1;
            let Some(equal) = groups.next() else { break };
            equal.iter().for_each(|&(_, row)| {
                totals[values.pair_of(table, row as usize)] += values.packed[row as usize]
            });
            ranks.push(equal[0].0 as usize);
        }
        ranks.push(edges[self.is_upper as usize]);
        let mut gains = vec![0.0; sets.len];
        merit.gains(&sets, whole, &mut gains);

        let current = ranks[1..sets.len].iter().filter(|rank| inside.contains(rank)).count();
        let sign = gains[current].signum();
        let has_gap = |candidate: usize| ranks[candidate] != ranks[candidate + 1];
        let worth =
            |candidate: usize| if has_gap(candidate) { sign * gains[candidate] } else { f64::MIN };
        let best = crate::column::first_max((0..sets.len).map(worth));
        if worth(best) < sign * gains[current] + CLEAR_GAIN {
            return None;
        }
        let is_near = |candidate: &usize| worth(*candidate) >= worth(best) - NEARLY_AS_GOOD;
        let first = (0..best).rev().take_while(is_near).last().unwrap_or(best);
        let last = (best + 1..sets.len).take_while(is_near).last().unwrap_or(best);
        let (near, far) = (ranks[first], ranks[last + 1]);
        let cut = column.cut_between(near.min(far), near.max(far));
        // A round number may be a value of the column, on which no threshold should sit.
        let next = column.values.partition_point(|&value| value <= cut);
        let is_ordered = if self.is_upper { above < cut } else { cut < at_most };
        is_ordered.then(|| {
            if column.values[next - 1] == cut { column.cut_between(next - 1, next) } else { cut }
        })
    }
}
