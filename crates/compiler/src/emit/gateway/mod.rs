//! The gateway, which seals and opens whole frames.

mod advance;
mod cost;
mod laps;
pub(crate) mod links;
mod parking;
mod sponge;

use planecrypt_primitives::Aead;
use planecrypt_wire::{ethernet, sealed};

use self::laps::Route;
use self::parking::{BANKS, FIRST_STAGE, ROW_LEN};
use super::ascon::laps::Plan;
use super::ascon::rounds::{self, Placed, Surroundings};
use super::ascon::trace::{self, Round, WORDS};
use super::ascon::words::{HALVES, name};
use super::ascon::{AEAD_REASONS, HASH_REASONS, found_in_ingress};
use super::begin;
use super::shell::{self, Loop, reason};
use super::template::Context;
use crate::ascon::{REPLAY_WINDOW, SENDERS};
use crate::gateway::{BUSY_QUEUE, CLASS_ENDS};
use crate::target::Chip;
use crate::{Error, Program, Resources, Spec, Target};

/// The loop header and the state.
const LOOP_LEN: usize = 21 + 8 * WORDS;
/// The stages of ingress that come before the rounds.
const SPONGE_STAGES: usize = 3;

/// The reasons that the Ascon block does not have.
const OWN_REASONS: &[&str] = &[
    "unsealed",
    "wrong_port",
    "no_slot",
    "lost_slot",
    "cpu_limit",
];
const FOUND_IN_EGRESS: &[&str] = &[
    "truncated",
    "too_long",
    "bad_length",
    "no_slot",
    "lost_slot",
];

macro_rules! templates {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../p4/gateway/", $name, ".p4")))),*]
    };
}

pub(crate) fn program(spec: &Spec, suite: Aead) -> Result<Program, Error> {
    let ascon = crate::gateway::ascon(suite)?;
    let route = Route {
        mode: ascon.mode(),
        rounds_per_pass: spec.gateway_rounds(ascon.mode())?,
    };
    let (chip, max_payload) = (spec.target.chip(), spec.gateway_payload()?);
    let reasons = [HASH_REASONS, AEAD_REASONS, OWN_REASONS].concat();
    let (mut context, mut report) = begin(spec, spec.ports()?, &reasons);
    context.set("algorithm", ascon);
    context.set(
        "form",
        format_args!("{:#04x}", sealed::VERSION << 4 | ascon.number()),
    );
    describe_frames(&mut context, spec.target, max_payload);
    links::describe(&mut context, spec.target);
    let loop_file = describe_ports(&mut context, spec.target, &report.recirculation_ports);
    let round = trace::trace()?;
    advance::describe(&mut context, &route);
    sponge::describe(&mut context, &route, &round, chip.is_some());
    let banks = parking::describe(&mut context, max_payload, chip.is_some());
    let [ingress, egress] = place(&route, &round, chip, &banks)?;
    context.set("ingress_rounds", &ingress.text);
    context.set("egress_rounds", &egress.text);
    context.set("rounds_per_pass", rounds::counted(route.rounds_per_pass));
    context.set_lines("containers", containers(spec.target));

    report.max_payload = max_payload;
    report.slots = Some(parking::slots(max_payload));
    let rate = route.mode.rate;
    let ends = (rate - 1..max_payload).step_by(rate).chain([max_payload]);
    let ends = ends.filter(|&bytes| bytes >= ethernet::HEADER_LEN);
    report.passes = ends.map(|bytes| cost::passes(&route, bytes)).collect();
    report.resources = chip.map(|chip| Resources {
        ingress_stages: ingress.stages.max(FIRST_STAGE + BANKS),
        egress_stages: egress.stages,
        quarter_rounds_per_pass: 4 * route.rounds_per_pass,
        phv_bits: 8 * (LOOP_LEN + sealed::HEADER_LEN + ROW_LEN),
        hash_units: 2 * WORDS * route.rounds_per_pass + reserved_hashes().iter().sum::<usize>(),
        hash_units_available: chip.stages * chip.hash_outputs,
    });

    let [(_, main), (_, router)] = templates!["main", "router"];
    let mut files = vec![
        shell::main(&mut context, spec.function.name(), main),
        shell::main(&mut context, "router", router),
        loop_file,
    ];
    let block = templates![
        "gateway", "headers", "states", "replay", "ports", "lease", "admit", "sponge", "parking",
        "ingress", "advance", "egress"
    ];
    let for_a_chip = templates!["egress_states", "containers"];
    let for_a_chip = for_a_chip.into_iter().filter(|_| chip.is_some());
    let for_links = templates!["links", "link_states"];
    for (name, template) in block.into_iter().chain(for_links).chain(for_a_chip) {
        files.push(context.file(format!("planecrypt/{name}.p4"), template));
    }
    Ok(Program {
        spec: spec.clone(),
        files,
        entries: spec.gateway_entries(&report.recirculation_ports)?,
        report,
    })
}

