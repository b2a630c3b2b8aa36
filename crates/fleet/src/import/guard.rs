//! Keeps a spreadsheet from running a cell or changing it, with a leading `'`.

/// Whether a spreadsheet would run `text` as a formula.
pub fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@'])
}

/// Whether it would run `text`, or take it for a number, a date or a truth value. A `'` that is
/// there already does not count, so that [`unguarded`] can tell ours from the text's own.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let is_numeric = |c: char| c.is_ascii_digit() || ".,:/-+%$() eE".contains(c);
    is_formula(text)
        || (text.contains(|c: char| c.is_ascii_digit()) && text.chars().all(is_numeric))
        || ["true", "false"]
            .iter()
            .any(|it| text.eq_ignore_ascii_case(it))
}

pub fn guarded(text: &str) -> String {
    let guard = if needs_guard(text) { "'" } else { "" };
    format!("{guard}{text}")
}

pub fn unguarded(cell: &str) -> &str {
    let text = cell.strip_prefix('\'');
    text.filter(|text| needs_guard(text)).unwrap_or(cell)
}
