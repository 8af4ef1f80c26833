//! A head start for the best single cut between two classes, which noise makes hard to bound.
//!
//! The *lead* at a point is the weight of the second class below it, less that of the first. The
//! best cut is where the lead is greatest, or least. A fine histogram shows the few slots in which
//! it could get that far. The rows between those are then counted as if they had one value.

use super::Cell;
use super::probe::Span;

/// The profile that follows from a span's counts by slot and class. Closed buckets have the ends
/// of their slots, not of their values, and must all be opened.
pub(super) fn narrow(span: &Span, counts: &[u32], weights: &[f64]) -> Vec<Cell> {
    let slots = counts.as_chunks::<2>().0;
    let (mut cells, mut done) = (Vec::new(), 0);
    let mut add = |from: usize, to: usize, is_hopeful: bool| {
        let low = span.start_of(from);
        let high = if is_hopeful { span.start_of(to).next_down().min(span.high) } else { low };
        for class in 0..2 {
            let rows: u64 = slots[from..to].iter().map(|slot| slot[class] as u64).sum();
            let mass = rows as f64 * weights[class];
            cells.extend((mass > 0.0).then_some(Cell {
                low,
                high,
                mass,
                centre: 0.5,
                class: class as u16,
            }));
        }
    };
    for (from, to) in hopeful_runs(slots, [weights[0], weights[1]]) {
        add(done, from, false);
        add(from, to, true);
        done = to;
    }
    add(done, slots.len(), false);
    cells
}

/// The runs of slots that could hold the best cut, or the values on either side of it.
fn hopeful_runs(slots: &[[u32; 2]], weights: [f64; 2]) -> Vec<(usize, usize)> {
    let masses = |slot: &[u32; 2]| (slot[0] as f64 * weights[0], slot[1] as f64 * weights[1]);
    let (mut lead, mut least, mut most, mut total) = (0.0, 0.0, 0.0, 0.0);
    for (first, second) in slots.iter().map(masses) {
        (lead, total) = (lead + (second - first), total + (first + second));
        least = if lead < least { lead } else { least };
        most = if lead > most { lead } else { most };
    }
    // With the second class below the cut, rows right are the first's total plus the lead.
    // With it above, they are the second's total less the lead.
    let best = most.max(lead - least) - 1e-9 * total;
    let (ceiling, floor) = (best, lead - best);
    let is_filled = |slot: &[u32; 2]| masses(slot) != (0.0, 0.0);
    let (mut runs, mut lead): (Vec<(usize, usize)>, _) = (Vec::new(), 0.0);
    for (place, (first, second)) in slots.iter().map(masses).enumerate() {
        if (lead + second >= ceiling || lead - first <= floor) && first + second > 0.0 {
            let from = slots[..place].iter().rposition(is_filled).unwrap_or(place);
            let to =
                place + 1 + slots[place + 1..].iter().position(is_filled).map_or(0, |at| at + 1);
            match runs.last_mut() {
                Some((_, end)) if *end >= from => *end = to,
                _ => runs.push((from, to)),
            }
        }
        lead += second - first;
    }
    runs
}
