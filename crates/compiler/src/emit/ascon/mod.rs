//! The programs that seal, open and hash with Ascon.

mod laps;
mod rounds;
mod sbox;
mod skip;
mod sponge;
mod trace;
mod words;

use planecrypt_wire::{ethernet, message, sealed};

use self::laps::{HEADER_LEN, Phase, Plan};
use self::trace::WORDS;
use self::words::{HALVES, name};
use super::begin;
use super::template::Context;
use crate::ascon::{REPLAY_WINDOW, SENDERS};
use crate::{Ascon, Entry, Error, File, Passes, Program, Report, Resources, Spec};

/// The reasons of every program. Ingress finds those from `bad_header` on.
const HASH_REASONS: &[&str] = &[
    "none",
    "truncated",
    "forged_loop",
    "leaving_loop",
    "bad_header",
    "too_long",
];
const AEAD_REASONS: &[&str] = &[
    "not_ethernet",
    "unknown_key",
    "no_nonce",
    "bad_tag",
    "unknown_sender",
    "replayed",
    "bad_length",
];
const STATE_LEN: usize = 8 * WORDS;
const KEY_LEN: usize = 16;

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../p4/ascon/", $name, ".p4"))
    };
}

pub(crate) fn program(spec: &Spec, ascon: Ascon) -> Result<Program, Error> {
    Ok(Block::new(spec, ascon, &[])?.into_program(spec))
}

/// The Ascon block, before a main file is put around it.
pub(super) struct Block {
    pub context: Context,
    report: Report,
    files: Vec<File>,
}

