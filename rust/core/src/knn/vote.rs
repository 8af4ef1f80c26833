//! Counts the votes of ordered neighbours, for several k at once.

use super::TIE;
use super::cloud::Cloud;

pub(super) struct Ballot<'a> {
    /// The worth of one vote for each class.
    worth: &'a [u64],
    pub counts: Vec<u64>,
    /// The squared distance of each class's nearest voter.
    nearest: Vec<f64>,
    /// Classes with a vote, in the order of their first.
    voted: Vec<u16>,
    /// How many of the neighbouring points have voted.
    pub voters: usize,
}

impl<'a> Ballot<'a> {
    pub fn new(worth: &'a [u64]) -> Self {
        Self {
            worth,
            counts: vec![0; worth.len()],
            nearest: vec![0.0; worth.len()],
            voted: Vec::new(),
            voters: 0,
        }
    }

    /// The class with most votes; then with the nearest voter; then the first.
    fn winner(&self, most: u64) -> u16 {
        let mut tied =
            self.voted.iter().copied().filter(|&class| self.counts[class as usize] == most);
        let first = tied.next().unwrap_or(0);
        let limit = self.nearest[first as usize] * TIE;
        tied.take_while(|&class| self.nearest[class as usize] <= limit).fold(first, u16::min)
    }

    /// Calls `report(place of k, winner)` for each of the rising `ks`, and leaves the counts of the
    /// last. `own` is the point and class of a row that leaves itself out. Without `distances`,
    /// every point is one row and none are tied.
    #[inline(always)]
    pub fn count(
        &mut self,
        (cloud, points, distances): (&Cloud, &[u32], &[f64]),
        own: Option<(u32, u16)>,
        ks: &[usize],
        mut report: impl FnMut(usize, u16),
    ) {
        self.voted.drain(..).for_each(|class| self.counts[class as usize] = 0);
        let distance = |place: usize| distances.get(place).copied().unwrap_or(place as f64);
        let (mut next, mut rows, mut most, mut limit, mut winner) = (0, 0, 0, -1.0, 0);
        for (place, &k) in ks.iter().enumerate() {
            // After ties the k-th row may already have voted; it still sets the limit.
            let before = next;
            if rows >= k && !distances.is_empty() {
                limit =
                    self.kth_distance((cloud, &points[..next], distances), (own, rows), k) * TIE;
            }
            while next < points.len() && (rows < k || distance(next) <= limit) {
                let short = rows < k;
                for &(class, count) in cloud.members(points[next] as usize) {
                    let count = count - (own == Some((points[next], class))) as u32;
                    let votes = &mut self.counts[class as usize];
                    if *votes == 0 && count > 0 {
                        self.nearest[class as usize] = distance(next);
                        self.voted.push(class);
                    }
                    *votes += count as u64 * self.worth[class as usize];
                    (rows, most) = (rows + count as usize, most.max(*votes));
                }
                limit = if short { distance(next) * TIE } else { limit };
                next += 1;
            }
            if next > before {
                winner = self.winner(most);
            }
            report(place, winner);
        }
        self.voters = next;
    }

    /// The distance of the k-th row, when `points` already hold `rows` rows, which is k or more.
    #[inline(always)]
    fn kth_distance(
        &self,
        (cloud, points, distances): (&Cloud, &[u32], &[f64]),
        (own, mut rows): (Option<(u32, u16)>, usize),
        k: usize,
    ) -> f64 {
        for (&point, &distance) in points.iter().zip(distances).rev() {
            rows -= cloud.row_range(point as usize).len()
                - own.is_some_and(|own| own.0 == point) as usize;
            if rows < k {
                return distance;
            }
        }
        0.0
    }
}

/// The vote on one training row among untied single rows, without a branch. Adds to `wrong[i]` if
/// the nearest `i + 1` outvote `own`, and returns the final votes of `own` and of its best rival.
#[inline(always)]
pub(super) fn duel(
    classes: impl Iterator<Item = u16>,
    own: u16,
    (worth, scores): (&[u64], &mut [u64]),
    wrong: &mut [u64],
) -> (u64, u64) {
    const VOTE: u64 = 1 << 22;
    scores.fill(0);
    let (mut mine, mut rival) = (0, 0);
    // A score is the votes, above a mark that is higher for an earlier first vote.
    for ((class, wrong), mark) in classes.zip(wrong).zip((0..VOTE).rev()) {
        let score = &mut scores[class as usize];
        *score = mark.max(*score) + VOTE * worth[class as usize];
        mine = std::hint::select_unpredictable(class == own, *score, mine);
        rival = std::hint::select_unpredictable(class == own, rival, rival.max(*score));
        *wrong += (rival > mine) as u64 * worth[own as usize];
    }
    (mine / VOTE, rival / VOTE)
}
