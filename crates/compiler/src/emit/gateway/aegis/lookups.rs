//! An update of the state, as 128 look-ups: eight AES rounds, each of sixteen.

use std::array::from_fn;

use aes::hazmat::{cipher_round, mix_columns};

use super::Aegis;
use crate::emit::gateway::cipher::Cipher;
use crate::emit::gateway::parking::{BANKS, WORDS};
use crate::emit::template::{Context, block, columns};

/// The stages before this one work out the key stream, and whether the slot is the frame's.
pub const FIRST_BANK_STAGE: usize = 3;

/// The blocks that each stage works on. Each time, a block takes one row of the block before it:
/// a look-up for each of its four words.
///
/// A block may not change while it is still to be read. So the even blocks come first, and the odd
/// ones then read the parser's copies of them. The key stream has read blocks 2 and 6 by stage 1,
/// and 1 and 5 by stage 2. From [`FIRST_BANK_STAGE`] on, the first in each stage shares its tables
/// with its bank of registers.
pub const STAGES: [&[usize]; 12] = [
    &[0],
    &[0, 4],
    &[0, 4],
    &[0, 4, 2],
    &[4, 2, 6],
    &[2, 6, 7],
    &[6, 2, 7],
    &[3, 6, 1],
    &[7, 5, 3],
    &[1, 5, 7],
    &[5, 1, 3],
    &[5, 1, 3],
];

/// What a byte in the first row adds to its column in an AES round.
fn column(byte: u8) -> u32 {
    // MixColumns leaves four equal bytes as they are, so this is the S-box alone.
    let mut substituted = [byte; 16].into();
    cipher_round(&mut substituted, &Default::default());
    let mut block = from_fn::<_, 16, _>(|at| if at == 0 { substituted[0] } else { 0 }).into();
    mix_columns(&mut block);
    u32::from_be_bytes(from_fn(|row| block[row]))
}

/// A line for each byte in this row. Unless the numbers have their widths, p4c takes a time that
/// grows with the square of the entries.
fn shares(row: u32) -> impl Iterator<Item = String> {
    (0..=u8::MAX).map(move |byte| {
        let share = column(byte).rotate_right(8 * row);
        format!("PC_SHARE(8w{byte:#04x}, 32w{share:#010x})")
    })
}

/// A table that `opening` begins, with an `entry` for each byte in `row`.
fn table(opening: String, entry: String, row: usize) -> [String; 4] {
    [
        opening,
        format!("#define PC_SHARE(BYTE, SHARE) {entry}"),
        format!("#include \"aes{row}.p4\""),
        "PC_END_LOOKUP".into(),
    ]
}

/// One stage's tables, by name.
#[derive(Default)]
struct Stage {
    with_registers: Vec<String>,
    alone: Vec<String>,
}

fn applied(tables: &[String]) -> String {
    columns(tables.iter().map(|it| format!("{it}.apply();")), 4)
}

pub fn describe(context: &mut Context, is_chip: bool) {
    for (row, name) in (0..).zip(["row0", "row1", "row2", "row3"]) {
        context.set_lines(name, shares(row));
    }
    let (mut rows, mut early, mut late) = ([0; BANKS], Vec::new(), Vec::new());
    let mut stages = Vec::new();
    for (number, blocks) in STAGES.into_iter().enumerate() {
        let mut stage = Stage::default();
        let declared = if number < FIRST_BANK_STAGE {
            &mut early
        } else {
            &mut late
        };
        let banks = FIRST_BANK_STAGE..FIRST_BANK_STAGE + BANKS;
        let bank = banks.contains(&number).then_some(blocks[0]);
        for &block in blocks {
            let row = rows[block];
            rows[block] += 1;
            let source = match (block + BANKS - 1) % BANKS {
                even if even % 2 == 0 => format!("old{even}"),
                odd => format!("bank{odd}"),
            };
            let (pair, half) = (block / 2, ["cell2", "cell"][block % 2]);
            for (at, word) in WORDS.into_iter().enumerate() {
                let name = format!("s{block}_{word}_row{row}");
                let (from, low) = (WORDS[(at + row) % 4], 24 - 8 * row);
                let arguments = format!(
                    "{name}, {number}, hdr.{source}.{from}[{}:{low}], hdr.bank{block}.{word}",
                    low + 7
                );
                if is_chip && bank == Some(block) {
                    declared.extend(table(
                        format!("PC_LOOKUP_AND_WORD({arguments}, 2w{pair}, hdr.{half}.{word})"),
                        format!("PC_ENTRIES({name}, 2w{pair}, BYTE, SHARE)"),
                        row,
                    ));
                    stage.with_registers.push(name);
                } else {
                    let entry = format!("PC_ENTRY({name}, BYTE, SHARE)");
                    declared.extend(table(format!("PC_LOOKUP({arguments})"), entry, row));
                    stage.alone.push(name);
                }
            }
            if !is_chip && bank == Some(block) {
                declared.push(format!(
                    "PC_BANK(bank{block}, {pair}, hdr.bank{block}, hdr.{half})"
                ));
                stage.with_registers.push(format!("bank{block}_access"));
            }
        }
        stages.push(stage);
    }
    context.set_lines("early_lookups", early);
    context.set_lines("late_lookups", late);
    for (value, stage) in ["lookups0", "lookups1", "lookups2"]
        .into_iter()
        .zip(&stages)
    {
        context.set(value, applied(&stage.alone));
    }
    let statements =
        stages
            .iter()
            .enumerate()
            .skip(FIRST_BANK_STAGE)
            .flat_map(|(number, stage)| {
                let header =
                    (number == Aegis::STAGES.header).then_some("join_header.apply(hdr.loop, md);");
                let updating = block("if (PC_IS_UPDATING)", [applied(&stage.alone)]);
                [
                    header.unwrap_or_default().into(),
                    applied(&stage.with_registers),
                    updating,
                ]
            });
    context.set_lines("late_statements", statements.filter(|it| !it.is_empty()));
}
