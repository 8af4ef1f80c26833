//! The leave-one-out errors of a set of variables.
//!
//! Errors only grow as rows are visited, so a candidate is dropped, exactly, once its errors at
//! every k pass the best so far. Visiting the hardest rows first brings that moment forward.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::Variable;
use super::cloud::Cloud;
use super::neighbours::NeighbourSearch;
use super::scan::GROUP;
use super::screen::{Floor, MIN_CANDIDATES, floors};
use super::vote::{Ballot, duel};
use crate::Result;
use crate::column::Labels;
use crate::engine::Engine;

/// Rows fall in this many grades, from the hardest to the easiest.
const GRADES: usize = 8;
/// So many candidates are scored first, to give the screen a mark to beat.
const LEADERS: usize = 4;

/// What became of one candidate.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scored {
    /// For each k; `None` if the candidate was dropped early.
    pub errors: Option<Vec<u64>>,
    /// The share of the rows that it lasted, which hints at its promise in the next step.
    pub lasted: f64,
    /// How hard each row was, kept for the best candidate alone.
    pub grades: Vec<u8>,
}

impl Scored {
    pub fn fewest(&self) -> Option<u64> {
        self.errors.as_ref()?.iter().min().copied()
    }
}

pub struct Scorer<'a> {
    pub engine: &'a Engine,
    pub variables: &'a [Variable<'a>],
    pub labels: Labels<'a>,
    /// What one row of each class counts for, as a vote and as an error. At most 2^20.
    pub worth: &'a [u64],
    /// Rising, and all below the number of rows.
    pub ks: &'a [usize],
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn grade(own: u64, rival: u64) -> u8 {
    let lead = own as f32 / (own + rival).max(1) as f32;
    [0.3, 0.42, 0.5, 0.58, 0.68, 0.8, 0.93].iter().map(|&step| (lead >= step) as u8).sum()
}

/// One thread's share of a candidate.
struct Worker<'a> {
    neighbours: NeighbourSearch<'a>,
    ballot: Ballot<'a>,
    scores: Vec<u64>,
    /// Errors since the last report, for every number of neighbours.
    wrong: Vec<u64>,
    grades: Vec<(u32, u8)>,
}

