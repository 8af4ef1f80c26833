//! One pass over a column that looks inside chosen ranges of values.

use serde::{Deserialize, Serialize};

use super::Cell;
use crate::Result;
use crate::column::{Labels, Numbers, TILE};
use crate::engine::{Engine, spans};
use crate::locate::{Locator, Ruler};

/// Positions within a slot have this many bits, and add up exactly to give its means.
const FRACTION_BITS: u32 = 14;

/// Rows scanned at once: so few that the next are fetched while these are counted.
const STRIDE: usize = 256;

/// A closed range of values, to be split into `slots` equal parts.
#[derive(Serialize, Deserialize)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
    pub slots: u32,
}

impl Span {
    fn ruler(&self) -> Ruler {
        Ruler::new(self.low, self.high, (self.slots as usize) << FRACTION_BITS)
    }

    /// The least value in a slot or after it; past the last slot, one above the span.
    pub fn start_of(&self, slot: usize) -> f64 {
        let (ruler, key) = (self.ruler(), |value: f64| flip(value.to_bits()) as i64);
        let value = |key: i64| f64::from_bits(flip(key as u64));
        let (mut low, mut high) = (key(self.low), key(self.high.next_up()));
        while low < high {
            let middle = low + (high.abs_diff(low) / 2) as i64;
            if ((ruler.position(value(middle)) >> FRACTION_BITS) as usize) < slot {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        value(low) + 0.0
    }
}

/// What a probe asks about its spans.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Detail {
    /// A histogram by class.
    Counts,
    /// Also each slot's least and greatest values.
    Extents,
    /// Also each class's mean in each slot.
    Means,
    /// Each distinct value, in place of a histogram.
    Values,
}

#[derive(Serialize, Deserialize)]
pub struct Probe {
    /// Sorted and disjoint.
    pub(super) spans: Vec<Span>,
    pub(super) detail: Detail,
}

#[derive(Clone, Copy)]
struct Row {
    value: f64,
    class: u16,
    weight: u32,
}

/// What a probe found in some rows. Findings merge exactly, in any order.
#[derive(Default, Serialize, Deserialize)]
pub struct Finding {
    /// Each slot's least value and negated greatest, so that one operation updates both.
    extents: Vec<[f64; 2]>,
    /// By slot, then class.
    pub(super) counts: Vec<u32>,
    fractions: Vec<u64>,
    /// Sortable value, class and mass.
    values: Vec<(u64, u16, u32)>,
}

/// An integer that sorts as the float does. Applying it twice to the bits undoes it.
fn flip(bits: u64) -> u64 {
    bits ^ (((bits as i64 >> 63) as u64) >> 1)
}

impl Finding {
    fn new(probe: &Probe, classes: usize) -> Self {
        let slots = if probe.detail == Detail::Values {
            0
        } else {
            probe.spans.iter().map(|span| span.slots as usize).sum()
        };
        Self {
            extents: vec![
                [f64::INFINITY; 2];
                if probe.detail == Detail::Counts { 0 } else { slots }
            ],
            counts: vec![0; slots * classes],
            fractions: vec![0; if probe.detail == Detail::Means { slots * classes } else { 0 }],
            values: Vec::new(),
        }
    }

    pub fn merge(&mut self, other: Finding) {
        for (extent, other) in self.extents.iter_mut().zip(other.extents) {
            *extent = [extent[0].min(other[0]), extent[1].min(other[1])];
        }
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.fractions.iter_mut().zip(other.fractions).for_each(|(sum, more)| *sum += more);
        self.values.extend(other.values);
        // A stable sort finds the two sorted runs.
        self.values.sort_by_key(|&(key, class, _)| (key as i64, class));
        self.join_equal_values();
    }

    fn sort_values(&mut self) {
        self.values.sort_unstable_by_key(|&(key, _, _)| key as i64);
        for equal in self
            .values
            .chunk_by_mut(|left, right| left.0 == right.0)
            .filter(|equal| equal.len() > 1)
        {
            equal.sort_unstable_by_key(|&(_, class, _)| class);
        }
        self.join_equal_values();
    }

    fn join_equal_values(&mut self) {
        self.values.dedup_by(|next, last| {
            let equal = (next.0, next.1) == (last.0, last.1);
            last.2 += if equal { next.2 } else { 0 };
            equal
        });
    }

