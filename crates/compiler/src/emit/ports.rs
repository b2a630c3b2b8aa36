//! The values that name a Tofino program's recirculation ports.

use super::template::Context;

/// Gives each port an equal share of the 256 random draws, on which a frame then stays.
pub(super) fn describe(context: &mut Context, ports: &[u16]) {
    context.flag("spread", ports.len() > 1);
    context.set("first_port", ports[0]);
    let share = |(index, port): (usize, &u16)| {
        let [first, next] = [index, index + 1].map(|index| index * 256 / ports.len());
        format!("{first}..{}: use_port({port});", next - 1)
    };
    context.set_lines("port_shares", ports.iter().enumerate().map(share));
    context.set_lines(
        "stay_entries",
        ports.iter().map(|port| format!("{port}: stay({port});")),
    );
}
