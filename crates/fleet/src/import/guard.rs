//! Keeps a spreadsheet from running a cell or changing it, with a leading `'`.

/// In English, German, French, Spanish, Italian, Portuguese and Dutch.
const MONTHS: &str = "january february march april may june july august september october \
    november december januar februar märz mrz mai juni juli oktober dezember janvier février mars \
    avril juin juillet août septembre octobre novembre décembre enero febrero marzo abril mayo \
    junio julio agosto septiembre octubre noviembre diciembre gennaio febbraio aprile maggio \
    giugno luglio settembre ottobre dicembre janeiro fevereiro março maio junho julho setembro \
    outubro novembro dezembro januari februari maart mrt mei augustus";
/// What may follow digits in a time or a date, as in `9am` and `2030-01-02T03:04Z`.
const SUFFIXES: [&str; 6] = ["a", "am", "p", "pm", "t", "z"];

/// Whether a spreadsheet would run `text` as a formula.
pub fn is_formula(text: &str) -> bool {
    text.starts_with(['=', '+', '-', '@'])
}

/// Whether `text` has a digit, and no word but those of numbers, dates and times.
fn is_number_or_date(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || ".,:/-+%$€£¥() ".contains(c);
    let is_known = |word: &str| {
        let word = word.to_lowercase();
        word.chars().all(|c| c == 'e')
            || (text.starts_with(is_numeric) && SUFFIXES.contains(&&*word))
            || (word.chars().count() >= 3 && MONTHS.split(' ').any(|it| it.starts_with(&word)))
    };
    text.contains(|c: char| c.is_ascii_digit()) && text.split(is_numeric).all(is_known)
}

/// Whether it would run `text`, or take it for a number, a date or a truth value. A `'` that is
/// there already does not count, so that [`unguarded`] can tell ours from the text's own.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    is_formula(text)
        || is_number_or_date(text)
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
