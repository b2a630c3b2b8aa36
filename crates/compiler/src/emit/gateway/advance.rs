//! The laps' numbers, and the entries of the tables that are keyed on them.

use super::cipher::{FINISH, Move, Route};
use super::parking::ROW_LEN;
use crate::emit::template::Context;

/// The slots that a frame tries before it is dropped. A power of two.
const TRIES: usize = 16;
/// The laps in which a frame is whole. All others have the top bit of their number set.
pub const WHOLE: [&str; 6] = [
    "PC_WRAP",
    "PC_DELIVER",
    "PC_RETURN",
    "PC_SORT",
    "PC_COMMAND",
    "PC_OVERSIZE",
];
const FIRST_CLAIM: usize = 0x80;
/// The second of [`WITHOUT_ROUNDS`], which follow the claims.
pub const MEASURE_PLAIN: u8 = (FIRST_CLAIM + TRIES + 1) as u8;
const WITHOUT_ROUNDS: [&str; 8] = [
    "PC_ENTER",
    "PC_MEASURE_PLAIN",
    "PC_MEASURE_SEALED",
    "PC_PARK",
    FINISH,
    "PC_FETCH",
    "PC_LAST_FETCH",
    "PC_ABORT",
];

pub fn describe<R: Route>(context: &mut Context, route: &R) {
    let mut laps = route.laps();
    laps.sort_by_key(|&lap| route.least_number(lap));
    let shared = WITHOUT_ROUNDS.map(|lap| (0, lap.to_owned()));
    let own = laps
        .iter()
        .map(|&lap| (route.least_number(lap), lap.to_string()));
    let later =
        shared
            .into_iter()
            .chain(own)
            .scan(FIRST_CLAIM + TRIES - 1, |number, (least, lap)| {
                *number = least.max(*number + 1);
                Some((*number, lap))
            });
    let numbers = (0..)
        .zip(WHOLE.map(String::from))
        .chain([(FIRST_CLAIM, "PC_CLAIM".into())])
        .chain(later);
    context.set_lines(
        "laps",
        numbers.map(|(number, lap)| format!("const bit<8> {lap:<24} = {number:#04x};")),
    );
    context.set("claim_mask", format_args!("{:#04x}", 0x100 - TRIES));

    context.set("first_lap", R::START);
    let case = |&lap| Some(format!("{lap}: {};", route.parser_state(lap)?));
    context.set_lines("lap_cases", laps.iter().filter_map(case));
    context.set_lines("steps", steps(route, &laps));
}

/// What a value below `limit`, a power of two, matches.
pub fn below(limit: usize) -> String {
    format!("0 &&& {:#06x}", 0x1_0000 - limit)
}

/// The entries of `steps`, whose key is lap, job, reason, ticket, left, top and gap.
fn steps<R: Route>(route: &R, laps: &[R::Lap]) -> Vec<String> {
    let last_try = TRIES - 1;
    let claiming = format!("PC_CLAIM &&& {:#04x}", 0x100 - TRIES);
    let (in_first_row, start) = (below(ROW_LEN), R::START);
    let mut entries = vec![
        "(PC_ENTER, PC_SEAL, _, _, _, _, _): go(PC_MEASURE_PLAIN, 0);".to_owned(),
        "(PC_ENTER, PC_OPEN, _, _, _, _, _): go(PC_MEASURE_SEALED, 0);".into(),
        "(PC_MEASURE_PLAIN, _, _, _, _, _, _): try_slot(PC_CLAIM);".into(),
        "(PC_MEASURE_SEALED, _, _, _, _, _, _): try_slot(PC_CLAIM);".into(),
    ];
    let keep = |lap| format!("({lap}, _, _, _, _, _, _): go({lap}, 0);");
    entries.extend(WHOLE[2..].iter().map(keep));
    entries.extend((0..last_try).map(|tries| {
        let next = tries + 1;
        format!("(PC_CLAIM + {tries}, _, _, 0, _, _, _): try_slot(PC_CLAIM + {next});")
    }));
    entries.extend([
        format!("(PC_CLAIM + {last_try}, _, _, 0, _, _, _): refuse(PC_NO_SLOT);"),
        "(_, _, _, 0, _, _, _): refuse(PC_LOST_SLOT);".into(),
    ]);
    for lap in [&*claiming, "PC_PARK"] {
        entries.extend([
            format!("({lap}, _, PC_NONE, _, {in_first_row}, _, _): to_nonce({start}, 0);"),
            format!("({lap}, _, PC_NONE, _, _, _, _): park_next_row();"),
        ]);
    }
    for &lap in laps {
        entries.extend(route.steps(lap).into_iter().map(|step| {
            let left = step.below.map_or("_".into(), below);
            let action = match step.moves {
                Move::Stay => "go",
                Move::ToTag => "to_tag",
                Move::ToNextCell => "to_next_cell",
            };
            let next = step.next.map_or(format!("{FINISH}, 0"), |next| {
                format!("{next}, {}", route.first_round(next))
            });
            format!("({lap}, _, PC_NONE, _, {left}, _, _): {action}({next});")
        }));
    }
    entries.extend([
        format!("(PC_FINISH, _, PC_NONE, _, _, {in_first_row}, _): to_nonce(PC_LAST_FETCH, 0);"),
        "(PC_FINISH, _, PC_NONE, _, _, _, _): fetch_first_row();".into(),
        format!("(PC_FETCH, _, PC_NONE, _, _, _, {in_first_row}): to_nonce(PC_LAST_FETCH, 0);"),
        "(PC_FETCH, _, PC_NONE, _, _, _, _): fetch_next_row();".into(),
        "(PC_LAST_FETCH, PC_SEAL, PC_NONE, _, _, _, _): go(PC_WRAP, 0);".into(),
        "(PC_LAST_FETCH, PC_OPEN, PC_NONE, _, _, _, _): go(PC_DELIVER, 0);".into(),
    ]);
    entries
}
