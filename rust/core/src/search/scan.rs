//! The best condition on each column, from one histogram.
//!
//! The candidates are every threshold, with missing values on either side; "is missing"; each
//! special value; the interval of the greatest excess, and of the greatest shortfall; each level;
//! and the first levels in the order of their residuals (Fisher 1958, "On grouping for maximum
//! homogeneity"). Each competes with its complement too. Of equal candidates the first wins.

use super::charge::Tariff;
use super::coding::Kind;
use super::filled::{Filled, name_levels};
use super::histogram::{Histogram, Sums};
use super::merit::{Merit, Ordering};
use super::table::Table;
use crate::rules::{Condition, Values, size_of_set};

/// Candidates are gathered until there are this many, and then valued together.
const BATCH: usize = 256;

pub(super) struct Pick {
    pub condition: Condition,
    /// The condition that the other rows pass. An interval with two bounds has none.
    pub opposite: Option<Condition>,
    pub gain: f64,
    /// The size of the gain, less the charge and the price.
    pub net: f64,
}

/// What a scan may pick.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub table: &'a Table<'a>,
    pub tariff: &'a Tariff,
    /// The sign that the gain must have, or zero.
    pub sign: i8,
    /// Whether intervals with two bounds compete, and whether missing values may pass.
    pub intervals: bool,
    pub gaps: bool,
    /// The greatest size of a set.
    pub room: usize,
    /// The columns to pass over, by position; none if this is empty.
    pub muted: &'a [bool],
}

impl<'a> Scope<'a> {
    pub fn new(table: &'a Table, tariff: &'a Tariff) -> Self {
        Self { table, tariff, sign: 0, intervals: true, gaps: true, room: usize::MAX, muted: &[] }
    }

    /// For any condition but the first of a rule.
    pub fn deeper(self) -> Self {
        Self { muted: &self.tariff.muted, ..self }
    }
}

/// A set of a column's bins. Places count only the bins that have rows.
#[derive(Clone, Copy)]
enum Shape {
    /// The first so many places, and perhaps missing values.
    Below {
        end: u32,
        with_gaps: bool,
    },
    Between {
        start: u32,
        end: u32,
    },
    Only {
        place: u32,
    },
    /// The first so many places in an ordering, in which missing values have a place too.
    Leading {
        end: u32,
        ordering: u8,
    },
}

#[derive(Clone, Copy)]
struct Candidate {
    column: u32,
    shape: Shape,
    /// Whether the set itself, and its complement, may be picked.
    sides: [bool; 2],
}

#[derive(Clone, Copy)]
struct Leader {
    candidate: Candidate,
    is_inverted: bool,
    gain: f64,
    net: f64,
}

struct Scan<'a, M> {
    scope: Scope<'a>,
    merit: &'a M,
    histogram: &'a Histogram,
    orderings: Vec<Ordering>,
    filled: Filled,
    candidates: Vec<Candidate>,
    costs: Vec<f64>,
    sets: Sums,
    gains: Vec<f64>,
    leaders: Vec<Option<Leader>>,
}

/// The best condition of each of the best few columns, the best first.
pub(super) fn best_conditions(
    scope: Scope,
    merit: &impl Merit,
    histogram: &Histogram,
    few: usize,
) -> Vec<Pick> {
    let (table, lanes) = (scope.table, histogram.whole.len());
    let columns =
        || (0..table.columns.len()).filter(|&column| scope.muted.get(column) != Some(&true));
    let most_bins = columns().map(|column| table.columns[column].bins()).max().unwrap_or(0);
    let mut scan = Scan {
        scope,
        merit,
        histogram,
        orderings: merit.orderings(&histogram.whole),
        filled: Filled::new(lanes, most_bins),
        candidates: Vec::with_capacity(BATCH + most_bins),
        costs: Vec::with_capacity(BATCH + most_bins),
        sets: Sums::new(lanes, BATCH + most_bins),
        gains: Vec::new(),
        leaders: vec![None; table.columns.len()],
    };
    columns().for_each(|column| scan.offer_column(column));
    scan.value_batch();
    let mut leaders: Vec<Leader> = scan.leaders.iter().flatten().copied().collect();
    let by_net = |left: &Leader, right: &Leader| {
        right.net.total_cmp(&left.net).then(left.candidate.column.cmp(&right.candidate.column))
    };
    if leaders.len() > few {
        leaders.select_nth_unstable_by(few, by_net);
        leaders.truncate(few);
    }
    leaders.sort_by(by_net);
    leaders.into_iter().map(|leader| scan.pick(leader)).collect()
}

