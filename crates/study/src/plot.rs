//! The plots of Mafioletti et al.'s figure 3, and the crossover, as SVG.

use std::ops::Range;

use anyhow::{Context, Result};
use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

use crate::path::Path;
use crate::results::{Point, Results};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Figure = fn(&Area<'_>, &Results) -> Result<()>;

const FONT: &str = "sans-serif";
/// The colours are Okabe and Ito's, which colour-blind readers can tell apart.
const PATHS: [(Path, RGBColor); 4] = [
    (Path::Xdp, RGBColor(213, 94, 0)),
    (Path::AfXdp, RGBColor(0, 114, 178)),
    (Path::Dpdk, RGBColor(0, 158, 115)),
    (Path::OpenVswitch, RGBColor(204, 121, 167)),
];
const SIZE_AXIS: &str = "Frame size, B";
/// Along this axis a coordinate is the binary logarithm of what its label says.
const LOG_LATENCY_AXIS: &str = "Latency, µs (logarithmic)";
const RATE_AXIS: &str = "Million frames a second";

struct Line {
    label: String,
    colour: RGBColor,
    is_dashed: bool,
    points: Vec<(f64, f64)>,
}

pub fn all(results: &Results, folder: &std::path::Path) -> Result<()> {
    let figures: [(_, _, Figure); 3] = [
        ("latency.svg", 400, latency),
        ("rate.svg", 680, rates),
        ("crossover.svg", 400, crossover),
    ];
    for (name, height, draw) in figures {
        let file = folder.join(name);
        let area = SVGBackend::new(&file, (960, height)).into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area, results)?;
        area.present().with_context(|| file.display().to_string())?;
    }
    Ok(())
}

/// The medians as bars, and the distributions, at the smallest size.
fn latency(area: &Area<'_>, results: &Results) -> Result<()> {
    let (left, right) = area.split_horizontally(440);
    let mut measured = Vec::new();
    for (place, (path, colour)) in (0..).zip(PATHS) {
        let points = [false, true]
            .into_iter()
            .filter_map(|it| results.smallest(path, it));
        measured.extend(points.map(|point| (f64::from(place), colour, point)));
    }
    let size = results.points.first().map_or(0, |point| point.size);
    let top = 1.15 * most(measured.iter().map(|(.., point)| point.latency.median()));
    let mut chart = frame(
        &left,
        &format!("Median at {size} B: forwarding (pale), SHA-256"),
    )
    .build_cartesian_2d(-0.5..3.5, 0.0..top)?;
    let name = |place: &f64| PATHS[place.round() as usize % PATHS.len()].0.to_string();
    (chart.configure_mesh().disable_x_mesh().max_light_lines(0))
        .x_labels(PATHS.len())
        .x_label_formatter(&name)
        .label_style((FONT, 15))
        .y_desc("Latency, µs")
        .draw()?;
    for &(place, colour, point) in &measured {
        let (x, opacity) = if point.is_hashed {
            (place, 1.0)
        } else {
            (place - 0.38, 0.4)
        };
        let median = point.latency.median();
        let bar = Rectangle::new([(x, 0.0), (x + 0.38, median)], colour.mix(opacity).filled());
        let label = Text::new(format!("{median:.1}"), (0, -14), (FONT, 14));
        chart.plotting_area().draw(&bar)?;
        chart
            .plotting_area()
            .draw(&(EmptyElement::at((x, median)) + label))?;
    }

    let shortest = -most(
        measured
            .iter()
            .map(|(.., point)| -point.latency.0[0].log2()),
    );
    let (shortest, longest) = (shortest.floor(), top.log2().ceil() + 1.0);
    let line = |&(_, colour, point): &(_, _, &Point)| {
        let shares = (0..)
            .zip(&point.latency.0)
            .map(|(percent, &time)| (time.log2(), f64::from(percent) / 100.0));
        Line {
            label: if point.is_hashed {
                point.path.to_string()
            } else {
                String::new()
            },
            colour,
            is_dashed: !point.is_hashed,
            points: shares.filter(|&(time, _)| time <= longest).collect(),
        }
    };
    let lines: Vec<_> = measured.iter().map(line).collect();
    let title = format!("Distribution at {size} B: forwarding (dashed), SHA-256");
    let axes = [
        (LOG_LATENCY_AXIS, shortest..longest),
        ("Share of frames", 0.0..1.0),
    ];
    draw(
        &right,
        &title,
        axes,
        &lines,
        SeriesLabelPosition::LowerRight,
    )
}