    /// Adds rows to the histogram. A position is a slot followed by a fraction.
    #[inline(always)]
    fn tally<const EXTENTS: bool, const MEANS: bool>(
        &mut self,
        classes: usize,
        rows: impl Iterator<Item = (u64, Row)>,
    ) {
        let (extents, counts, fractions) =
            (&mut self.extents[..], &mut self.counts[..], &mut self.fractions[..]);
        for (position, Row { value, class, weight }) in rows {
            let slot = (position >> FRACTION_BITS) as usize;
            let cell = slot * classes + class as usize;
            if EXTENTS {
                let [low, negated_high] = extents[slot];
                extents[slot] = [
                    if low < value { low } else { value },
                    if negated_high < -value { negated_high } else { -value },
                ];
            }
            counts[cell] += weight;
            if MEANS {
                fractions[cell] += weight as u64 * (position & ((1 << FRACTION_BITS) - 1));
            }
        }
    }

    #[inline(always)]
    fn add(&mut self, classes: usize, rows: impl Iterator<Item = (u64, Row)>) {
        match (self.extents.is_empty(), self.fractions.is_empty()) {
            (true, _) => self.tally::<false, false>(classes, rows),
            (_, true) => self.tally::<true, false>(classes, rows),
            _ => self.tally::<true, true>(classes, rows),
        }
    }

    /// Sorted cells. Classes of no weight are left out.
    pub(super) fn into_cells(self, probe: &Probe, weights: &[f64]) -> Vec<Cell> {
        let listed = |&(key, class, rows): &(u64, u16, u32)| {
            Cell::of_value(f64::from_bits(flip(key)), class, rows as f64 * weights[class as usize])
        };
        let mut cells: Vec<Cell> = self.values.iter().map(listed).collect();
        let places =
            probe.spans.iter().flat_map(|span| (0..span.slots).map(move |place| (span, place)));
        for (slot, (&[low, negated_high], (span, place))) in
            self.extents.iter().zip(places).enumerate()
        {
            let (low, high) = (low + 0.0, 0.0 - negated_high);
            for (class, weight) in weights.iter().enumerate() {
                let cell = slot * weights.len() + class;
                let rows = self.counts[cell] as f64;
                if rows > 0.0 {
                    let centre =
                        self.fractions.get(cell).filter(|_| low < high).map_or(0.5, |&sum| {
                            let mean = span
                                .ruler()
                                .value_at((place << FRACTION_BITS) as f64 + sum as f64 / rows);
                            (mean - low) / (high - low)
                        });
                    cells.push(Cell {
                        low,
                        high,
                        mass: rows * weight,
                        centre: centre as f32,
                        class: class as u16,
                    });
                }
            }
        }
        cells.retain(|cell| cell.mass > 0.0);
        cells
    }
}

/// A probe made ready to run.
struct Scanner<'a> {
    probe: &'a Probe,
    /// Each span's ruler, and the position at which it starts.
    rulers: Vec<(Ruler, u64)>,
    highs: Locator,
    /// A coarse ruler over all the spans, and which of its steps touch one.
    sieve: Ruler,
    touched: Vec<u8>,
}

impl<'a> Scanner<'a> {
    fn new(probe: &'a Probe, rows: usize) -> Self {
        let spans = &probe.spans;
        let steps = if spans.len() == 1 { 1 } else { (rows / 4).clamp(64, 16_384) };
        let sieve = Ruler::new(spans[0].low, spans[spans.len() - 1].high, steps);
        let (mut touched, mut rulers, mut start) = (vec![0; steps], Vec::new(), 0);
        for span in spans {
            touched[sieve.position(span.low) as usize..=sieve.position(span.high) as usize].fill(1);
            rulers.push((span.ruler(), start));
            start += (span.slots as u64) << FRACTION_BITS;
        }
        Self {
            probe,
            rulers,
            highs: Locator::new(spans.iter().map(|span| span.high).collect()),
            sieve,
            touched,
        }
    }