fn describe_frames(context: &mut Context, target: Target, max_payload: usize) {
    let is_chip = target.chip().is_some();
    context.set("ethertype", format_args!("{:#06x}", sealed::ETHERTYPE));
    context.set("ethernet_link_type", ethernet::LINK_TYPE);
    context.set("shortest", ethernet::HEADER_LEN);
    context.set("max_payload", max_payload);
    context.set("loop_bits", 8 * LOOP_LEN);
    // The length that a Tofino gives egress counts the frame's check sequence.
    let overhead = LOOP_LEN + if is_chip { 4 } else { 0 };
    for (value, overhead) in [
        ("less_plain_overhead", overhead),
        ("less_sealed_overhead", overhead + sealed::HEADER_LEN),
    ] {
        context.set(value, format_args!("0x10000 - {overhead}"));
    }
    context.set("to_index", if is_chip { "" } else { "(bit<32>) " });
    for (stage, value) in ["stage0", "stage1", "stage2"].into_iter().enumerate() {
        let annotation = format!(" @stage({stage})");
        context.set(value, if is_chip { &annotation } else { "" });
    }

    // A tick is 65.5 µs on a Tofino, and 1.024 ms on BMv2, whose passes can wait far longer.
    let (ticks, lease) = if is_chip {
        (512, "34 ms")
    } else {
        (4096, "4 s")
    };
    context.set("lease_ticks", ticks);
    context.set("lease", lease);

    context.set("senders_room", 2 * SENDERS);
    context.set("cells", REPLAY_WINDOW);
    context.set("window_cells", SENDERS * REPLAY_WINDOW);
    context.set_lines(
        "marks",
        (0..32).map(|bit| format!("{bit}: find_group({:#010x});", 1u32 << bit)),
    );
    let classes = CLASS_ENDS.len();
    context.set("counts", 2 * classes);
    let entry = |(half, (class, end)): (usize, (usize, &usize))| {
        let (mask, index) = (0x1_0000 - end, 2 * class + half);
        format!(
            "(1, {half}, 0 &&& {mask:#06x}): count_frame({index}, {:#010x});",
            class << 30
        )
    };
    let all = (0..2).flat_map(|half| CLASS_ENDS.iter().enumerate().map(move |it| (half, it)));
    context.set_lines("classes", all.map(entry));
}