impl Block {
    /// A channel on top of the block adds `more_reasons`, and deals with replays itself.
    pub fn new(spec: &Spec, ascon: Ascon, more_reasons: &[&'static str]) -> Result<Self, Error> {
        let (chip, is_aead) = (spec.target.chip(), ascon.aead().is_some());
        let plan = Plan {
            mode: ascon.mode(),
            is_aead,
            rounds_per_pass: spec.ascon_rounds()?,
        };
        let reasons = [
            HASH_REASONS,
            if is_aead { AEAD_REASONS } else { &[] },
            more_reasons,
        ]
        .concat();
        let (mut context, mut report) = begin(spec, spec.ascon_ports()?, &reasons);
        report.max_payload = spec.ascon_payload()?;
        context.set("algorithm", ascon);
        context.flag("aead", is_aead);
        context.flag("window", more_reasons.is_empty());
        context.flag("channel", !more_reasons.is_empty());
        context.flag("cache", false);
        let found_in_ingress = reasons
            .iter()
            .skip_while(|&&it| it != "bad_header")
            .filter(|&&it| it != "bad_length");
        let drop =
            |reason: &&str| format!("(0, PC_{0}, _, _, _): drop(PC_{0});", reason.to_uppercase());
        context.set_lines("ingress_drops", found_in_ingress.map(drop));
        describe_frames(&mut context, ascon, report.max_payload);
        describe_target(&mut context, spec, &report.recirculation_ports);
        context.set_lines("containers", containers(is_aead));

        let round = trace::trace()?;
        sponge::describe(&mut context, &plan, &round);
        skip::describe(&mut context, HEADER_LEN + report.max_payload);
        let [ingress, egress] = rounds::place(&plan, &round, chip)?;
        context.set("ingress_rounds", &ingress.text);
        context.set("egress_rounds", &egress.text);
        let count = plan.rounds_per_pass;
        context.set(
            "rounds_per_pass",
            if count == 1 {
                "round".into()
            } else {
                format!("{count} rounds")
            },
        );

        let ends = (plan.mode.rate - 1..report.max_payload).step_by(plan.mode.rate);
        let starts = (plan.mode.rate..report.max_payload).step_by(plan.mode.rate);
        let mut sizes: Vec<_> = starts.chain(ends).chain([report.max_payload]).collect();
        sizes.sort_unstable();
        report.passes = sizes
            .into_iter()
            .map(|bytes| passes(&plan, bytes))
            .collect();
        report.resources = chip.map(|chip| Resources {
            ingress_stages: ingress.stages,
            egress_stages: egress.stages,
            quarter_rounds_per_pass: 4 * count,
            phv_bits: 8
                * (overhead(&plan) + ((HEADER_LEN + report.max_payload) | 63) + 3 * plan.mode.rate),
            hash_units: 2 * WORDS * count,
            hash_units_available: chip.stages * chip.hash_outputs,
        });

        let mut block = Self {
            context,
            report,
            files: Vec::new(),
        };
        block.add("ascon", template!("ascon"));
        block.add("headers", template!("headers"));
        block.add("parsers", template!("parsers"));
        block.add(
            "admit",
            if is_aead {
                template!("admit")
            } else {
                template!("admit_hash")
            },
        );
        block.add("sponge", template!("sponge"));
        block.add("rounds", template!("rounds"));
        block.add("ingress", template!("ingress"));
        block.add("egress", template!("egress"));
        if is_aead {
            block.add("finish", template!("finish"));
        }
        if chip.is_some() {
            block.add("containers", template!("containers"));
        }
        Ok(block)
    }

    pub fn add(&mut self, name: &str, template: &str) {
        self.files
            .push(self.context.file(format!("planecrypt/{name}.p4"), template));
    }

    pub fn into_program(self, spec: &Spec) -> Program {
        let Self {
            mut context,
            report,
            mut files,
        } = self;
        context.set("forward", context.render(template!("forward")).trim_end());
        let main = match spec.target.chip() {
            Some(_) => template!("main_tofino"),
            None => template!("main_v1model"),
        };
        files.insert(0, context.file(format!("{}.p4", spec.function), main));
        let entries = vec![Entry::new("forward", &[], "send", [1])];
        Program {
            spec: spec.clone(),
            files,
            entries,
            report,
        }
    }
}

/// Pins each half word to one container. Left to search, the compiler takes twenty times as long.
fn containers(is_aead: bool) -> Vec<String> {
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

/// The bytes of a recirculating frame beside its payload and padding.
fn overhead(plan: &Plan) -> usize {
    let loop_and_key = if plan.is_aead { 13 + KEY_LEN } else { 9 };
    sealed::HEADER_LEN + loop_and_key + STATE_LEN
}

fn passes(plan: &Plan, bytes: usize) -> Passes {
    let laps = plan.journey(bytes);
    let padded = laps.iter().skip_while(|&&lap| lap != plan.pad_lap());
    let padded = padded
        .take_while(|lap| (lap.phase, lap.index) != (Phase::Last, 1))
        .count();
    let recirculations = laps.len() + 1;
    let recirculated_bytes = recirculations * (overhead(plan) + bytes) + padded * plan.mode.rate;
    Passes {
        bytes,
        recirculations,
        recirculated_bytes,
    }
}

fn describe_frames(context: &mut Context, ascon: Ascon, max_payload: usize) {
    let number = ascon.number();
    let forms: &[_] = match ascon.aead() {
        Some(_) => &[
            ("SEALED", sealed::VERSION << 4),
            ("PLAINTEXT", message::PLAINTEXT),
            ("CIPHERTEXT", message::CIPHERTEXT),
        ],
        None => &[("UNHASHED", message::UNHASHED), ("HASHED", message::HASHED)],
    };
    let forms = forms
        .iter()
        .map(|&(name, form)| (name, form | number))
        .chain([("LOOP_MARKER", message::LOOP_MARKER)]);
    context.set_lines(
        "forms",
        forms.map(|(name, form)| format!("const bit<8> PC_{name:<11} = {form:#04x};")),
    );
    context.set("ethertype", format_args!("{:#06x}", sealed::ETHERTYPE));
    context.set("ethernet_link_type", ethernet::LINK_TYPE);
    context.set("header_len", HEADER_LEN);
    context.set("max_payload", max_payload);
    context.set("longest", HEADER_LEN + max_payload);
    context.set("shortest_open", HEADER_LEN + ethernet::HEADER_LEN);
    context.set(
        "ad_mask",
        format_args!("{:#06x}", 0xc000 | (ascon.mode().rate - 1)),
    );
    context.set("window", REPLAY_WINDOW);
    context.set("window_mask", format_args!("{:#x}", REPLAY_WINDOW - 1));
    context.set("senders", SENDERS);
    context.set("cells", SENDERS * REPLAY_WINDOW);
}

fn describe_target(context: &mut Context, spec: &Spec, ports: &[u16]) {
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
    context.set("first_port", ports[0]);
    context.flag("spread", ports.len() > 1);
    let share = |(index, port): (usize, &u16)| {
        let [first, next] = [index, index + 1].map(|index| index * 256 / ports.len());
        format!("{first}..{}: use_port({port});", next - 1)
    };
    context.set_lines("port_shares", ports.iter().enumerate().map(share));
    context.set_lines(
        "stay_entries",
        ports.iter().map(|port| format!("{port}: stay({port});")),
    );
    context.set_lines(
        "fence_entries",
        ports
            .iter()
            .map(|port| format!("(PC_NONE, {port}): NoAction();")),
    );
}
