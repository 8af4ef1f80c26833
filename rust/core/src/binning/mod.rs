//! The cuts of numeric columns, without sorting the columns.
//!
//! Every method reads a *profile*: the column as sorted buckets with their rows of each class.
//! It either finds its cuts there or names the buckets that could still change them. A *probe*
//! then opens those in one more pass over the rows. What a probe finds adds up over blocks of
//! rows, so the same search serves threads, files and clusters, and gives the same cuts.

mod clusters;
mod entropy;
mod holte;
mod optimal;
mod pairs;
mod probe;
mod profile;
mod quantiles;
mod roundest;
mod rounding;
mod single_cut;

pub use probe::{Finding, Probe, run_probes};
pub(crate) use profile::Cell;
pub(crate) use roundest::Rounding;
pub use rounding::Unit;

use crate::Result;
use crate::column::{Labels, Numbers};
use crate::engine::{Engine, spans};
use crate::summary::Summary;
use profile::Profile;

const NEAR_ENOUGH: f64 = 0.001;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Length,
    Content,
    Clusters,
    Naive,
    Logreg,
    InfoGain,
    Optimal,
    Holte,
    Mdlp,
    /// `Mdlp` that does not look inside buckets for the last [`NEAR_ENOUGH`] of the entropy.
    QuickMdlp,
    /// Quantiles rounded more freely: the thresholds that covering rules and trees may test.
    Thresholds,
}

#[derive(Clone)]
pub struct Binning {
    pub method: Method,
    pub bins: usize,
    pub min_bucket: f64,
    /// The rows that one unit of mass stands for; and the same times each class's weight.
    pub unit: f64,
    pub weights: Vec<f64>,
}

/// The bins of one column, exactly as they are printed and applied.
#[derive(Debug, Default, PartialEq)]
pub struct Cuts {
    pub cuts: Vec<f64>,
    /// The ends shown in the outer labels.
    pub low: f64,
    pub high: f64,
    /// The one value in each bin, if the column keeps a level for each value.
    pub values: Option<Vec<f64>>,
    /// Rows by bin and class, as [`crate::count::count_classes`] gives them, if the search saw them.
    pub counts: Option<Vec<u32>>,
}

/// The values on either side of a cut.
pub(crate) type Gap = (f64, f64);

enum Step {
    /// Cuts at computed positions.
    Points(Vec<f64>),
    /// Cuts between neighbouring values.
    Gaps(Vec<Gap>),
    /// The lowest values of the buckets to open.
    Open(Vec<f64>),
}

impl Step {
    fn unless_open(self, wanted: Vec<f64>) -> Self {
        if wanted.is_empty() { self } else { Self::Open(wanted) }
    }
}

impl Method {
    /// A column with at most this many distinct values keeps a level for each.
    pub fn max_values(self, bins: usize) -> usize {
        if matches!(self, Self::Holte | Self::Mdlp | Self::QuickMdlp) { 0 } else { bins }
    }
}

impl Binning {
    fn seeks_single_cut(&self) -> bool {
        self.method == Method::Optimal && self.bins == 2 && self.weights.len() == 2
    }

    fn step(
        &self,
        engine: &Engine,
        profile: &mut Profile,
        holte: &mut holte::Sweep,
    ) -> Result<Step> {
        let (cells, classes) = (&profile.cells[..], self.weights.len());
        Ok(match self.method {
            Method::Length => {
                Step::Points(quantiles::equal_widths(profile.low, profile.high, self.bins))
            }
            Method::Content | Method::Thresholds => quantiles::equal_counts(cells, self.bins),
            Method::Clusters => clusters::between_centres(engine, cells, self.bins)?,
            Method::Naive => pairs::between_means(cells, classes),
            Method::Logreg => pairs::even_odds(cells, classes),
            Method::InfoGain => pairs::least_entropy(cells, classes),
            Method::Optimal => optimal::most_correct(engine, cells, classes, self.bins)?,
            Method::Mdlp => entropy::split_recursively(engine, cells, classes, None)?,
            Method::QuickMdlp => {
                entropy::split_recursively(engine, cells, classes, Some(NEAR_ENOUGH))?
            }
            Method::Holte => holte.advance(profile, classes, self.min_bucket),
        })
    }

    /// The gaps that a method which cuts at gaps chooses among cells of one value each.
    pub(crate) fn gaps_among(&self, engine: &Engine, cells: Vec<Cell>) -> Result<Vec<Gap>> {
        Ok(
            match self.step(engine, &mut Profile::of_values(cells), &mut holte::Sweep::default())? {
                Step::Gaps(gaps) => gaps,
                _ => Vec::new(),
            },
        )
    }
}

