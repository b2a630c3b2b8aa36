//! The gateway's AEGIS-128L suite.

mod laps;
mod lookups;

use planecrypt_wire::sealed;

use self::laps::{FINAL_UPDATES, Lap, UPDATING, WITH_STATE};
use super::cipher::{Cipher, Stages, Taken, pragma};
use super::parking::{self, BANK_LEN, BANKS, each_bank};
use crate::emit::template::{Context, join};
use crate::target::Chip;
use crate::{Error, Target};

/// An update absorbs two blocks.
const CELL_LEN: usize = 2 * BANK_LEN;
/// The state's eight blocks are held in the headers of a row.
const STATE_LEN: usize = BANKS * BANK_LEN;
/// The copies of the even blocks.
const COPIES: [&str; 4] = ["old0", "old2", "old4", "old6"];
const TRADING_LAPS: [&str; 5] = [
    "(PC_NONCE, _, _): choose(PC_TRADES);",
    "(PC_TAG, _, _): choose(PC_TRADES);",
    "(PC_BLOCK, PC_SEAL, _): choose(PC_ENCRYPTS);",
    "(PC_BLOCK, PC_OPEN, _): choose(PC_DECRYPTS);",
    "(PC_UPDATING &&& PC_UPDATING, _, _): choose(PC_UPDATES);",
];

/// It has no settings: a pass computes one update.
pub struct Aegis;

/// The state's two constant blocks: the Fibonacci numbers modulo 256.
fn constants() -> Vec<u8> {
    let pairs = std::iter::successors(Some((0u8, 1u8)), |&(a, b)| Some((b, a.wrapping_add(b))));
    pairs.map(|(a, _)| a).take(2 * BANK_LEN).collect()
}

fn words(bytes: &[u8]) -> String {
    let words = bytes.as_chunks().0.iter();
    join(
        words.map(|&it| format!("{:#010x}", u32::from_be_bytes(it))),
        ", ",
    )
}

/// The template of the file with one row's look-ups.
macro_rules! shares {
    ($row:literal) => {
        concat!(
            include_str!("../../../p4/gateway/aegis/aes.p4"),
            "{{row",
            $row,
            "}}\n#undef PC_SHARE\n"
        )
    };
}

impl Cipher for Aegis {
    const FILES: &'static [(&'static str, &'static str)] = &[
        (
            "cipher",
            include_str!("../../../p4/gateway/aegis/cipher.p4"),
        ),
        ("aes0", shares!(0)),
        ("aes1", shares!(1)),
        ("aes2", shares!(2)),
        ("aes3", shares!(3)),
    ];
    const STATES: &'static str = include_str!("../../../p4/gateway/aegis/states.p4");
    const STAGES: Stages = Stages {
        header: lookups::FIRST_BANK_STAGE + 1,
        access: lookups::FIRST_BANK_STAGE - 1,
        checks: lookups::FIRST_BANK_STAGE,
    };

    fn describe(&self, context: &mut Context, chip: Option<&Chip>) -> Result<Taken, Error> {
        context.set("constants", words(&constants()));
        let header_bits = 8 * sealed::ASSOCIATED_DATA.len() as u32;
        context.set("header_bits", words(&header_bits.to_le_bytes()));
        context.set("with_state", format_args!("{WITH_STATE:#04x}"));
        context.set("updating", format_args!("{UPDATING:#04x}"));
        context.set("last_final", Lap::Final(FINAL_UPDATES - 1));
        context.set("last_init", Lap::Init(laps::INIT_UPDATES - 1));
        context.set("finish_state", "pc_finish");
        context.set_lines("trading_laps", TRADING_LAPS.map(String::from));
        context.set_lines("validate_row", each_bank(parking::validate));
        context.set_lines("extract_row", each_bank(parking::extract));
        let copy = |bank| match bank % 2 {
            0 => format!(
                "hdr.pc.old{bank} = pkt.lookahead<pc_cell_h>();\n{}",
                parking::extract(bank)
            ),
            _ => parking::extract(bank),
        };
        context.set_lines("extract_and_copy", each_bank(copy));
        let mask = |len| {
            let mut mask = [0; CELL_LEN];
            mask[..len].fill(0xff);
            format!(
                "(PC_TAIL_CRYPT, {len} &&& {}): mask_stream({});",
                CELL_LEN - 1,
                words(&mask)
            )
        };
        context.set_lines("mask_entries", (1..CELL_LEN).map(mask));
        lookups::describe(context, chip.is_some());
        Ok(Taken {
            ingress_stages: lookups::STAGES.len(),
            egress_stages: 0,
            rounds_per_pass: 1,
            header_len: COPIES.len() * BANK_LEN,
            // The lease's index and the banks', the associated data's two words and the length's one.
            hash_units: 1 + BANKS + 3,
        })
    }

    /// An ALU reads only its own group of containers, and a column of the state fills most of one. A
    /// Tofino's ingress has only three groups of 32 bits, so the last column is in halves there.
    fn containers(&self, target: Target) -> Vec<String> {
        let blocks = (0..BANKS).map(|bank| format!("bank{bank}"));
        let blocks = blocks.chain(["cell", "cell2"].map(String::from));
        let key = ["y3a", "y3b", "y4a", "y4b"].map(|word| format!("md.{word}"));
        let words = blocks.flat_map(parking::fields).chain(key).enumerate();
        let words = words.map(|(at, it)| match (target, at % 4) {
            (Target::Tofino, 3) => pragma("size", "ingress", &it, "16, 16"),
            _ => pragma("size", "ingress", &it, "32"),
        });
        let copies = COPIES.into_iter().flat_map(parking::fields);
        words
            .chain(copies.map(|it| pragma("size", "ingress", &it, "16, 16")))
            .collect()
    }
}
