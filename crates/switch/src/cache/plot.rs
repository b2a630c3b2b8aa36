//! The miss ratio over time, as SVG: a panel for the moments after each change of popularity.

use super::{PERIOD, Run};

const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 220.0;
const MARGIN: f64 = 56.0;
/// Okabe and Ito's colours, which readers with any colour vision tell apart.
const COLOURS: [&str; 3] = ["#d55e00", "#009e73", "#0072b2"];

/// Plots runs that had the same settings.
pub fn plot(runs: &[Run]) -> String {
    let spans = runs
        .iter()
        .flat_map(|run| &run.miss_ratio)
        .filter_map(|points| Some(points.last()?.0 - points.first()?.0));
    let span = (spans.fold(0.0, f64::max) * 25.0).ceil().max(1.0) / 25.0;
    let panels = runs.first().map_or(0, |run| run.miss_ratio.len());
    let (width, height) = (
        MARGIN + (WIDTH + MARGIN) * panels.max(2) as f64,
        HEIGHT + 3.0 * MARGIN,
    );
    let text = |x: f64, y: f64, style: &str, words: &str| {
        format!(r#"<text x="{x}" y="{y}" {style}>{words}</text>"#)
    };
    let party = if runs.iter().any(|run| run.altered > 0) {
        ", with a party on the path"
    } else {
        ""
    };
    let mut lines = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        text(
            MARGIN,
            24.0,
            r#"font-size="15""#,
            &format!("Cache miss ratio{party} (simulated switch, modelled time)"),
        ),
    ];
    for panel in 0..panels {
        let (left, start) = (
            MARGIN + (WIDTH + MARGIN) * panel as f64,
            panel as f64 * PERIOD,
        );
        let (x, y) = (
            |seconds: f64| left + WIDTH * seconds / span,
            |ratio: f64| MARGIN + HEIGHT * (1.0 - ratio),
        );
        for part in [0.0, 0.25, 0.5, 0.75, 1.0] {
            lines.push(format!(
                r##"<path d="M{left} {}h{WIDTH}" stroke="#ddd"/>"##,
                y(part)
            ));
            lines.push(text(
                left - 6.0,
                y(part) + 4.0,
                r#"text-anchor="end""#,
                &format!("{part:.2}"),
            ));
            lines.push(text(
                x(part * span),
                y(0.0) + 16.0,
                r#"text-anchor="middle""#,
                &format!("{:.0}", part * span * 1e3),
            ));
        }
        let caption = format!("ms after the change at {start} s");
        lines.push(text(
            x(span / 2.0),
            y(0.0) + 34.0,
            r#"text-anchor="middle""#,
            &caption,
        ));
        let misses = runs.iter().map(|run| (run, &run.miss_ratio, "none"));
        let poisoned = runs.iter().filter(|run| is_poisoned(run));
        for (run, curve, dashes) in misses.chain(poisoned.map(|run| (run, &run.wrong_ratio, "4 3")))
        {
            let points = curve.get(panel).map_or(&[][..], Vec::as_slice);
            let rest = points.last().map(|&(_, ratio)| (start + span, ratio));
            let place =
                |(time, ratio): (f64, f64)| format!("{:.1},{:.1}", x(time - start), y(ratio));
            let points: Vec<_> = points.iter().copied().chain(rest).map(place).collect();
            let colour = COLOURS[run.control as usize];
            lines.push(format!(
                r#"<polyline fill="none" stroke="{colour}" stroke-width="1.5" stroke-dasharray="{dashes}" points="{}"/>"#,
                points.join(" ")
            ));
        }
    }
    for (row, run) in runs.iter().enumerate() {
        let legend = format!(
            "{}: {} of {} hits had a wrong value{}",
            run.control.name(),
            run.wrong_hits,
            run.hits,
            if is_poisoned(run) {
                " (dashed: the share of all queries that get one)"
            } else {
                ""
            }
        );
        let style = format!(r#"fill="{}""#, COLOURS[run.control as usize]);
        lines.push(text(
            MARGIN,
            HEIGHT + 2.0 * MARGIN + 16.0 * row as f64,
            &style,
            &legend,
        ));
    }
    lines.join("\n") + "\n</svg>\n"
}

fn is_poisoned(run: &Run) -> bool {
    run.wrong_ratio
        .iter()
        .flatten()
        .any(|&(_, ratio)| ratio > 0.0)
}
