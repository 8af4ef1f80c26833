//! The votes on new rows, and on training rows that leave themselves out.

use fearless_simd::Simd;

use super::Variable;
use super::cloud::Cloud;
use super::near::Near;
use super::neighbours::NeighbourSearch;
use super::scan::GROUP;
use super::tree::WIDTH;
use super::vote::Ballot;
use crate::Result;
use crate::column::Labels;
use crate::engine::{Engine, spans};

const BATCH: usize = 512;

/// The training rows in the space of the chosen variables, ready for queries.
pub struct Index {
    cloud: Cloud,
    labels: Vec<u16>,
    classes: usize,
    worth: Vec<u64>,
}

#[derive(Default)]
pub struct Votes {
    pub winners: Vec<u16>,
    /// By query, then class.
    pub counts: Vec<u64>,
    /// For each query, the nearest training rows that voted, with their distances.
    pub voters: Vec<Vec<(u32, f64)>>,
}

/// One query: where its answer goes, a point near it, and its class if it is that point's row.
type Query = (u32, u32, Option<u16>);

impl Index {
    pub fn new(
        engine: &Engine,
        variables: &[Variable],
        weights: &[f64],
        labels: Labels,
        worth: Vec<u64>,
    ) -> Result<Self> {
        let cloud = Cloud::new(engine, &variables.iter().collect::<Vec<_>>(), weights, labels)?;
        Ok(Self { cloud, labels: labels.codes.to_vec(), classes: labels.classes, worth })
    }

    /// Votes on rows given as one column for each variable. Lists up to `max_voters` for each.
    pub fn predict(
        &self,
        engine: &Engine,
        columns: &[&[f64]],
        k: usize,
        max_voters: usize,
    ) -> Result<Votes> {
        let (cloud, rows) = (&self.cloud, columns[0].len());
        let read = |row: u32, _: u32, out: &mut [f64]| {
            out.iter_mut()
                .zip(&cloud.sources)
                .for_each(|(x, &source)| *x = columns[source][row as usize])
        };
        let homes = engine.map(spans(0..rows, 4096), |rows| {
            let (mut query, mut coarse, mut near) =
                (vec![0.0; columns.len()], vec![0.0; columns.len()], Near::default());
            let home = |row: usize| {
                read(row as u32, 0, &mut query);
                cloud.coarsen(&query, &mut coarse);
                let on_line = || cloud.line().0.partition_point(|&value| value < query[0]);
                (
                    row as u32,
                    cloud
                        .tree
                        .as_ref()
                        .map_or_else(on_line, |tree| tree.home_leaf(&coarse, &mut near) * WIDTH)
                        as u32,
                    None,
                )
            };
            Ok(rows.map(home).collect::<Vec<Query>>())
        })?;
        let mut queries = homes.concat();
        queries.sort_unstable_by_key(|&(_, home, _)| home);
        self.answer(engine, &queries, read, (k, max_voters))
    }

    /// Votes on each training row, which leaves out itself but not its twins.
    pub fn leave_one_out(&self, engine: &Engine, k: usize) -> Result<Votes> {
        let cloud = &self.cloud;
        let rows_of = |point: usize| {
            cloud.rows[cloud.row_range(point)]
                .iter()
                .map(move |&row| (row, point as u32, Some(self.labels[row as usize])))
        };
        let queries: Vec<Query> = (0..cloud.points()).flat_map(rows_of).collect();
        self.answer(
            engine,
            &queries,
            |_, point, out| out.copy_from_slice(cloud.point(point as usize)),
            (k, 0),
        )
    }

    fn answer(
        &self,
        engine: &Engine,
        queries: &[Query],
        read: impl Fn(u32, u32, &mut [f64]) + Sync,
        (k, max_voters): (usize, usize),
    ) -> Result<Votes> {
        engine.plan(queries.len());
        let parts = engine.map(queries.chunks(BATCH), |batch| {
            let dimensions = self.cloud.sources.len();
            let mut places = vec![0.0; batch.len() * dimensions];
            for (&(row, home, _), place) in batch.iter().zip(places.chunks_mut(dimensions)) {
                read(row, home, place);
            }
            let votes = vectorised!(simd => self.answer_batch(simd, engine, batch, &places, (k, max_voters)))?;
            engine.advance(batch.len());
            Ok(votes)
        })?;
        let voters = vec![Vec::new(); if max_voters > 0 { queries.len() } else { 0 }];
        let mut all = Votes {
            winners: vec![0; queries.len()],
            counts: vec![0; queries.len() * self.classes],
            voters,
        };
        for (batch, part) in queries.chunks(BATCH).zip(parts) {
            let mut voters = part.voters.into_iter();
            for ((&(row, ..), winner), counts) in
                batch.iter().zip(part.winners).zip(part.counts.chunks(self.classes))
            {
                all.winners[row as usize] = winner;
                all.counts[row as usize * self.classes..][..self.classes].copy_from_slice(counts);
                if let Some(voters) = voters.next() {
                    all.voters[row as usize] = voters;
                }
            }
        }
        Ok(all)
    }

    /// `places` holds the coordinates of the queries, one after another.
    #[inline(always)]
    fn answer_batch<S: Simd>(
        &self,
        simd: S,
        engine: &Engine,
        batch: &[Query],
        places: &[f64],
        (k, max_voters): (usize, usize),
    ) -> Result<Votes> {
        let (cloud, dimensions) = (&self.cloud, self.cloud.sources.len());
        let mut neighbours = NeighbourSearch::new(cloud, k + batch[0].2.is_some() as usize);
        let mut ballot = Ballot::new(&self.worth);
        let mut votes = Votes::default();
        let mut last: &[f64] = &[];
        for (group, places) in batch.chunks(GROUP).zip(places.chunks(GROUP * dimensions)) {
            engine.check()?;
            neighbours.look_ahead(simd, places.chunks(dimensions));
            for (slot, (&(_, home, class), query)) in
                group.iter().zip(places.chunks(dimensions)).enumerate()
            {
                if query != last {
                    neighbours.find(simd, query, slot, home as usize);
                    last = query;
                }
                let own = class.map(|class| (home, class));
                let nearest = (cloud, &neighbours.points[..], &neighbours.distances[..]);
                ballot.count(nearest, own, &[k], |_, winner| votes.winners.push(winner));
                votes.counts.extend_from_slice(&ballot.counts);
                if max_voters > 0 {
                    votes.voters.push(self.voters(
                        query,
                        &neighbours.points[..ballot.voters],
                        max_voters,
                    ));
                }
            }
        }
        Ok(votes)
    }

    fn voters(&self, query: &[f64], points: &[u32], limit: usize) -> Vec<(u32, f64)> {
        let cloud = &self.cloud;
        let rows_of = |&point: &u32| {
            let distance = cloud.distance(query, point as usize).sqrt();
            cloud.rows[cloud.row_range(point as usize)].iter().map(move |&row| (row, distance))
        };
        points.iter().flat_map(rows_of).take(limit).collect()
    }
}
