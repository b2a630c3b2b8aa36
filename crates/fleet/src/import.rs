//! Reads lists of devices: CSV as spreadsheets save it, and P4DRA's `id:key:proof` lines.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use encoding_rs::UTF_8;
use planecrypt_engine::attest::{Credential, Mode};
use planecrypt_wire::attest::Challenge;
use zeroize::Zeroizing;

use crate::model::{Hex, Id, Measurement, parse_mac};
use crate::store::NewDevice;

const MAX_FILE_BYTES: u64 = 2 << 30;
/// How far down a file the header may be, below titles and notes.
const HEADER_SEARCH_ROWS: usize = 20;
const SEPARATORS: [u8; 4] = *b",;\t|";

/// What the operator says about a whole list.
pub struct Defaults {
    /// The fleet's mode.
    pub mode: Mode,
    /// For rows that name no measurement.
    pub measurement: Option<Measurement>,
    /// For rows that name no verifier.
    pub verifier: String,
    /// What the proofs of an `id:key:proof` list answer. If it is known, they are checked.
    pub challenge: Option<Challenge>,
}

/// The text of a list.
pub struct List(Zeroizing<String>);

/// Devices, or the reason why a line is none.
pub type Rows<'a> = Box<dyn Iterator<Item = Result<NewDevice>> + 'a>;

impl List {
    /// Reads a file in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let (mut bytes, size) = (Zeroizing::new(Vec::new()), file.metadata()?.len());
        if size <= MAX_FILE_BYTES {
            bytes.reserve(size as usize);
            file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        }
        ensure!(
            size.max(bytes.len() as u64) <= MAX_FILE_BYTES,
            "a list has at most 2 GiB: split it"
        );
        Self::decode(&bytes)
    }

    /// Takes the bytes of a file.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        ensure!(
            !bytes.starts_with(b"PK\x03\x04"),
            "this is a workbook: save it as \"CSV UTF-8\""
        );
        let (text, _, damaged) = UTF_8.decode(bytes);
        if damaged {
            let before = text
                .split(char::REPLACEMENT_CHARACTER)
                .next()
                .unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            bail!("line {line}: the text is not UTF-8: save the file as \"CSV UTF-8\"");
        }
        // With one kind of line end, the lines that errors name are those that an editor shows.
        let unix = Zeroizing::new(text.replace("\r\n", "\n"));
        Ok(Self(unix.replace('\r', "\n").into()))
    }

    /// The devices, in whichever of the two formats the list has.
    pub fn devices<'a>(&'a self, defaults: &'a Defaults) -> Result<Rows<'a>> {
        let first = self
            .0
            .lines()
            .find(|line| !is_blank_or_comment(line))
            .context("the list is empty")?;
        let is_p4dra = first
            .split_once(':')
            .is_some_and(|(id, _)| id.parse::<Id>().is_ok());
        if is_p4dra {
            p4dra_rows(&self.0, defaults)
        } else {
            csv_rows(&self.0, defaults)
        }
    }
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#')
}

fn p4dra_rows<'a>(text: &'a str, defaults: &'a Defaults) -> Result<Rows<'a>> {
    ensure!(
        defaults.mode == Mode::P4dra,
        "the keys of an id:key:proof list serve p4dra mode, and this fleet's is {}",
        defaults.mode
    );
    let measurement = defaults.measurement.context(
        "an id:key:proof list does not say what its devices should run: give --measurement",
    )?;
    let device = move |line, text: &str| {
        let fields: Vec<_> = text.trim().trim_end_matches(':').split(':').collect();
        let [id, key, proof] = fields[..] else {
            bail!("expected id:key:proof, found {} fields", fields.len());
        };
        let id: Id = id.parse().context("id")?;
        let key: Hex<32> = key.parse().context("key")?;
        let proof: Hex<64> = proof.parse().context("proof")?;
        if let Some(challenge) = defaults.challenge {
            let ours = Credential::new(Mode::P4dra, &key.0, &id.0, &measurement.0).prove(challenge);
            ensure!(
                ours.map(u32::to_le_bytes).as_flattened() == proof.0,
                "the proof does not fit the key, --measurement, --request and --nonce"
            );
        }
        Ok(NewDevice {
            id: Some(id),
            name: id.to_string(),
            verifier: defaults.verifier.clone(),
            mac: None,
            measurement,
            key: Some(key.into()),
            line: Some(line),
        })
    };
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, text)| !is_blank_or_comment(text));
    Ok(Box::new(lines.map(move |(line, text)| {
        device(line, text).with_context(|| format!("line {line}"))
    })))
}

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

fn csv_rows<'a>(text: &'a str, defaults: &'a Defaults) -> Result<Rows<'a>> {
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

/// Writes tickets as CSV. A name that a spreadsheet would run as a formula gets a leading `'`.
pub fn write_tickets(tickets: &[crate::store::Ticket], out: impl std::io::Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(["name", "id", "token"])?;
    for ticket in tickets {
        let guard = if ticket.name.starts_with(['=', '+', '-', '@']) {
            "'"
        } else {
            ""
        };
        let token = hex::encode(ticket.token.expose());
        writer.write_record([
            format!("{guard}{}", ticket.name),
            ticket.id.to_string(),
            token,
        ])?;
    }
    Ok(writer.flush()?)
}
