//! Fills in the P4 that does not depend on the schedule.
//!
//! In a template, `{{name}}` stands for a value; the later lines of a value take the indentation
//! of the first. Lines `%if flag` or `%unless flag`, `%else` and `%end` keep or drop the lines
//! between them.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::File;

/// The values and flags of one program.
#[derive(Default)]
pub(crate) struct Context {
    values: BTreeMap<&'static str, String>,
    flags: BTreeMap<&'static str, bool>,
}

impl Context {
    pub fn set(&mut self, name: &'static str, value: impl Display) {
        self.values.insert(name, value.to_string());
    }

    pub fn set_lines(&mut self, name: &'static str, lines: impl IntoIterator<Item = String>) {
        self.set(name, join(lines, "\n"));
    }

    /// Sets a value to a filled-in template.
    pub fn paste(&mut self, name: &'static str, template: &str) {
        self.set(name, self.render(template).trim_end());
    }

    pub fn flag(&mut self, name: &'static str, is_set: bool) {
        self.flags.insert(name, is_set);
    }

    /// Templates are part of this crate, so a name that was never set is a bug and panics.
    pub fn render(&self, template: &str) -> String {
        let (mut text, mut kept) = (String::new(), Vec::new());
        for line in template.lines() {
            let is_kept = !kept.contains(&false);
            if let Some(flag) = line.strip_prefix("%if ") {
                kept.push(is_kept && self.flags[flag]);
            } else if let Some(flag) = line.strip_prefix("%unless ") {
                kept.push(is_kept && !self.flags[flag]);
            } else if line == "%else" {
                kept.last_mut()
                    .into_iter()
                    .for_each(|innermost| *innermost = !*innermost);
            } else if line == "%end" {
                kept.pop();
            } else if is_kept {
                self.render_line(line, &mut text);
            }
        }
        text
    }

    pub fn file(&self, path: impl Into<String>, template: &str) -> File {
        File {
            path: path.into(),
            text: self.render(template),
        }
    }

    fn render_line(&self, line: &str, text: &mut String) {
        let new_line = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        let (mut filled, mut rest) = (String::new(), line);
        while let Some((before, after)) = rest.split_once("{{") {
            let (name, after) = after.split_once("}}").unwrap_or((after, ""));
            let value = self
                .values
                .get(name)
                .unwrap_or_else(|| panic!("{name} is not set"));
            filled += before;
            filled += &value.replace('\n', &new_line);
            rest = after;
        }
        filled += rest;
        // A line that held only an empty value goes away.
        if line.is_empty() || !filled.trim().is_empty() {
            filled
                .split('\n')
                .for_each(|line| text.extend([line.trim_end(), "\n"]));
        }
    }
}

pub(crate) fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// Puts `per_line` of the items on each line.
pub(crate) fn columns(items: impl IntoIterator<Item = String>, per_line: usize) -> String {
    let items: Vec<_> = items.into_iter().collect();
    join(items.chunks(per_line).map(|line| line.join(" ")), "\n")
}

/// `head { lines }`, indented.
pub(crate) fn block(head: impl Display, lines: impl IntoIterator<Item = String>) -> String {
    format!(
        "{head} {{\n    {}\n}}",
        join(lines, "\n").replace('\n', "\n    ")
    )
}
