//! The registers that hold frames, and the parser's states that fill and empty a row of them.

use super::laps::CELL_LEN;
use crate::emit::template::{Context, block, join};

/// The cells that a pass parks or fetches. Each bank takes all four stateful ALUs of a stage.
pub const BANKS: usize = 8;
pub const ROW_LEN: usize = BANKS * CELL_LEN;
/// The stages before the first bank find out whether the slot is the frame's.
pub const FIRST_STAGE: usize = 2;
/// A cell's fields.
pub const WORDS: [&str; 4] = ["w0a", "w0b", "w1a", "w1b"];
/// A bank's 32,768 rows take 36 of a stage's 48 map RAMs.
const INDEX_BITS: u32 = 15;

/// The bits that number a slot's rows. The nonce and the tag have the two cells above the payload.
fn row_bits(max_payload: usize) -> u32 {
    let rows = (max_payload + CELL_LEN) / ROW_LEN + 1;
    // A slot of the usual size is the least, since more slots would be of no use.
    rows.next_power_of_two().ilog2().max(4)
}

/// The frames that a pipe can hold.
pub fn slots(max_payload: usize) -> usize {
    1 << (INDEX_BITS - row_bits(max_payload))
}

/// Gives the statements that apply the banks' tables, each with its stage.
pub fn describe(context: &mut Context, max_payload: usize, is_chip: bool) -> Vec<(usize, String)> {
    let (row_bits, slots) = (row_bits(max_payload), slots(max_payload));
    context.set("cell_len", CELL_LEN);
    context.set("row_len", ROW_LEN);
    context.set("last_bank", ROW_LEN - CELL_LEN);
    context.set("banks", BANKS);
    context.set("rows", 1 << row_bits);
    context.set("row_top", ROW_LEN.ilog2() + row_bits - 1);
    context.set("slots", slots);
    context.set("last_slot", slots - 1);
    context.set("slot_top", slots.ilog2() - 1);
    context.set("index_bits", INDEX_BITS);
    context.set("all_rows", 1 << INDEX_BITS);

    let banks = || (0..BANKS).rev();
    context.set_lines(
        "row_members",
        banks().map(|bank| format!("pc_cell_h     bank{bank};")),
    );
    context.set_lines(
        "shed_row",
        banks().map(|bank| format!("hdr.bank{bank}.setInvalid();")),
    );
    row_states(context, "park", ["park_choice", "park_states"], |bank| {
        format!("pkt.extract(hdr.pc.bank{bank});")
    });
    row_states(context, "fetch", ["fetch_choice", "fetch_states"], |bank| {
        format!("hdr.pc.bank{bank}.setValid();")
    });
    context.set("tail_states", tail_states());

    let (mut registers, mut calls) = (Vec::new(), Vec::new());
    for bank in 0..BANKS {
        let stage = FIRST_STAGE + bank;
        if is_chip {
            for word in WORDS {
                registers.push(format!(
                    "PC_WORD(bank{bank}_{word}, {bank}, {stage}, hdr.bank{bank}.{word}, hdr.cell.{word})"
                ));
                calls.push((stage, format!("bank{bank}_{word}_access.apply();")));
            }
        } else {
            registers.push(format!("PC_BANK(bank{bank}, {bank}, hdr.bank{bank})"));
            calls.push((stage, format!("bank{bank}_access.apply();")));
        }
    }
    context.set_lines("registers", registers);
    calls
}

/// A chain of states from the bank that the address names down to the first.
fn row_states(
    context: &mut Context,
    name: &str,
    [choice, states]: [&'static str; 2],
    statement: impl Fn(usize) -> String,
) {
    let cases = (0..BANKS).map(|bank| format!("{bank}: pc_{name}{bank};"));
    context.set(
        choice,
        block("transition select(hdr.pc.loop.left[6:4])", cases),
    );
    let state = |bank: usize| {
        let next = bank
            .checked_sub(1)
            .map_or("accept".into(), |next| format!("pc_{name}{next}"));
        let statement = statement(bank);
        format!("state pc_{name}{bank} {{ {statement} transition {next}; }}")
    };
    context.set_lines(states, (0..BANKS).rev().map(state));
}

/// Extracts a part for each of the length's low bits that is set.
fn tail_states() -> String {
    let parts = |below: usize| (0..below.ilog2()).rev().map(|bit| 1usize << bit);
    let choose = |below: usize| {
        if below == 1 {
            return "transition pc_tail_end;".to_owned();
        }
        let cases = parts(below).map(|part| format!("{part} &&& {part}: pc_tail{part};"));
        block(
            "transition select(hdr.pc.loop.length[3:0])",
            cases.chain(["default: pc_tail_end;".into()]),
        )
    };
    let state = |part| {
        let extract = format!("pkt.extract(hdr.pc.part{part});");
        block(format_args!("state pc_tail{part}"), [extract, choose(part)])
    };
    let first = block("state pc_tail", [choose(CELL_LEN)]);
    join(
        [first].into_iter().chain(parts(CELL_LEN).map(state)),
        "\n\n",
    )
}
