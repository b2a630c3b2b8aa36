//! What the ciphers and the verifier share on a Tofino: the rounds and the state's parser.

use planecrypt_wire::ethernet;

use super::template::Context;
use super::{rounds, state};
use crate::schedule::Schedule;
use crate::spec::BLOCK_LEN;
use crate::target::Gress;
use crate::{Error, File, Resources};

/// Sets the shared values, and renders the rounds. `loop_len` is the loop header's length.
pub(crate) fn shared(
    context: &mut Context,
    schedule: &Schedule,
    loop_len: usize,
) -> Result<File, Error> {
    let lanes = schedule.lanes;
    let depth = ethernet::HEADER_LEN + loop_len + 4 * lanes * schedule.egress.parsed;
    if schedule
        .chip
        .egress_depth
        .is_some_and(|limit| depth > limit)
    {
        return Err(Error::NoSchedule(
            "the state is beyond the egress parser's reach",
        ));
    }
    context.set("state_members", state::members(state::slots(lanes)));
    context.set(
        "validate_state",
        state::on_each(state::slots(lanes), "setValid"),
    );
    context.set("finish_lap", schedule.finish.1);
    for (gress, [cases, states, body]) in [
        (
            Gress::Ingress,
            ["ingress_cases", "ingress_orders", "ingress_rounds"],
        ),
        (
            Gress::Egress,
            ["egress_cases", "egress_orders", "egress_rounds"],
        ),
    ] {
        let (case_text, state_text) = state::orders(schedule.rounds(gress), lanes);
        context.set(cases, case_text);
        context.set(states, state_text);
        context.set(body, rounds::body(schedule.rounds(gress)));
    }
    Ok(context.file(
        "planecrypt/rounds.p4",
        include_str!("../p4/tofino/rounds.p4"),
    ))
}

/// The block's use of the chip, given the header bytes and hash outputs that it has beside the rounds.
pub(crate) fn resources(schedule: &Schedule, header_bytes: usize, hashes: usize) -> Resources {
    let stages = |gress| {
        schedule
            .rounds(gress)
            .placed
            .last()
            .map_or(0, |last| last.stage + 1)
    };
    Resources {
        ingress_stages: stages(Gress::Ingress),
        egress_stages: stages(Gress::Egress),
        quarter_rounds_per_pass: schedule.quarter_rounds_per_pass,
        phv_bits: 8 * (header_bytes + schedule.lanes * BLOCK_LEN),
        hash_units: schedule.hashes() + hashes,
        hash_units_available: schedule.chip.stages * schedule.chip.hash_outputs,
    }
}