fn describe_ports(context: &mut Context, target: Target, ports: &[u16]) -> crate::File {
    context.set("busy_queue", BUSY_QUEUE);
    context.flag("one_loop_port", ports.len() == 1);
    let reasons = [HASH_REASONS, AEAD_REASONS, &["unsealed", "cpu_limit"]].concat();
    let drop = |name: &&str| format!("(0, {0}, _, _, _, _): drop({0});", reason(name));
    context.set_lines("ingress_drops", found_in_ingress(&reasons).map(drop));
    context.set_lines(
        "loop_cases",
        ports.iter().map(|port| format!("{port}: pc_loop;")),
    );
    let named: Vec<String> = match ports {
        [] => vec!["PC_LOOP_PORT".into()],
        _ => ports.iter().map(u16::to_string).collect(),
    };
    let intruding = named
        .iter()
        .map(|port| format!("({port}, _, _): drop(PC_FORGED_LOOP);"));
    context.set_lines("intruding", intruding);
    let sent_back = named
        .iter()
        .map(|port| format!("(0, _, _, _, _, {port}): send_back();"));
    context.set_lines("sent_back", sent_back);
    let homes = homes(ports);
    context.flag("pipes", !homes.is_empty());
    context.set_lines("homes", homes);
    let shell = Loop {
        ports,
        forged: "forged_loop",
        egress_port: match target.chip() {
            Some(_) => "eg_md.egress_port",
            None => "std_md.egress_port",
        },
        parser_err: None,
        reasons: Some(("md.reason", FOUND_IN_EGRESS)),
    };
    shell.describe(context)
}

/// The entries that deal senders out to the pipes, and their frames to each pipe's ports.
fn homes(ports: &[u16]) -> Vec<String> {
    let mut ports = ports.to_vec();
    ports.sort_unstable();
    let pipes: Vec<_> = ports.chunk_by(|a, b| a >> 7 == b >> 7).collect();
    if pipes.len() < 2 {
        return Vec::new();
    }
    let entries = (0..4).flat_map(|sender| {
        let ports = pipes[sender % pipes.len()];
        let shares = ports.len().next_power_of_two();
        (0..shares).map(move |share| {
            let (port, mask) = (ports[share % ports.len()], shares - 1);
            format!(
                "(PC_LAST_FETCH, PC_OPEN, {sender} &&& 3, {share} &&& {mask}): go_home({port});"
            )
        })
    });
    entries.collect()
}

/// The hash outputs that the first stages need for the header's words and to index registers.
fn reserved_hashes() -> Vec<usize> {
    [3, 1].into_iter().chain([1; BANKS]).collect()
}

/// Places the rounds beside the banks. Ingress's start as early as leaves egress its hash outputs.
fn place(
    route: &Route,
    round: &Round,
    chip: Option<&Chip>,
    banks: &[(usize, String)],
) -> Result<[Placed; 2], Error> {
    let plan = Plan {
        mode: route.mode,
        is_aead: true,
        rounds_per_pass: route.rounds_per_pass,
    };
    let place = |first_stage| {
        let surroundings = Surroundings {
            first_stage,
            reserved_hashes: &reserved_hashes(),
            ingress_statements: banks,
        };
        rounds::place(&plan, round, chip, &surroundings)
    };
    (SPONGE_STAGES + 1..SPONGE_STAGES + 4).fold(place(SPONGE_STAGES), |placed, later| {
        placed.or_else(|_| place(later))
    })
}

/// The first Tofino's containers of 32 bits are needed for the state. Tofino 2 has fewer that an ALU
/// can work on, but 16 more that can only be set, which is all that a bank needs.
fn containers(target: Target) -> Vec<String> {
    let pragma = |name, gress, field: &str, value| {
        let field = field.replacen('.', ".pc.", 1);
        format!("@pa_container_{name}(\"{gress}\", \"{field}\", {value})")
    };
    let state = || (0..2 * WORDS).flat_map(|register| HALVES.map(|half| name(register, half)));
    let cell = |header: String| parking::WORDS.map(|word| format!("hdr.{header}.{word}"));
    let whole = state().chain(cell("cell".into()));
    let mut lines: Vec<_> = whole
        .map(|it| pragma("size", "ingress", &it, "32"))
        .collect();
    for bank in 0..BANKS {
        for field in cell(format!("bank{bank}")) {
            if target == Target::Tofino2 && bank < 2 {
                lines.push(pragma("size", "ingress", &field, "32"));
                lines.push(pragma("type", "ingress", &field, "\"mocha\""));
            } else {
                lines.push(pragma("size", "ingress", &field, "16, 16"));
            }
        }
    }
    lines.extend(state().map(|it| pragma("size", "egress", &it, "32")));
    lines
}
