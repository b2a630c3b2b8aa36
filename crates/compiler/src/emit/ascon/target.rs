//! The values that differ from one target to the next.

use planecrypt_wire::ethernet;

use super::laps::HEADER_LEN;
use super::trace::WORDS;
use super::words::{HALVES, name};
use crate::Spec;
use crate::emit::template::Context;

pub fn describe(context: &mut Context, spec: &Spec, ports: &[u16]) {
    context.flag("tofino", spec.target.chip().is_some());
    // The length that a Tofino gives egress counts the frame's checksum.
    let checksum = spec.target.chip().map_or(0, |_| 4);
    context.set(
        "less_checksum",
        if checksum > 0 {
            format!(" - {checksum}")
        } else {
            String::new()
        },
    );
    context.set("header_less_checksum", HEADER_LEN - checksum);
    context.set("expected_excess", ethernet::HEADER_LEN + checksum);
    let Some(chip) = spec.target.chip() else {
        context.set("arrival_port", "std_md.ingress_port");
        context.set("egress_port", "std_md.egress_spec");
        context.set("fence_entries", "(PC_NONE, PC_LOOP_PORT): go_round();");
        return;
    };
    context.set("include", chip.include);
    context.set("arrival_port", "ig_md.ingress_port");
    context.set("egress_port", "tm_md.ucast_egress_port");
    crate::emit::ports::describe(context, ports);
    context.set_lines(
        "fence_entries",
        ports
            .iter()
            .map(|port| format!("(PC_NONE, {port}): NoAction();")),
    );
}

/// Pins each half word to one container. Left to search, the compiler takes twenty times as long.
pub fn containers(is_aead: bool) -> Vec<String> {
    let pin = |gress, field: String| {
        format!(
            "@pa_container_size(\"{gress}\", \"{}\", 32)",
            field.replacen('.', ".pc.", 1)
        )
    };
    let state = || (0..2 * WORDS).flat_map(|register| HALVES.map(|half| name(register, half)));
    let others = &["block0", "block1", "key0", "key1"][..if is_aead { 4 } else { 1 }];
    let others = others
        .iter()
        .flat_map(|word| HALVES.map(|half| format!("hdr.{word}.{half}")));
    let ingress = state().chain(others).map(|field| pin("ingress", field));
    ingress
        .chain(state().map(|field| pin("egress", field)))
        .collect()
}
