//! The report as one page that needs no other file and no script.

use crate::{Check, Comparison, Paper, Row, Section, study};

impl Comparison {
    /// The page.
    pub fn html(&self) -> String {
        let sections: String = self.sections.iter().map(section).collect();
        let checks: String = self.model_checks.iter().map(check).collect();
        include_str!("page.html")
            .replace("{kernel}", &escape(&self.kernel))
            .replace("{sections}", &sections)
            .replace("{checks}", &checks)
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// Three significant digits at most after the point, and no needless zeros.
fn number(value: f64) -> String {
    let places = [100.0, 10.0, 1.0]
        .iter()
        .filter(|&&limit| value < limit)
        .count();
    let text = format!("{value:.places$}");
    if places == 0 {
        text
    } else {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

/// Two bars, as shares of `full`.
fn bars(theirs: Option<f64>, ours: f64, full: f64) -> String {
    let bar = |class, y, value: f64| {
        format!(
            r#"<rect class="{class}" y="{y}" height="9" width="{:.1}"/>"#,
            200.0 * value / full
        )
    };
    let theirs = theirs
        .map(|value| bar("theirs", 0, value))
        .unwrap_or_default();
    format!(
        r#"<svg viewBox="0 0 200 20" aria-hidden="true">{theirs}{}</svg>"#,
        bar("ours", 11, ours)
    )
}

/// Each row's plot is on its own scale, unless `full` gives one for all.
fn table(heading: &str, rows: &[Row], full: Option<f64>) -> String {
    let line = |Row { what, theirs, ours }: &Row| {
        let own_scale = theirs.map(|theirs| theirs.max(ours.value));
        let plot = full
            .or(own_scale)
            .map(|full| bars(*theirs, ours.value, full))
            .unwrap_or_default();
        let method = format!("{:?}", ours.method).to_lowercase();
        format!(
            "<tr><td>{}<td class=n>{}<td class=n>{}<td><span class=\"tag {method}\">{method}</span><td>{plot}\n",
            escape(what),
            theirs.map_or("–".into(), number),
            number(ours.value),
        )
    };
    match rows {
        [] => String::new(),
        _ => format!(
            "<table><tr><th>{heading}<th class=n>Paper<th class=n>Ours<th>Ours is<th>\n{}</table>\n",
            rows.iter().map(line).collect::<String>()
        ),
    }
}

fn section(section: &Section) -> String {
    let plot = match section.paper {
        Paper::Sha => format!("<figure>{}</figure>\n", study::PLOT),
        _ => String::new(),
    };
    format!(
        "<h2>{}</h2>\n<p>{}</p>\n{}{}{plot}",
        escape(section.paper.title()),
        escape(&section.caution),
        table("Result", &section.results, None),
        table("Share of the chip", &section.resources, Some(100.0)),
    )
}

fn check(check: &Check) -> String {
    format!(
        "<tr><td>{}, {}<br><small>{}. {}</small><td class=n>{}<td class=n>{}<td class=n>{:+.0}%<td>{}\n",
        escape(check.what),
        check.unit,
        escape(check.paper.title()),
        escape(check.note),
        number(check.published),
        number(check.modelled),
        check.error_percent,
        bars(
            Some(check.published),
            check.modelled,
            check.published.max(check.modelled)
        ),
    )
}
