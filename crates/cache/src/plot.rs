//! The miss ratio over time, as SVG: a panel for the moments after each change of popularity.

use planecrypt_plot::{Axis, COLOURS, Line, Lines, Panel, Stroke, svg};

use crate::{PERIOD, Run};

/// Plots runs that had the same settings.
pub fn plot(runs: &[Run]) -> String {
    let spans = runs
        .iter()
        .flat_map(|run| &run.miss_ratio)
        .filter_map(|points| Some(points.last()?.0 - points.first()?.0));
    let span = spans.fold(0.0, f64::max);
    let party = if runs.iter().any(|run| run.altered > 0) {
        ", with a party on the path"
    } else {
        ""
    };
    let panel = |change: usize| {
        let start = change as f64 * PERIOD;
        let curve = |ratios: &[Vec<(f64, f64)>]| {
            let points = ratios.get(change).map_or(&[][..], Vec::as_slice);
            let rest = points.last().map(|&(_, ratio)| (start + span, ratio));
            let points = points.iter().copied().chain(rest);
            points
                .map(|(time, ratio)| ((time - start) * 1e3, ratio))
                .collect::<Vec<_>>()
        };
        let mut lines = Vec::new();
        for run in runs {
            let (name, colour) = (run.control.name(), COLOURS[run.control as usize]);
            let label = format!(
                "{name}: {} of {} hits had a wrong value",
                run.wrong_hits, run.hits
            );
            lines.push(Line::new(
                label,
                colour,
                Stroke::Solid,
                curve(&run.miss_ratio),
            ));
            if run.wrong_ratio.iter().flatten().any(|it| it.1 > 0.0) {
                let label = format!("{name}: the share of queries that get one");
                lines.push(Line::new(
                    label,
                    colour,
                    Stroke::Dashed,
                    curve(&run.wrong_ratio),
                ));
            }
        }
        Panel::Lines(Lines {
            title: format!(
                "Cache miss ratio{party}\nsimulated switch, modelled time; less is better"
            ),
            x: Axis::linear(format!("ms after the change at {start} s")),
            y: Axis::linear("Share of queries"),
            lines,
        })
    };
    let changes = runs.first().map_or(0, |run| run.miss_ratio.len());
    svg(&(0..changes).map(panel).collect::<Vec<_>>(), 3)
}
