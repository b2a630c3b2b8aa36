//! CSV with a header, as spreadsheets save it.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use zeroize::Zeroizing;

use super::guard::unguarded;
use super::{Defaults, Rows};
use crate::model::{Hex, Id, State, parse_mac};
use crate::store::NewDevice;

/// How far down a file the header may be, below titles and notes.
const HEADER_SEARCH_ROWS: usize = 20;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// A spreadsheet's own limit.
const MAX_COLUMNS: usize = 16_384;
/// Follows the text, which holds no null character. The CSV reader lets a quotation run to the end
/// of its input without a word; this is then the end of a cell, and otherwise a row by itself.
const END: &str = "\0";

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Name,
    Id,
    Key,
    Measurement,
    Verifier,
    Mac,
    State,
}

impl Column {
    fn of(heading: &str) -> Option<Self> {
        let letters: String = heading.chars().filter(|c| c.is_alphanumeric()).collect();
        Some(match letters.to_lowercase().as_str() {
            "name" | "devicename" | "hostname" => Self::Name,
            "id" | "deviceid" => Self::Id,
            "key" | "devicekey" => Self::Key,
            "measurement" | "expectedmeasurement" => Self::Measurement,
            "verifier" => Self::Verifier,
            "mac" | "macaddress" => Self::Mac,
            "state" => Self::State,
            _ => return None,
        })
    }
}

/// The columns that a file's header names. Others are ignored.
struct Header {
    width: usize,
    known: Vec<(usize, Column)>,
}

impl Header {
    fn of(record: &StringRecord) -> Self {
        let headings = record.iter().take(MAX_COLUMNS).enumerate();
        Self {
            width: record.len(),
            known: headings
                .filter_map(|(place, it)| Some((place, Column::of(it)?)))
                .collect(),
        }
    }

    fn place(&self, column: Column) -> Option<usize> {
        self.known
            .iter()
            .find(|(_, it)| *it == column)
            .map(|(place, _)| *place)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.width <= MAX_COLUMNS,
            "a list has at most {MAX_COLUMNS} columns"
        );
        for &(place, column) in &self.known {
            ensure!(
                column == Column::State || self.place(column) == Some(place),
                "column {} of the header repeats an earlier one",
                place + 1
            );
        }
        Ok(())
    }

    /// Any other state means nothing here: an inventory may have its own, or a postal one.
    fn is_revoked(&self, record: &StringRecord) -> bool {
        let states = self.known.iter().filter(|(_, it)| *it == Column::State);
        states
            .filter_map(|(place, _)| record.get(*place))
            .any(|cell| matches!(cell.parse(), Ok(State::Revoked)))
    }

    fn device(&self, record: &StringRecord, line: u64, defaults: &Defaults) -> Result<NewDevice> {
        let extra = record.iter().skip(self.width).any(|cell| !cell.is_empty());
        ensure!(
            !extra,
            "the row has more cells than the header (is a separator in a name not quoted?)"
        );
        let cell = |column| {
            record
                .get(self.place(column)?)
                .filter(|text| !text.is_empty())
        };
        let id: Option<Id> = cell(Column::Id).map(hex_cell).transpose().context("id")?;
        let key = cell(Column::Key).map(hex_cell).transpose().context("key")?;
        ensure!(
            key.is_none() || id.is_some(),
            "a device that has a key must have an id"
        );
        let name = cell(Column::Name)
            .map(|name| unguarded(name).to_owned())
            .or(id.map(String::from));
        let measurement = cell(Column::Measurement)
            .map(hex_cell)
            .transpose()
            .context("measurement")?;
        Ok(NewDevice {
            id,
            name: name.context("the device has neither a name nor an id")?,
            verifier: cell(Column::Verifier)
                .map_or(&*defaults.verifier, unguarded)
                .into(),
            mac: cell(Column::Mac)
                .map(parse_mac)
                .transpose()
                .context("mac")?,
            measurement: measurement
                .or(defaults.measurement)
                .context("no measurement: fill in that column, or give --measurement")?,
            key: key.map(Into::into),
            line: Some(line),
        })
    }
}

fn hex_cell<const N: usize>(text: &str) -> Result<Hex<N>> {
    let digits = text
        .trim_start_matches(['\'', '='])
        .trim_matches('"')
        .replace('-', "");
    let looks_like_number = || text.replace(',', ".").parse::<f64>().is_ok();
    match Zeroizing::new(digits).parse() {
        Err(error) if looks_like_number() => {
            bail!("{error} (if a spreadsheet took it for a number, format the column as text)")
        }
        parsed => parsed,
    }
}

/// `revoked` counts the rows that are skipped.
pub fn rows<'a>(
    text: &'a str,
    defaults: &'a Defaults,
    revoked: &'a AtomicUsize,
) -> Result<Rows<'a>> {
    let records = |separator| {
        let mut builder = ReaderBuilder::new();
        builder
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All);
        let input = text.as_bytes().chain(&b"\n"[..]).chain(END.as_bytes());
        builder.from_reader(input).into_records()
    };
    // The header is the first of the top rows with the most headings that we know.
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let top = records(separator)
            .take(HEADER_SEARCH_ROWS)
            .map_while(Result::ok)
            .enumerate();
        top.map(move |(row, record)| (separator, row, Header::of(&record)))
    });
    let (separator, row, header) = candidates
        .filter(|(.., header)| {
            header
                .place(Column::Name)
                .or(header.place(Column::Id))
                .is_some()
        })
        .min_by_key(|(_, row, header)| (std::cmp::Reverse(header.known.len()), *row))
        .context("no header row with a `name` or an `id` column")?;
    header.check()?;
    let device = move |record: StringRecord| {
        if record.iter().all(|cell| cell.is_empty() || cell == END) {
            return None;
        }
        let line = line_of(&record, text);
        let device = if record.iter().any(|cell| cell.ends_with(END)) {
            Err(anyhow!("a quotation mark is never closed"))
        } else if header.is_revoked(&record) {
            revoked.fetch_add(1, Relaxed);
            return None;
        } else {
            header.device(&record, line, defaults)
        };
        Some(device.with_context(|| format!("line {line}")))
    };
    let rows = records(separator).skip(row + 1);
    Ok(Box::new(rows.filter_map(move |record| {
        record.map_or_else(|it| Some(Err(it.into())), &device)
    })))
}

fn line_of(record: &StringRecord, text: &str) -> u64 {
    record.position().map_or(0, |start| {
        // The reader's position is before any empty lines that it skipped.
        let rest = text.bytes().skip(start.byte() as usize);
        start.line() + rest.take_while(|&byte| byte == b'\n').count() as u64
    })
}