    fn scan(&self, values: &[f64], labels: Labels, finding: &mut Finding) {
        let spans = &self.probe.spans;
        let (mut within, mut positions) = ([0; STRIDE / 64], [0; STRIDE]);
        crate::masks::numbers_between(
            values,
            spans[0].low,
            spans[spans.len() - 1].high,
            &mut within,
        );
        let inside = crate::bits::count(&within);
        if spans.len() == 1 && self.probe.detail != Detail::Values && inside > values.len() / 2 {
            self.rulers[0].0.positions(values, &mut positions);
            let rows = positions.iter().zip(values).zip(labels.codes);
            let rows = rows.map(|((&position, &value), &class)| {
                (position as u64, Row { value, class, weight: 1 })
            });
            let is_every_row = inside == values.len() && crate::summary::skipped_rows(labels) == 0;
            let counts = |(_, row): &(u64, Row)| {
                (spans[0].low..=spans[0].high).contains(&row.value)
                    && (row.class as usize) < labels.classes
            };
            let weigh =
                |((position, row), &weight): ((u64, Row), &u32)| (position, Row { weight, ..row });
            return match (labels.weights, is_every_row) {
                (None, true) => finding.add(labels.classes, rows),
                (None, false) => finding.add(labels.classes, rows.filter(counts)),
                (Some(weights), true) => finding.add(labels.classes, rows.zip(weights).map(weigh)),
                (Some(weights), false) => {
                    finding.add(labels.classes, rows.zip(weights).map(weigh).filter(counts))
                }
            };
        }
        let kept = self.sift(values, &within, inside, &mut positions);
        let rows = positions[..kept].iter().filter_map(|&row| {
            let (value, class) = (values[row as usize], labels.codes[row as usize]);
            let index = self.highs.bin(value);
            (spans[index].low <= value && (class as usize) < labels.classes)
                .then(|| (index, Row { value, class, weight: labels.weight(row as usize) }))
        });
        if self.probe.detail == Detail::Values {
            let listed =
                |(_, row): (usize, Row)| (flip((row.value + 0.0).to_bits()), row.class, row.weight);
            finding.values.extend(rows.map(listed));
        } else {
            let place = |(index, row): (usize, Row)| {
                let (ruler, start) = self.rulers[index];
                (start + ruler.position(row.value) as u64, row)
            };
            finding.add(labels.classes, rows.map(place));
        }
    }

    /// Lists in `rows` those that may lie in a span, and returns how many.
    fn sift(
        &self,
        values: &[f64],
        within: &[u64],
        inside: usize,
        rows: &mut [u32; STRIDE],
    ) -> usize {
        let mut kept = 0;
        let mut steps = [0; STRIDE];
        if inside > values.len() / 4 {
            self.sieve.positions(values, &mut steps);
        } else {
            crate::bits::for_each(within, |row| steps[row] = self.sieve.position(values[row]));
        }
        vectorised!(_ => crate::bits::for_each(within, #[inline(always)] |row| {
            rows[kept % STRIDE] = row as u32;
            kept += self.touched[steps[row % STRIDE] as usize] as usize;
        }));
        kept
    }
}

/// Runs each probe on its column. With `share_rows`, the threads split the rows.
pub fn run_probes(
    engine: &Engine,
    probes: &[(usize, Probe)],
    columns: &[&dyn Numbers],
    labels: Labels,
    share_rows: bool,
) -> Result<Vec<Finding>> {
    let rows = labels.rows();
    let scanners: Vec<_> = probes
        .iter()
        .map(|(column, probe)| (columns[*column], Scanner::new(probe, rows)))
        .collect();
    let step =
        if share_rows { rows.div_ceil(engine.threads()).max(16 * TILE) } else { rows.max(1) };
    let parts = engine.map(spans(0..rows.max(1), step), |part| {
        let mut findings: Vec<_> =
            probes.iter().map(|(_, probe)| Finding::new(probe, labels.classes)).collect();
        let mut buffer = vec![0.0; rows.min(TILE)];
        for tile in spans(part.start..part.end.min(rows), TILE) {
            engine.check()?;
            for ((column, scanner), finding) in scanners.iter().zip(&mut findings) {
                let values = column.read(tile.start, &mut buffer[..tile.len()]);
                for (values, rows) in values.chunks(STRIDE).zip(spans(tile.clone(), STRIDE)) {
                    scanner.scan(values, labels.slice(rows), finding);
                }
            }
        }
        findings.iter_mut().for_each(Finding::sort_values);
        Ok(findings)
    })?;
    let merged = parts.into_iter().reduce(|mut findings, more| {
        findings.iter_mut().zip(more).for_each(|(finding, more)| finding.merge(more));
        findings
    });
    Ok(merged.unwrap_or_default())
}