impl Scorer<'_> {
    /// Scores `(column, set)` candidates in the order given. Only one with at most `max_errors`
    /// can win, and the leftmost column wins ties; the others may be dropped early.
    pub fn score_step(
        &self,
        candidates: &[(usize, Vec<usize>)],
        weights: &[f64],
        grades: &[u8],
        max_errors: u64,
    ) -> Result<Vec<Scored>> {
        let best = Mutex::new((max_errors, usize::MAX));
        let results = Mutex::new(vec![
            Scored { errors: None, lasted: 0.0, grades: Vec::new() };
            candidates.len()
        ]);
        self.engine.plan(candidates.len());
        let score = |(place, floor): (usize, Floor)| {
            let (column, set) = &candidates[place];
            let is_beaten = |errors| (errors, *column) > *lock(&best);
            let mut scored = if is_beaten(floor.errors) {
                Scored { errors: None, lasted: floor.lasted, grades: Vec::new() }
            } else {
                self.score(set, weights, grades, is_beaten)?
            };
            let (mut results, mut best) = (lock(&results), lock(&best));
            match scored.fewest().map(|errors| (errors, *column)) {
                Some(own) if own < *best => {
                    *best = own;
                    results.iter_mut().for_each(|beaten| beaten.grades = Vec::new());
                }
                _ => scored.grades = Vec::new(),
            }
            results[place] = scored;
            self.engine.advance(1);
            Ok(true)
        };
        let score_in_order = |queue: Vec<(usize, Floor)>| {
            self.engine.in_order(queue.len(), || (), |(), next| score(queue[next]))
        };
        let leaders = if candidates.len() > MIN_CANDIDATES { LEADERS } else { candidates.len() };
        score_in_order((0..leaders).map(|place| (place, Floor::default())).collect())?;
        let mark = lock(&best).0;
        let floors = floors(self, &candidates[leaders..], (weights, grades), mark)?;
        let mut queue: Vec<_> = (leaders..).zip(floors).collect();
        queue.sort_by_key(|(_, floor)| floor.errors);
        score_in_order(queue)?;
        Ok(results.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// Scores one set, giving up once `is_beaten` by its fewest errors so far.
    pub fn score(
        &self,
        set: &[usize],
        weights: &[f64],
        grades: &[u8],
        is_beaten: impl Fn(u64) -> bool + Sync,
    ) -> Result<Scored> {
        if set.is_empty() {
            return Ok(self.score_majority());
        }
        let (variables, weights): (Vec<_>, Vec<_>) =
            set.iter().map(|&column| (&self.variables[column], weights[column])).unzip();
        let cloud = Cloud::new(self.engine, &variables, &weights, self.labels)?;
        let order = hardest_first(&cloud, grades);
        let batches: Vec<&[u32]> =
            order.chunks((order.len() / 64).clamp(16, 256).next_multiple_of(GROUP)).collect();
        let (most, totals) = (self.ks[self.ks.len() - 1], Mutex::new((vec![0; self.ks.len()], 0)));
        let worker = || {
            let (neighbours, classes) =
                (NeighbourSearch::new(&cloud, most + 1), self.labels.classes);
            Worker {
                neighbours,
                ballot: Ballot::new(self.worth),
                scores: vec![0; classes],
                wrong: vec![0; most],
                grades: Vec::new(),
            }
        };
        let workers = self.engine.in_order(batches.len(), worker, |worker, batch| {
            vectorised!(simd => for group in batches[batch].chunks(GROUP) {
                worker.neighbours.look_ahead(simd, group.iter().map(|&point| cloud.point(point as usize)));
                for (slot, &point) in group.iter().enumerate() {
                    worker.neighbours.find(simd, cloud.point(point as usize), slot, point as usize);
                    self.judge(&cloud, point, worker);
                }
            });
            let (errors, done) = &mut *lock(&totals);
            errors.iter_mut().zip(self.ks).for_each(|(errors, &k)| *errors += worker.wrong[k - 1]);
            worker.wrong.fill(0);
            *done += batches[batch].len();
            Ok(!is_beaten(errors.iter().copied().min().unwrap_or(0)))
        })?;
        let (errors, done) = totals.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (complete, mut grades) = (done == order.len(), Vec::new());
        if complete {
            grades.resize(self.labels.rows(), 0);
            for &(point, grade) in workers.iter().flat_map(|worker| &worker.grades) {
                cloud.rows[cloud.row_range(point as usize)]
                    .iter()
                    .for_each(|&row| grades[row as usize] = grade);
            }
        }
        Ok(Scored {
            errors: complete.then_some(errors),
            lasted: done as f64 / order.len() as f64,
            grades,
        })
    }

    /// Adds the errors of one point's rows, whose neighbours the worker holds.
    #[inline(always)]
    fn judge(&self, cloud: &Cloud, point: u32, worker: &mut Worker) {
        let (points, distances) = (&worker.neighbours.points[..], &worker.neighbours.distances[..]);
        if distances.is_empty() {
            let classes = points[1..].iter().map(|&other| cloud.sole_class[other as usize]);
            let (own, rival) = duel(
                classes,
                cloud.sole_class[point as usize],
                (self.worth, &mut worker.scores),
                &mut worker.wrong,
            );
            return worker.grades.push((point, grade(own, rival)));
        }
        let mut hardest = u8::MAX;
        for &(class, rows) in cloud.members(point as usize) {
            let mut winner = class;
            worker.ballot.count(
                (cloud, points, distances),
                Some((point, class)),
                self.ks,
                |place, elected| {
                    worker.wrong[self.ks[place] - 1] +=
                        if elected == class { 0 } else { rows as u64 * self.worth[class as usize] };
                    winner = elected;
                },
            );
            let (counts, others) = (
                &worker.ballot.counts,
                worker
                    .ballot
                    .counts
                    .iter()
                    .enumerate()
                    .filter(|&(other, _)| other != class as usize),
            );
            hardest = hardest.min(grade(
                counts[class as usize],
                others.map(|(_, &votes)| votes).max().unwrap_or(0) + (winner != class) as u64,
            ));
        }
        worker.grades.push((point, hardest));
    }

    /// With no variable, every row is given the commonest class.
    fn score_majority(&self) -> Scored {
        let mut counts = vec![0; self.labels.classes];
        self.labels
            .codes
            .iter()
            .for_each(|&class| counts[class as usize] += self.worth[class as usize]);
        let errors = counts.iter().sum::<u64>() - counts.iter().max().unwrap_or(&0);
        Scored { errors: Some(vec![errors; self.ks.len()]), lasted: 1.0, grades: Vec::new() }
    }
}

/// The points by their hardest row, and within a grade in their own order, which keeps
/// consecutive queries close together.
fn hardest_first(cloud: &Cloud, grades: &[u8]) -> Vec<u32> {
    let mut by_grade: [Vec<u32>; GRADES] = Default::default();
    for point in 0..cloud.points() {
        let grades =
            cloud.rows[cloud.row_range(point)].iter().filter_map(|&row| grades.get(row as usize));
        by_grade[*grades.min().unwrap_or(&0) as usize].push(point as u32);
    }
    by_grade.concat()
}
