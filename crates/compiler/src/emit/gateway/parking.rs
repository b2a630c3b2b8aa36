//! The registers that hold frames, and the parser's states that fill and empty a row of them.

use std::fmt::Display;

use crate::emit::template::{Context, block, join};

/// The banks that a pass parks or fetches. Each takes all four stateful ALUs of a stage.
pub const BANKS: usize = 8;
pub const BANK_LEN: usize = 16;
pub const ROW_LEN: usize = BANKS * BANK_LEN;
/// A bank's fields.
pub const WORDS: [&str; 4] = ["w0a", "w0b", "w1a", "w1b"];
/// A bank's 32,768 rows take 36 of a stage's 48 map RAMs.
const INDEX_BITS: u32 = 15;

/// The pieces in which a suite takes a parked frame.
#[derive(Clone, Copy)]
pub struct Cells {
    /// The bytes that a lap trades with the registers: one bank or two.
    pub len: usize,
    /// The bytes at the frame's front that are not parked with it, but stored later.
    pub in_hand: usize,
}

impl Cells {
    /// The bits that number a slot's rows. The nonce and the tag have the banks above the payload.
    fn row_bits(self, max_payload: usize) -> u32 {
        let rows = (max_payload + self.in_hand) / ROW_LEN + 1;
        // A slot of the usual size is the least, since more slots would be of no use.
        rows.next_power_of_two().ilog2().max(4)
    }

    /// The frames that a pipe can hold.
    pub fn slots(self, max_payload: usize) -> usize {
        1 << (INDEX_BITS - self.row_bits(max_payload))
    }
}

/// The fields of a header that is as long as a bank.
pub fn fields(header: impl Display) -> [String; 4] {
    WORDS.map(|word| format!("hdr.{header}.{word}"))
}

/// A statement for each bank, in the order of the wire.
pub fn each_bank(statement: impl Fn(usize) -> String) -> impl Iterator<Item = String> {
    (0..BANKS).rev().map(statement)
}

pub fn extract(bank: usize) -> String {
    format!("pkt.extract(hdr.pc.bank{bank});")
}

pub fn validate(bank: usize) -> String {
    format!("hdr.pc.bank{bank}.setValid();")
}

pub fn describe(context: &mut Context, cells: Cells, max_payload: usize) {
    let (row_bits, slots) = (cells.row_bits(max_payload), cells.slots(max_payload));
    context.set("cell_len", cells.len);
    context.set("cell_bits", 8 * cells.len);
    context.set("in_hand", cells.in_hand);
    context.set("row_len", ROW_LEN);
    context.set("last_cell", ROW_LEN - cells.len);
    context.set("banks", BANKS);
    context.set("rows", 1 << row_bits);
    context.set("row_top", ROW_LEN.ilog2() + row_bits - 1);
    context.set("slots", slots);
    context.set("last_slot", slots - 1);
    context.set("slot_top", slots.ilog2() - 1);
    context.set("index_bits", INDEX_BITS);
    context.set("all_rows", 1 << INDEX_BITS);

    context.set_lines(
        "row_members",
        each_bank(|bank| format!("pc_cell_h     bank{bank};")),
    );
    context.set_lines(
        "shed_row",
        each_bank(|bank| format!("hdr.bank{bank}.setInvalid();")),
    );
    row_states(
        context,
        cells,
        "park",
        ["park_choice", "park_states"],
        extract,
    );
    row_states(
        context,
        cells,
        "fetch",
        ["fetch_choice", "fetch_states"],
        validate,
    );
    describe_tail(context, cells);
}

/// A chain of states from the cell that the address names down to the first.
fn row_states(
    context: &mut Context,
    cells: Cells,
    name: &str,
    [choice, states]: [&'static str; 2],
    statement: impl Fn(usize) -> String,
) {
    let width = cells.len / BANK_LEN;
    let case = |cell| format!("{cell}: pc_{name}{};", (cell + 1) * width - 1);
    let select = format!(
        "transition select(hdr.pc.loop.left[6:{}])",
        cells.len.ilog2()
    );
    context.set(choice, block(select, (0..BANKS / width).map(case)));
    let state = |bank: usize| {
        let next = bank
            .checked_sub(1)
            .map_or("accept".into(), |next| format!("pc_{name}{next}"));
        let statement = statement(bank);
        format!("state pc_{name}{bank} {{ {statement} transition {next}; }}")
    };
    context.set_lines(states, each_bank(state));
}

/// Extracts a part for each of the length's low bits that is set.
fn describe_tail(context: &mut Context, cells: Cells) {
    let parts = |below: usize| (0..below.ilog2()).rev().map(|bit| 1usize << bit);
    let choose = |below: usize| {
        if below == 1 {
            return "transition pc_tail_end;".to_owned();
        }
        let cases = parts(below).map(|part| format!("{part} &&& {part}: pc_tail{part};"));
        block(
            format_args!(
                "transition select(hdr.pc.loop.length[{}:0])",
                cells.len.ilog2() - 1
            ),
            cases.chain(["default: pc_tail_end;".into()]),
        )
    };
    let state = |part| {
        let extract = format!("pkt.extract(hdr.pc.part{part});");
        block(format_args!("state pc_tail{part}"), [extract, choose(part)])
    };
    let first = block("state pc_tail", [choose(cells.len)]);
    let states = [first].into_iter().chain(parts(cells.len).map(state));
    context.set("tail_states", join(states, "\n\n"));
    let header = |part| format!("header pc_part{part}_h {{ bit<{}> bytes; }}", 8 * part);
    context.set_lines("part_types", parts(cells.len).map(header));
    let member = |part| format!("{:<13} part{part};", format!("pc_part{part}_h"));
    context.set_lines("part_members", parts(cells.len).map(member));
}
