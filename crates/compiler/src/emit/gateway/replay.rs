//! The replay windows.

use crate::Target;
use crate::ascon::{REPLAY_WINDOW, SENDERS};
use crate::emit::template::Context;

const GROUPS: &str = include_str!("../../p4/gateway/groups.p4");
const PLACES: &str = include_str!("../../p4/gateway/places.p4");

pub fn describe(context: &mut Context, target: Target) {
    // A register has at most half of a stage's rows on Tofino 2, so it takes two for the groups.
    let (halves, cell) = match target {
        Target::Tofino2 => (
            &["0", "1"][..],
            "1w0 ++ hdr.loop.sender[6:0] ++ hdr.counter.value[12:5]",
        ),
        _ => (&[""][..], "PC_CELL"),
    };
    context.flag("halves", halves.len() > 1);
    context.set("senders_room", 2 * SENDERS);
    context.set("cells", REPLAY_WINDOW);
    context.set("window_cells", SENDERS * REPLAY_WINDOW);
    context.set("group_cells", SENDERS * REPLAY_WINDOW / halves.len());
    context.set("group_cell", cell);
    let (mut registers, mut tables) = (Vec::new(), Vec::new());
    for half in halves {
        let mark = |bit| format!("{bit}: find_group{half}({:#010x});", 1_u32 << bit);
        context.set("half", half);
        context.set_lines("marks", (0..32).map(mark));
        registers.push(context.render(GROUPS));
        tables.push(context.render(PLACES));
    }
    context.set("group_registers", registers.join("\n").trim_end());
    context.set("group_tables", tables.join("\n").trim_end());
}
