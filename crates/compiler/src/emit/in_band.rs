//! The programs that take sealed control packets: the bare channel, and the cache on top of it.

use planecrypt_wire::channel::{self, BANKS, Code, Kind};
use planecrypt_wire::query;

use super::ascon::Block;
use super::template::{Context, join};
use crate::{Ascon, Error, Function, Program, Spec, Target};

const DROP_REASONS: &[&str] = &["unsealed_control", "stale_copy", "applied_copy"];

pub(crate) fn program(spec: &Spec) -> Result<Program, Error> {
    if spec.max_payload.is_some() {
        return Err(Error::Inapplicable("the channel's frames have one length"));
    }
    if spec.recirculation_ports.len() > 1 {
        return Err(Error::Inapplicable(
            "the channel uses one recirculation port",
        ));
    }
    let mut inner = spec.clone();
    inner.max_payload = Some(channel::LEN);
    // The registers need hash units and stages that a third round would take.
    let most = if spec.target == Target::Tofino { 2 } else { 4 };
    let rounds = crate::spec::within(
        "the rounds a pass",
        spec.rounds_per_pass.unwrap_or(most),
        1,
        most,
    )?;
    inner.rounds_per_pass = Some(rounds);
    let mut block = Block::new(&inner, Ascon::Aead128, DROP_REASONS)?;

    let is_cache = spec.function == Function::Cache;
    let context = &mut block.context;
    context.flag("cache", is_cache);
    context.set(
        "channel_port",
        if spec.target.chip().is_some() {
            "egress_port"
        } else {
            "std_md.egress_spec"
        },
    );
    describe_channel(context);
    block.add("channel", include_str!("../p4/in_band/channel.p4"));
    block.add("registers", include_str!("../p4/in_band/registers.p4"));
    if is_cache {
        describe_cache(&mut block.context);
        block.add("cache", include_str!("../p4/in_band/cache.p4"));
    }
    Ok(block.into_program(spec))
}

fn describe_channel(context: &mut Context) {
    context.set("slots", channel::SLOTS);
    context.set("banks", BANKS);
    context.set("rows", channel::ROWS);
    let kinds = ["REQUEST", "DONE_REPLY", "STALE_REPLY", "TRIGGER", "COPY"]
        .into_iter()
        .zip(Kind::ALL);
    context.set_lines(
        "kinds",
        kinds.map(|(name, kind)| format!("const bit<8> PC_{name:<11} = {:#04x};", kind.byte())),
    );
    let name = |code| format!("{code:?}").to_uppercase();
    context.set_lines(
        "codes",
        Code::ALL.map(|code| format!("const bit<4> PC_{:<7} = {};", name(code), code as u8)),
    );
    let mut for_each_bank =
        |value, line: fn(usize) -> String| context.set_lines(value, (0..BANKS).map(line));
    for_each_bank("operation_fields", |n| {
        format!("bit<4> code{n}; bit<12> row{n}; bit<32> word{n};")
    });
    for_each_bank("bank_instances", |n| format!("PcBank() bank{n};"));
    for_each_bank("bank_calls", |n| {
        format!("bank{n}.apply(operations.code{n}, operations.row{n}, operations.word{n}, access);")
    });
}

fn describe_cache(context: &mut Context) {
    context.set("query_ethertype", format_args!("{:#06x}", query::ETHERTYPE));
    context.set("get", format_args!("{:#04x}", query::GET));
    context.set("hit", format_args!("{:#04x}", query::HIT));
    context.set("key_bank", query::KEY_BANK);
    let operation = |n| {
        let (code, row) = (
            format!("operations.code{n}"),
            format!("operations.row{n} = query.row;"),
        );
        if query::SAMPLE_BANKS.contains(&n) {
            format!("{code} = code{n}; {row} operations.word{n} = query.key;")
        } else if n == query::KEY_BANK || query::VALUE_BANKS.contains(&n) {
            format!("{code} = PC_READ; {row}")
        } else {
            format!("{code} = PC_NOTHING;")
        }
    };
    context.set_lines("look_up", (0..BANKS).map(operation));
    context.set(
        "sample_codes",
        join(query::SAMPLE_BANKS.map(|n| format!("bit<4> code{n}")), ", "),
    );
    let entry = |(turn, bank)| {
        let codes = query::SAMPLE_BANKS.map(|n| if n == bank { "PC_WRITE" } else { "PC_NOTHING" });
        format!(
            "(PC_GET, {turn} &&& {}): look_up({});",
            query::SAMPLE_BANKS.len() - 1,
            join(codes, ", ")
        )
    };
    context.set_lines("sample_entries", query::SAMPLE_BANKS.enumerate().map(entry));
    let copy = |(index, n)| format!("query.value{index} = operations.word{n};");
    context.set_lines("answer", query::VALUE_BANKS.enumerate().map(copy));
}