/// The search for one column's cuts.
struct CutSearch<'a> {
    binning: &'a Binning,
    summary: &'a Summary,
    unit: Unit,
    profile: Profile,
    holte: holte::Sweep,
    cuts: Option<Cuts>,
}

impl<'a> CutSearch<'a> {
    fn new(binning: &'a Binning, summary: &'a Summary, unit: Unit) -> Self {
        Self {
            binning,
            summary,
            unit,
            profile: Profile::new(summary, binning.unit),
            holte: holte::Sweep::default(),
            cuts: None,
        }
    }

    /// The next probe to run, or `None` once the cuts are known.
    fn advance(&mut self, engine: &Engine) -> Result<Option<Probe>> {
        if self.cuts.is_some() {
            return Ok(None);
        }
        let (binning, summary) = (self.binning, self.summary);
        let few = summary
            .values
            .as_ref()
            .filter(|values| (1..=binning.method.max_values(binning.bins)).contains(&values.len()));
        let step = match few {
            Some(values) => {
                Step::Gaps(values.array_windows().map(|&[low, high]| (low, high)).collect())
            }
            None if summary.low >= summary.high => Step::Gaps(Vec::new()),
            None => match self.profile.unfinished() {
                wanted if binning.method != Method::Length && !wanted.is_empty() => {
                    Step::Open(wanted)
                }
                _ => binning.step(engine, &mut self.profile, &mut self.holte)?,
            },
        };
        let cuts = match step {
            Step::Open(wanted) => return Ok(Some(self.profile.probe(wanted, binning))),
            Step::Gaps(gaps) => self.unit.round_in_gaps(&gaps),
            Step::Points(points) => {
                let exact = 0.02f64.min(1.0 / self.profile.rows.sqrt());
                let slack = if binning.method == Method::Thresholds { 0.25 } else { exact };
                self.unit.round_points(points, (summary.low, summary.high), slack)
            }
        };
        let (low, high) = self.unit.outer_ends(summary.low, summary.high);
        // A level named after one value could not hold an infinity too.
        let values = few.filter(|_| summary.infinite == 0).cloned();
        let saw_every_row =
            matches!(binning.method, Method::Optimal | Method::Mdlp | Method::QuickMdlp)
                && few.is_none()
                && summary.low < summary.high
                && summary.missing + summary.infinite == 0
                && binning.weights.iter().all(|&weight| weight > 0.0);
        let counts = saw_every_row.then(|| self.profile.count(&cuts, &binning.weights));
        self.cuts = Some(Cuts { cuts, low, high, values, counts });
        self.profile = Profile::default();
        Ok(None)
    }
}

/// Finds the cuts of all columns together. `pass` runs a probe on each listed column, in one
/// pass over the rows, wherever they are.
pub fn find_cuts_by_passes(
    engine: &Engine,
    binning: &Binning,
    columns: &[(Summary, Unit)],
    mut pass: impl FnMut(&[(usize, Probe)]) -> Result<Vec<Finding>>,
) -> Result<Vec<Cuts>> {
    let mut searches: Vec<_> =
        columns.iter().map(|(summary, unit)| CutSearch::new(binning, summary, *unit)).collect();
    loop {
        let probes = engine.map(&mut searches, |search| search.advance(engine))?;
        let probes: Vec<_> = probes
            .into_iter()
            .enumerate()
            .filter_map(|(column, probe)| Some((column, probe?)))
            .collect();
        if probes.is_empty() {
            return Ok(searches.into_iter().filter_map(|search| search.cuts).collect());
        }
        for ((column, probe), finding) in probes.iter().zip(pass(&probes)?) {
            searches[*column].profile.refine(probe, finding, &binning.weights);
        }
    }
}

/// Finds the cuts of columns in memory, one at a time so that later passes read from cache.
pub fn find_cuts(
    engine: &Engine,
    binning: &Binning,
    columns: &[(Summary, Unit)],
    numbers: &[&dyn Numbers],
    labels: Labels,
) -> Result<Vec<Cuts>> {
    let interleaved = numbers.iter().any(|column| column.is_interleaved());
    let together = if interleaved && binning.method != Method::Holte {
        columns.len().div_ceil(engine.threads()).clamp(1, 12)
    } else {
        1
    };
    let groups: Vec<_> = spans(0..columns.len(), together).collect();
    let share_rows = groups.len() < engine.threads();
    engine.plan(columns.len());
    let found = engine.map(groups, |group| {
        let numbers = &numbers[group.clone()];
        let cuts = find_cuts_by_passes(engine, binning, &columns[group], |probes| {
            run_probes(engine, probes, numbers, labels, share_rows)
        });
        engine.advance(numbers.len());
        cuts
    })?;
    Ok(found.into_iter().flatten().collect())
}
