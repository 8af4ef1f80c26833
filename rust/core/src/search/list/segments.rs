//! The rows for which each rule of a list answers, and the loss if one more rule were put in.

use crate::bits;
use crate::search::grow::Draft;
use crate::search::histogram::{RowValues, pack};
use crate::search::part::Part;
use crate::search::shares::{SMOOTHING_ROWS, loss_term};

/// Some rows of one class in one segment.
#[derive(Clone, Copy)]
struct Cell {
    class: u16,
    segment: u32,
    count: f64,
}

/// A list's division of the rows: a *segment* for each rule, and last one for the default.
#[derive(Clone)]
pub(super) struct Segments {
    pub rows: Vec<Vec<u64>>,
    segment_of: Vec<u32>,
    /// By class, then segment; only those with rows.
    cells: Vec<Cell>,
    pub totals: Vec<f64>,
    pub losses: Vec<f64>,
}

/// The best place for a new rule.
#[derive(Clone, Copy)]
pub(super) struct Insertion {
    pub place: usize,
    /// The loss saved, and the costs of the rules that are left with no row.
    pub gain: f64,
    pub rows: f64,
}

impl Segments {
    pub fn new<'d>(part: &Part, drafts: impl Iterator<Item = &'d Draft>) -> Self {
        let (mut open, mut rows) = (part.rows.clone(), Vec::new());
        for draft in drafts {
            rows.push(bits::common(&open, &draft.cover));
            bits::subtract(&mut open, &draft.cover);
        }
        let mut segment_of = vec![rows.len() as u32; part.table.rows()];
        (0..)
            .zip(&rows)
            .for_each(|(segment, rows)| bits::for_each(rows, |row| segment_of[row] = segment));
        rows.push(open);
        let (totals, losses) = (vec![0.0; rows.len()], vec![0.0; rows.len()]);
        let mut segments = Self { rows, segment_of, cells: Vec::new(), totals, losses };
        segments.cells = segments.count(part, &part.rows);
        for cell in &segments.cells {
            segments.totals[cell.segment as usize] += cell.count;
            segments.losses[cell.segment as usize] -=
                loss_term(cell.count, part.prior[cell.class as usize]);
        }
        segments
            .losses
            .iter_mut()
            .zip(&segments.totals)
            .for_each(|(loss, &total)| *loss += loss_term(total, 1.0));
        segments
    }

    fn count(&self, part: &Part, cover: &[u64]) -> Vec<Cell> {
        let (mut cells, mut masses) = (Vec::new(), vec![0; self.rows.len()]);
        for class in 0..part.classes() {
            let (first, members) = part.members_among(cover, class);
            if members.iter().all(|&word| word == 0) {
                continue;
            }
            let (segment_of, own) = (&self.segment_of[first..], &part.masses[first..]);
            bits::for_each(&members, |row| masses[segment_of[row] as usize] += own[row]);
            for (segment, mass) in (0..).zip(&mut masses).filter(|(_, mass)| **mass > 0) {
                cells.push(Cell {
                    class: class as u16,
                    segment,
                    count: part.unit * std::mem::take(mass) as f64,
                });
            }
        }
        cells
    }

    fn of_class(&self, class: usize) -> &[Cell] {
        let start = |class: usize| self.cells.partition_point(|cell| (cell.class as usize) < class);
        &self.cells[start(class)..start(class + 1)]
    }

    pub fn loss(&self) -> f64 {
        self.losses.iter().sum()
    }

    /// The rows that reach a place.
    pub fn reaching(&self, place: usize) -> Vec<u64> {
        bits::union(&self.rows[place..], self.rows[0].len())
    }

    /// A class's smoothed share in each segment.
    fn shares(&self, part: &Part, class: usize) -> Vec<f64> {
        let mut counts = vec![SMOOTHING_ROWS * part.prior[class]; self.rows.len()];
        self.of_class(class).iter().for_each(|cell| counts[cell.segment as usize] += cell.count);
        counts
            .iter()
            .zip(&self.totals)
            .map(|(count, total)| count / (total + SMOOTHING_ROWS))
            .collect()
    }

    pub fn residuals(&self, part: &Part, class: usize) -> RowValues {
        let shares = self.shares(part, class);
        crate::search::grow::residuals(part, class, |row| shares[self.segment_of[row] as usize])
    }

    /// What each row would gain from the `rival` shares, and its mass.
    pub fn benefits(&self, part: &Part, rival: &[f64]) -> RowValues {
        const MOST: f64 = 16.0;
        let mut packed = Vec::with_capacity(part.masses.len());
        for (class, rows) in part.table.class_rows.iter().enumerate() {
            let (shares, mut benefits) = (self.shares(part, class), vec![0.0; self.rows.len()]);
            for segment in self.of_class(class).iter().map(|cell| cell.segment as usize) {
                benefits[segment] =
                    (libm::log(rival[class] / shares[segment]) / MOST).clamp(-1.0, 1.0);
            }
            let rows = part.masses[rows.clone()].iter().zip(&self.segment_of[rows.clone()]);
            packed.extend(rows.map(|(&mass, &segment)| {
                pack(
                    (mass as f64 * benefits[segment as usize]) as i32,
                    mass.div_ceil(MOST as u32) as i32,
                )
            }));
        }
        RowValues::of_pairs(part, packed, MOST * part.unit)
    }

    /// The class whose rows under a `cover` most exceed what the list expects of them.
    pub fn most_surprising(&self, part: &Part, cover: &[u64]) -> usize {
        let (cells, mut covered) = (self.count(part, cover), vec![0.0; self.rows.len()]);
        let mut excesses = vec![0.0; part.classes()];
        for cell in cells {
            covered[cell.segment as usize] += cell.count;
            excesses[cell.class as usize] += cell.count;
        }
        for cell in &self.cells {
            excesses[cell.class as usize] -=
                cell.count * covered[cell.segment as usize] / self.totals[cell.segment as usize];
        }
        crate::column::first_max(excesses)
    }

    /// The best place for a rule with this `cover`: the latest of equals. `costs` are those of the
    /// rules there now. Every rule must keep the `fewest` rows, or none.
    pub fn best_insertion(
        &self,
        part: &Part,
        cover: &[u64],
        costs: &[f64],
        fewest: f64,
    ) -> Option<Insertion> {
        let mut cells = self.count(part, cover);
        cells.sort_by_key(|cell| std::cmp::Reverse(cell.segment));
        let (mut taken, mut rows, mut gain, mut best) =
            (vec![0.0; part.classes()], 0.0, 0.0, None::<Insertion>);
        for cells in cells.chunk_by(|left, right| left.segment == right.segment) {
            let (place, leaving) =
                (cells[0].segment as usize, cells.iter().map(|cell| cell.count).sum::<f64>());
            for &Cell { class, segment, count } in cells {
                let own = self.of_class(class as usize);
                let before = own[own.partition_point(|cell| cell.segment < segment)].count;
                let (share, taken) = (part.prior[class as usize], &mut taken[class as usize]);
                gain += loss_term(before - count, share) - loss_term(before, share);
                gain += loss_term(*taken + count, share) - loss_term(*taken, share);
                *taken += count;
            }
            let left = self.totals[place] - leaving;
            gain += loss_term(self.totals[place], 1.0) - loss_term(left, 1.0);
            rows += leaving;
            match costs.get(place) {
                Some(cost) if left <= 0.0 => gain += cost,
                Some(_) if left < fewest => break,
                None if left <= 0.0 => break,
                _ => {}
            }
            let gain = gain - loss_term(rows, 1.0);
            if rows >= fewest && best.is_none_or(|best| gain > best.gain + 1e-9) {
                best = Some(Insertion { place, gain, rows });
            }
        }
        best
    }
}
