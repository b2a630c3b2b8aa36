//! The figures of the SHA-256 study, from the page of the manual on which they stand.

use crate::Error;

const PAGE: &str = include_str!("../../../docs/study.md");
/// Latency and rate against frame size, as an SVG image.
pub const PLOT: &str = include_str!("../../../docs/study/crossover.svg");

/// The median latency of `path` at 64 B, in µs.
pub fn latency(path: &str) -> Result<f64, Error> {
    first_figure("Median latency", path)
}

/// Its rate at 64 B, in millions of frames a second.
pub fn rate(path: &str) -> Result<f64, Error> {
    first_figure("Million frames", path)
}

/// The first number of a row, in the table whose heading starts with `table`.
fn first_figure(table: &str, row: &str) -> Result<f64, Error> {
    let rows = PAGE
        .lines()
        .skip_while(|line| !line.starts_with(&format!("| {table}")));
    let cells = rows
        .take_while(|line| line.starts_with('|'))
        .find_map(|line| line.strip_prefix(&format!("| {row} |")));
    let figure = cells.and_then(|cells| cells.split_whitespace().next()?.parse().ok());
    figure.ok_or_else(|| Error::NotStudied(row.to_owned()))
}