/// A panel for each path, beside what a 10 Gbit/s wire carries.
fn rates(area: &Area<'_>, results: &Results) -> Result<()> {
    /// The preamble and the gap between frames.
    const WIRE_OVERHEAD: f64 = 20.0;
    for (panel, (path, colour)) in area.split_evenly((2, 2)).iter().zip(PATHS) {
        let mut lines = Vec::from([(false, "forwarding"), (true, "SHA-256")].map(
            |(is_hashed, label)| Line {
                label: label.into(),
                colour,
                is_dashed: !is_hashed,
                points: by_size(results, path, is_hashed, |point| point.mpps),
            },
        ));
        let [sizes, rates] = extent(&lines);
        let wire = (64..sizes.end as u16).step_by(16).map(f64::from);
        let wire = wire.map(|size| (size, 1e4 / 8.0 / (size + WIRE_OVERHEAD)));
        let points: Vec<_> = wire.filter(|(_, mpps)| rates.contains(mpps)).collect();
        if !points.is_empty() {
            lines.push(Line {
                label: "10 Gbit/s".into(),
                colour: RGBColor(150, 150, 150),
                is_dashed: false,
                points,
            });
        }
        let axes = [(SIZE_AXIS, sizes), (RATE_AXIS, rates)];
        draw(
            panel,
            &path.to_string(),
            axes,
            &lines,
            SeriesLabelPosition::UpperRight,
        )?;
    }
    Ok(())
}

/// The fast paths with SHA-256, against size. Open vSwitch would be far off the scale.
fn crossover(area: &Area<'_>, results: &Results) -> Result<()> {
    let (left, right) = area.split_horizontally(480);
    let panel = |area, title, axis, value: fn(&Point) -> f64| {
        let [fast @ .., _] = PATHS;
        let lines = fast.map(|(path, colour)| Line {
            label: path.to_string(),
            colour,
            is_dashed: false,
            points: by_size(results, path, true, value),
        });
        let [sizes, values] = extent(&lines);
        draw(
            area,
            title,
            [(SIZE_AXIS, sizes), (axis, values)],
            &lines,
            SeriesLabelPosition::UpperRight,
        )
    };
    panel(&left, "Latency with SHA-256", "Median, µs", |point| {
        point.latency.median()
    })?;
    panel(&right, "Rate with SHA-256", RATE_AXIS, |point| point.mpps)
}

fn by_size(
    results: &Results,
    path: Path,
    is_hashed: bool,
    value: fn(&Point) -> f64,
) -> Vec<(f64, f64)> {
    let points = results.series(path, is_hashed);
    points
        .map(|point| (point.size.into(), value(point)))
        .collect()
}

fn most(values: impl Iterator<Item = f64>) -> f64 {
    values.reduce(f64::max).unwrap_or(1.0)
}

/// Ranges from zero that hold the lines, with room for a legend above them.
fn extent(lines: &[Line]) -> [Range<f64>; 2] {
    let points = || lines.iter().flat_map(|line| &line.points);
    [
        0.0..1.04 * most(points().map(|it| it.0)),
        0.0..1.5 * most(points().map(|it| it.1)),
    ]
}

fn frame<'a, 'b>(area: &'a Area<'b>, title: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(title, (FONT, 19))
        .margin(12)
        .x_label_area_size(42)
        .y_label_area_size(56);
    builder
}

fn draw(
    area: &Area<'_>,
    title: &str,
    [(x_name, xs), (y_name, ys)]: [(&str, Range<f64>); 2],
    lines: &[Line],
    legend: SeriesLabelPosition,
) -> Result<()> {
    let mut chart = frame(area, title).build_cartesian_2d(xs, ys)?;
    let plain = |value: &f64| format!("{}", (value * 1e3).round() / 1e3);
    let x_label = |value: &f64| match x_name {
        LOG_LATENCY_AXIS => plain(&value.exp2().round()),
        _ => plain(value),
    };
    (chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1)))
    .x_label_formatter(&x_label)
    .y_label_formatter(&plain)
    .label_style((FONT, 15))
    .x_desc(x_name)
    .y_desc(y_name)
    .draw()?;
    for line in lines {
        let (points, style) = (line.points.iter().copied(), line.colour.stroke_width(2));
        let (dash, series) = match line.is_dashed {
            true => (
                5,
                chart.draw_series(DashedLineSeries::new(points, 5, 4, style))?,
            ),
            false => (24, chart.draw_series(LineSeries::new(points, style))?),
        };
        if !line.label.is_empty() {
            let key = move |(x, y)| DashedPathElement::new([(x, y), (x + 24, y)], dash, 4, style);
            series.label(&line.label).legend(key);
        }
    }
    (chart.configure_series_labels().position(legend))
        .label_font((FONT, 15))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    Ok(())
}
