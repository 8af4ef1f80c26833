//! One cut for each pair of classes whose means are neighbours; equal means keep class order.

use super::profile::{crowded, mass};
use super::{Cell, Step, entropy};

struct Class {
    mean: f64,
    cells: Vec<Cell>,
}

fn classes_by_mean(cells: &[Cell], classes: usize) -> Vec<Class> {
    let mut groups = vec![Vec::new(); classes];
    cells.iter().for_each(|cell| groups[cell.class as usize].push(*cell));
    let class = |cells: Vec<Cell>| {
        let (total, origin) = (mass(&cells), cells[cells.len() / 2].low);
        let mut shift =
            cells.iter().map(|cell| cell.mass * (cell.mean() - origin)).sum::<f64>() / total;
        if !shift.is_finite() {
            shift = cells.iter().map(|cell| cell.mass / total * cell.mean()).sum::<f64>() - origin;
        }
        Class { mean: origin + shift, cells }
    };
    let mut classes: Vec<Class> =
        groups.into_iter().filter(|cells| !cells.is_empty()).map(class).collect();
    classes.sort_by(|left, right| left.mean.total_cmp(&right.mean));
    classes
}

/// Drops cuts that differ only by the rounding of equal means.
fn distinct(mut cuts: Vec<f64>) -> Step {
    cuts.dedup_by(|next, last| (*next - *last).abs() <= 4.0 * f64::EPSILON * last.abs());
    Step::Points(cuts)
}

pub(super) fn between_means(cells: &[Cell], classes: usize) -> Step {
    let cuts = classes_by_mean(cells, classes)
        .array_windows()
        .map(|[lower, upper]| lower.mean.midpoint(upper.mean))
        .collect();
    distinct(cuts).unless_open(crowded(cells))
}

pub(super) fn least_entropy(cells: &[Cell], classes: usize) -> Step {
    let (mut gaps, mut hiding, mut wanted) = (Vec::new(), Vec::new(), crowded(cells));
    for pair in classes_by_mean(cells, classes).windows(2) {
        let relabel =
            |class: u16| pair[class as usize].cells.iter().map(move |cell| Cell { class, ..*cell });
        let mut both: Vec<Cell> = relabel(0).chain(relabel(1)).collect();
        both.sort_by(|left, right| left.low.total_cmp(&right.low));
        if let Some(split) = entropy::best_split(&both, 2, f64::INFINITY, &mut hiding) {
            // A closed bucket's ends may belong to other classes, which would narrow the gap.
            let sides = [both[split.index - 1], both[split.index]];
            wanted.extend(
                sides.iter().filter(|cell| classes > 2 && cell.is_closed()).map(|cell| cell.low),
            );
            gaps.push((sides[0].high, sides[1].low));
        }
    }
    wanted.extend(hiding.into_iter().map(|(low, _)| low));
    Step::Gaps(gaps).unless_open(wanted)
}

pub(super) fn even_odds(cells: &[Cell], classes: usize) -> Step {
    let (mut cuts, mut wanted) = (Vec::new(), crowded(cells));
    for pair in classes_by_mean(cells, classes).windows(2) {
        let origin = pair[0].mean.midpoint(pair[1].mean);
        let both = || {
            pair.iter()
                .zip([0.0, 1.0])
                .flat_map(|(class, y)| class.cells.iter().map(move |cell| (cell, y)))
        };
        let scale =
            both().map(|(cell, _)| (cell.mean() - origin).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let points: Vec<Point> = both()
            .map(|(cell, y)| Point { x: (cell.mean() - origin) / scale, y, mass: cell.mass })
            .collect();
        let (intercept, slope) = fit_logistic(&points);
        // A bucket stands in for its rows only where the fitted curve is nearly straight across it.
        let predictor = |value: f64| intercept + slope * (value - origin) / scale;
        let bends = |cell: &&Cell| {
            let (from, to) = (predictor(cell.low), predictor(cell.high));
            let nearest = if from * to < 0.0 { 0.0 } else { from.abs().min(to.abs()) };
            (to - from).abs() > 0.05 * (nearest / 4.0).exp()
        };
        wanted.extend(both().map(|(cell, _)| cell).filter(bends).map(|cell| cell.low));
        let cut = origin - intercept / slope * scale;
        cuts.push(if cut.is_finite() && slope.abs() > 1e-12 {
            cut.max(pair[0].mean).min(pair[1].mean)
        } else {
            origin
        });
    }
    distinct(cuts).unless_open(wanted)
}

struct Point {
    x: f64,
    y: f64,
    mass: f64,
}

/// The probability at a linear predictor, and its derivative; both are held past 30.
fn logistic(predictor: f64) -> (f64, f64) {
    if predictor.abs() > 30.0 {
        let odds = if predictor < 0.0 { f64::EPSILON } else { 1.0 / f64::EPSILON };
        return (odds / (1.0 + odds), f64::EPSILON);
    }
    let odds = predictor.exp();
    (odds / (1.0 + odds), odds / ((1.0 + odds) * (1.0 + odds)))
}

/// Intercept and slope by reweighted least squares, with the start and the stopping rule of R's
/// `glm`. Those decide the answer when the classes are separable.
fn fit_logistic(points: &[Point]) -> (f64, f64) {
    let (mut line, mut previous) = (None, f64::INFINITY);
    let mut working = vec![(0.0, 0.0); points.len()];
    for _ in 0..25 {
        let mut deviance = 0.0;
        for (point, slot) in points.iter().zip(&mut working) {
            let predictor = line
                .map_or((2.0 * point.y - 1.0) * 3f64.ln(), |(intercept, slope): (f64, f64)| {
                    intercept + slope * point.x
                });
            let (probability, derivative) = logistic(predictor);
            deviance -=
                2.0 * point.mass * if point.y > 0.0 { probability } else { 1.0 - probability }.ln();
            let weight = point.mass * derivative * derivative / (probability * (1.0 - probability));
            *slot = (weight, predictor + (point.y - probability) / derivative);
        }
        if (deviance - previous).abs() / (deviance + 0.1) < 1e-8 {
            break;
        }
        previous = deviance;
        line = Some(weighted_line(points, &working));
    }
    line.unwrap_or_default()
}

/// Least squares for `(weight, response)` pairs.
fn weighted_line(points: &[Point], working: &[(f64, f64)]) -> (f64, f64) {
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        points
            .iter()
            .zip(working)
            .map(|(point, &(weight, z))| weight * term(point.x, z))
            .sum::<f64>()
    };
    let total = sum(&|_, _| 1.0);
    let (mean_x, mean_z) = (sum(&|x, _| x) / total, sum(&|_, z| z) / total);
    let slope = sum(&|x, z| (x - mean_x) * (z - mean_z)) / sum(&|x, _| (x - mean_x) * (x - mean_x));
    (mean_z - slope * mean_x, slope)
}
