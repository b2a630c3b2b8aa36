//! CSV with a header, as spreadsheets save it.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use zeroize::Zeroizing;

use super::{Defaults, Rows};
use crate::model::{Hex, Id, parse_mac};
use crate::store::NewDevice;

/// How far down a file the header may be, below titles and notes.
const HEADER_SEARCH_ROWS: usize = 20;
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Name,
    Id,
    Key,
    Measurement,
    Verifier,
    Mac,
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
            _ => return None,
        })
    }
}

/// The columns that a file's header names. Others are ignored.
struct Header(Vec<Option<Column>>);

impl Header {
    fn has(&self, column: Column) -> bool {
        self.0.contains(&Some(column))
    }

    fn device(&self, record: &StringRecord, line: u64, defaults: &Defaults) -> Result<NewDevice> {
        let extra = record
            .iter()
            .skip(self.0.len())
            .any(|cell| !cell.is_empty());
        ensure!(
            !extra,
            "the row has more cells than the header (is a separator in a name not quoted?)"
        );
        let cell = |column| {
            let place = self.0.iter().position(|&heading| heading == Some(column))?;
            record.get(place).filter(|text| !text.is_empty())
        };
        let id: Option<Id> = cell(Column::Id).map(hex_cell).transpose().context("id")?;
        let key = cell(Column::Key).map(hex_cell).transpose().context("key")?;
        ensure!(
            key.is_none() || id.is_some(),
            "a device that has a key must have an id"
        );
        let name = cell(Column::Name)
            .map(String::from)
            .or(id.map(String::from));
        let measurement = cell(Column::Measurement)
            .map(hex_cell)
            .transpose()
            .context("measurement")?;
        Ok(NewDevice {
            id,
            name: name.context("the device has neither a name nor an id")?,
            verifier: cell(Column::Verifier).unwrap_or(&defaults.verifier).into(),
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

pub fn rows<'a>(text: &'a str, defaults: &'a Defaults) -> Result<Rows<'a>> {
    let records = |separator| {
        let mut builder = ReaderBuilder::new();
        builder
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All);
        builder.from_reader(text.as_bytes()).into_records()
    };
    // The header is the first of the top rows with the most headings that we know.
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let top = records(separator)
            .take(HEADER_SEARCH_ROWS)
            .map_while(Result::ok)
            .enumerate();
        top.map(move |(row, record)| {
            (
                separator,
                row,
                Header(record.iter().map(Column::of).collect()),
            )
        })
    });
    let (separator, row, header) = candidates
        .filter(|(.., header)| header.has(Column::Name) || header.has(Column::Id))
        .min_by_key(|(_, row, header)| (std::cmp::Reverse(header.0.iter().flatten().count()), *row))
        .context("no header row with a `name` or an `id` column")?;
    for (place, column) in header.0.iter().enumerate() {
        let repeated = column.is_some() && header.0[..place].contains(column);
        ensure!(
            !repeated,
            "column {} of the header repeats an earlier one",
            place + 1
        );
    }
    let rows = records(separator)
        .skip(row + 1)
        .filter_map(move |record| match record {
            Ok(record) if record.iter().all(str::is_empty) => None,
            Ok(record) => {
                // The reader's position is before any empty lines that it skipped.
                let line = record.position().map_or(0, |start| {
                    let skipped = text.as_bytes()[start.byte() as usize..]
                        .iter()
                        .take_while(|&&byte| byte == b'\n');
                    start.line() + skipped.count() as u64
                });
                Some(
                    header
                        .device(&record, line, defaults)
                        .with_context(|| format!("line {line}")),
                )
            }
            Err(error) => Some(Err(error.into())),
        });
    Ok(Box::new(rows))
}