impl<M: Merit> Scan<'_, M> {
    fn offer_column(&mut self, position: usize) {
        let column = &self.scope.table.columns[position];
        self.filled.load(self.scope.table, self.histogram, position);
        if self.filled.bins.len() < 2 {
            return;
        }
        let is_ordered = !matches!(column.kind, Kind::Levels { is_ordered: false, .. });
        if is_ordered || column.trend != 0 {
            self.offer_thresholds(position);
        }
        if self.filled.has_gaps() && self.scope.gaps {
            let cost = self.scope.tariff.of_gaps(position) + self.scope.tariff.price;
            self.offer_place(position, self.filled.present, cost);
        }
        if column.trend != 0 {
            return;
        }
        if is_ordered && self.scope.intervals && self.filled.present > 2 {
            self.offer_intervals(position);
        }
        for bin in &column.special {
            if let Ok(place) = self.filled.bins.binary_search(bin) {
                let (tariff, value) =
                    (self.scope.tariff, column.values[column.starts[*bin as usize] as usize]);
                self.offer_place(
                    position,
                    place,
                    tariff.of_value(self.scope.table, position, value) + tariff.price,
                );
            }
        }
        if let Kind::Levels { .. } = column.kind {
            self.offer_levels(position);
        }
    }

    /// Makes room for more candidates of a column, whose sums the caller writes from the place
    /// returned. `holds_gaps` tells whether a set has the missing values.
    fn add(&mut self, column: usize, shapes: impl Iterator<Item = (Shape, bool, f64)>) -> usize {
        if self.candidates.len() >= BATCH {
            self.value_batch();
        }
        let (start, bars_gaps) =
            (self.candidates.len(), self.filled.has_gaps() && !self.scope.gaps);
        for (shape, holds_gaps, cost) in shapes {
            let has_opposite = !matches!(shape, Shape::Between { .. });
            let sides = [!(bars_gaps && holds_gaps), has_opposite && (holds_gaps || !bars_gaps)];
            self.candidates.push(Candidate { column: column as u32, shape, sides });
            self.costs.push(cost);
        }
        self.sets.len = self.candidates.len();
        start
    }

    /// Writes the running sums over some places, starting from the sums of the place `base`.
    fn write_running_sums(
        &mut self,
        start: usize,
        base: Option<usize>,
        places: impl Iterator<Item = usize> + Clone,
    ) {
        let end = self.sets.len;
        for lane in 0..self.histogram.whole.len() {
            let sums = self.filled.sums.lane(lane);
            let mut total = base.map_or(0.0, |place| sums[place]);
            for (slot, place) in self.sets.lane_mut(lane)[start..end].iter_mut().zip(places.clone())
            {
                total += sums[place];
                *slot = total;
            }
        }
    }

    fn offer_thresholds(&mut self, column: usize) {
        let (present, tariff) = (self.filled.present, self.scope.tariff);
        let cost = tariff.of_bounds(column, 1) + tariff.price;
        for with_gaps in [false, true].into_iter().take(1 + self.filled.has_gaps() as usize) {
            let shapes =
                (1..present as u32).map(|end| (Shape::Below { end, with_gaps }, with_gaps, cost));
            let start = self.add(column, shapes);
            self.write_running_sums(start, with_gaps.then_some(present), 0..present);
        }
    }

    fn offer_place(&mut self, column: usize, place: usize, cost: f64) {
        let shape = (Shape::Only { place: place as u32 }, place == self.filled.present, cost);
        let start = self.add(column, [shape].into_iter());
        self.write_running_sums(start, None, place..place + 1);
    }

    /// The runs of the greatest and the least total excess, by Kadane's method.
    fn offer_intervals(&mut self, column: usize) {
        let (present, tariff) = (self.filled.present, self.scope.tariff);
        let Some(&ordering) = self.orderings.first() else { return };
        let (mut total, mut lowest, mut highest) = (0.0, (0.0, 0), (0.0, 0));
        let mut runs = [(0.0, 0, 0); 2];
        for ((excess, _), end) in
            self.filled.excesses(&self.histogram.whole, ordering).take(present).zip(1..)
        {
            total += excess;
            runs[0] = if total - lowest.0 > runs[0].0 {
                (total - lowest.0, lowest.1, end)
            } else {
                runs[0]
            };
            runs[1] = if highest.0 - total > runs[1].0 {
                (highest.0 - total, highest.1, end)
            } else {
                runs[1]
            };
            lowest = if total <= lowest.0 { (total, end) } else { lowest };
            highest = if total >= highest.0 { (total, end) } else { highest };
        }
        for (_, start, end) in
            runs.into_iter().filter(|&(_, start, end)| start > 0 && end < present)
        {
            let cost = tariff.of_bounds(column, 2) + 2.0 * tariff.price;
            let shape = Shape::Between { start: start as u32, end: end as u32 };
            let slot = self.add(column, [(shape, false, cost)].into_iter());
            for lane in 0..self.histogram.whole.len() {
                self.sets.lane_mut(lane)[slot] =
                    self.filled.sums.lane(lane)[start..end].iter().sum();
            }
        }
    }

    fn offer_levels(&mut self, column: usize) {
        let (present, tariff) = (self.filled.present, self.scope.tariff);
        let levels = self.scope.table.columns[column].values.len();
        let room = self.scope.room;
        let cost = |names: usize| match size_of_set(names) {
            size if size > room => f64::INFINITY,
            size => tariff.of_set(column, levels, names) + tariff.price * size as f64,
        };
        let of_one = cost(1);
        let start = self
            .add(column, (0..present as u32).map(|place| (Shape::Only { place }, false, of_one)));
        for lane in 0..self.histogram.whole.len() {
            self.sets.lane_mut(lane)[start..start + present]
                .copy_from_slice(&self.filled.sums.lane(lane)[..present]);
        }
        if self.filled.bins.len() < 4 {
            return;
        }
        for ordering in 0..self.orderings.len() {
            let order = self.filled.order(&self.histogram.whole, self.orderings[ordering]);
            let gaps_from =
                order.iter().position(|&place| place as usize == present).unwrap_or(order.len());
            let shape = |end: usize| {
                let inside = end - (end > gaps_from) as usize;
                let shape = Shape::Leading { end: end as u32, ordering: ordering as u8 };
                (shape, end > gaps_from, cost(inside.min(present - inside)))
            };
            let start = self.add(column, (1..order.len()).map(shape));
            self.write_running_sums(start, None, order.iter().map(|&place| place as usize));
        }
    }

    fn value_batch(&mut self) {
        self.gains.resize(self.candidates.len(), 0.0);
        for is_inverted in [false, true].into_iter().take(2 - M::IS_SYMMETRIC as usize) {
            if is_inverted {
                self.sets.invert(&self.histogram.whole);
            }
            self.merit.gains(&self.sets, &self.histogram.whole, &mut self.gains);
            let (mut column, mut to_beat) = (u32::MAX, 0.0);
            for ((&candidate, &gain), cost) in
                self.candidates.iter().zip(&self.gains).zip(&self.costs)
            {
                if candidate.column != column {
                    column = candidate.column;
                    to_beat = self.leaders[column as usize].map_or(f64::MIN, |leader| leader.net);
                }
                let net = gain.abs() - cost;
                if net > to_beat + 1e-9 && self.allows(candidate, is_inverted, gain) {
                    self.leaders[column as usize] =
                        Some(Leader { candidate, is_inverted, gain, net });
                    to_beat = net;
                }
            }
        }
        self.candidates.clear();
        self.costs.clear();
    }

    fn allows(&self, candidate: Candidate, is_inverted: bool, gain: f64) -> bool {
        let trend = match candidate.shape {
            Shape::Below { .. } => self.scope.table.columns[candidate.column as usize].trend,
            _ => 0,
        };
        let signs = [self.scope.sign, if is_inverted { trend } else { -trend }];
        gain != 0.0
            && candidate.sides[is_inverted as usize]
            && signs.iter().all(|&sign| sign as f64 * gain >= 0.0)
    }

    fn pick(&mut self, Leader { candidate, is_inverted, gain, net }: Leader) -> Pick {
        let position = candidate.column as usize;
        self.filled.load(self.scope.table, self.histogram, position);
        let (column, filled) = (&self.scope.table.columns[position], &self.filled);
        let first_rank = |place: u32| column.starts[filled.bins[place as usize] as usize] as usize;
        let last_rank =
            |place: u32| column.starts[filled.bins[place as usize] as usize + 1] as usize - 1;
        let cut_before = |place: u32| column.cut_between(last_rank(place - 1), first_rank(place));
        let of =
            |values, missing: bool| Condition::new(position, values, missing && filled.has_gaps());
        let of_places =
            |inside: &[u32]| name_levels((position, column), filled, inside, is_inverted);
        let [own, other] = match (candidate.shape, column.kind) {
            (Shape::Between { start, end }, _) => {
                let values =
                    Values::Interval { above: cut_before(start), at_most: cut_before(end) };
                return Pick { condition: of(values, false), opposite: None, gain, net };
            }
            (Shape::Below { end, with_gaps }, Kind::Levels { is_ordered: false, .. }) => of_places(
                &(0..end).chain(with_gaps.then_some(filled.present as u32)).collect::<Vec<_>>(),
            ),
            (Shape::Below { end, with_gaps }, _) => {
                let cut = cut_before(end);
                [of(Values::at_most(cut), with_gaps), of(Values::above(cut), !with_gaps)]
            }
            (Shape::Only { place }, Kind::Number(_)) if (place as usize) < filled.present => {
                let values = Values::equal_to(column.values[first_rank(place)]);
                [of(values.clone(), false), Condition { negated: true, ..of(values, true) }]
            }
            (Shape::Only { place }, _) => of_places(&[place]),
            (Shape::Leading { end, ordering }, _) => of_places(
                &filled.order(&self.histogram.whole, self.orderings[ordering as usize])
                    [..end as usize],
            ),
        };
        let (condition, opposite) = if is_inverted { (other, own) } else { (own, other) };
        Pick { condition, opposite: Some(opposite), gain, net }
    }
}
