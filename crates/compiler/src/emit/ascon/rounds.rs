//! Places a lap's rounds in the stages of ingress and egress, and writes their two controls.

use planecrypt_primitives::rounds::ascon::round_constant;

use super::laps::Plan;
use super::sbox::{Circuit, DEPTH, Operator, Statement};
use super::trace::{Round, WORDS};
use super::words::{HALVES, both, locate, name, rotated};
use crate::Error;
use crate::emit::template::{block, join};
use crate::target::Chip;

/// The stages of a round that has the hash units to itself.
const ROUND_STAGES: usize = DEPTH + 4;

/// One control's text, and the stages that it reaches over.
pub struct Placed {
    pub text: String,
    pub stages: usize,
}

/// What else a program has in the stages.
pub struct Surroundings<'a> {
    /// The first stage of ingress that the rounds may use.
    pub first_stage: usize,
    /// The hash outputs that the rounds must leave free in each of the first stages.
    pub reserved_hashes: &'a [usize],
    /// Statements that ingress runs between the rounds' own, each with its stage.
    pub ingress_statements: &'a [(usize, String)],
}

/// A number of rounds, as a comment has it.
pub fn counted(rounds: usize) -> String {
    match rounds {
        1 => "round".into(),
        _ => format!("{rounds} rounds"),
    }
}

/// Ingress and egress. A round is two layers, and ingress takes half of a lap's layers.
pub fn place(
    plan: &Plan,
    round: &Round,
    chip: Option<&Chip>,
    surroundings: &Surroundings<'_>,
) -> Result<[Placed; 2], Error> {
    let circuit = Circuit::search(round.sbox)?;
    let mut hashes = chip.map_or(vec![2 * WORDS; 32], |chip| {
        vec![chip.hash_outputs; chip.stages]
    });
    for (free, taken) in hashes.iter_mut().zip(surroundings.reserved_hashes) {
        *free -= taken;
    }
    let layers = 2 * plan.rounds_per_pass;
    // A linear layer cannot work in place, so it is never alone in a control.
    let middle = if layers == 2 { 0 } else { layers / 2 };
    let build = |first_stage,
                 layers: std::ops::Range<usize>,
                 hashes: &mut [usize],
                 others: &[(usize, String)]| {
        let mut control = Control {
            plan,
            round,
            is_staged: chip.is_some(),
            stage: first_stage,
            bank: 0,
            declarations: Vec::new(),
            steps: others
                .iter()
                .map(|(stage, statement)| (*stage, 0, statement.clone()))
                .collect(),
        };
        for layer in layers.clone() {
            if layer % 2 == 1 {
                control.diffuse(layer / 2, hashes)?;
            } else {
                // The state must end up in its header, and each linear layer changes banks.
                let bank = if layer + 1 == layers.end { 0 } else { WORDS };
                control.substitute(layer / 2, &circuit, bank)?;
            }
        }
        if control.stage > hashes.len() {
            return Err(OUT_OF_STAGES);
        }
        Ok(control.finish())
    };
    let ingress = build(
        surroundings.first_stage,
        0..middle,
        &mut hashes,
        surroundings.ingress_statements,
    )?;
    // A single round in egress goes last if it can, to leave the early hash units to the user.
    let late = chip
        .filter(|_| layers - middle == 2)
        .map(|chip| chip.stages - ROUND_STAGES)
        .filter(|start| hashes[start + DEPTH..].iter().sum::<usize>() >= 2 * WORDS);
    let egress = build(late.unwrap_or(0), middle..layers, &mut hashes, &[])?;
    Ok([ingress, egress])
}

const OUT_OF_STAGES: Error = Error::NoSchedule("the rounds need more stages than the chip has");

struct Control<'a> {
    plan: &'a Plan,
    round: &'a Round,
    is_staged: bool,
    /// The first stage that the next layer may use.
    stage: usize,
    /// The first of the registers that hold the state.
    bank: usize,
    declarations: Vec<String>,
    /// The stage, the round of the lap, and the statement.
    steps: Vec<(usize, usize, String)>,
}

impl Control<'_> {
    fn declare(&mut self, text: String) {
        if !self.declarations.contains(&text) {
            self.declarations.push(text);
        }
    }

    /// Runs an action in a stage. Only a table can be given one.
    fn step(&mut self, stage: usize, round: usize, action: &str, body: Vec<String>) {
        self.declare(block(format_args!("action {action}()"), body));
        let call = if self.is_staged {
            self.declare(format!(
                "@hidden @stage({stage})\ntable round{round}_{action} {{ actions = {{ {action}; }} const default_action = {action}(); }}"
            ));
            format!("round{round}_{action}.apply();")
        } else {
            format!("{action}();")
        };
        self.steps.push((stage, round, call));
    }

    fn substitute(&mut self, round: usize, circuit: &Circuit, to: usize) -> Result<(), Error> {
        let from = self.bank;
        let kind = if from == to { "sbox_in_place" } else { "sbox" };
        for (depth, statements) in circuit.allocate(from ^ to)?.iter().enumerate() {
            let line = |statement: &Statement| {
                both(|half| {
                    let name = |register| name((register + from) % (2 * WORDS), half);
                    let (result, [a, b]) = (name(statement.result), statement.operands.map(name));
                    match statement.operator {
                        Operator::Xor => format!("{result} = {a} ^ {b};"),
                        Operator::Xnor => format!("{result} = ~({a} ^ {b});"),
                        Operator::Or => format!("{result} = {a} | {b};"),
                        Operator::AndNot => format!("{result} = ~{a} & {b};"),
                    }
                })
            };
            let body = statements.iter().map(line).collect();
            self.step(self.stage + depth, round, &format!("{kind}{depth}"), body);
        }
        (self.stage, self.bank) = (self.stage + DEPTH, to);
        Ok(())
    }

    fn diffuse(&mut self, round: usize, hashes: &mut [usize]) -> Result<(), Error> {
        let (mode, from, to) = (self.plan.mode, self.bank, self.bank ^ WORDS);
        let constant = (self.round.constant_word, locate(mode, 1).0);
        // The half that takes the next constant goes first, so that adding it costs no stage.
        let mut halves: Vec<_> = (0..WORDS)
            .flat_map(|word| HALVES.map(|half| (word, half)))
            .collect();
        halves.sort_by_key(|&half| half != constant);
        let mut end = self.stage;
        for (word, half) in halves {
            let stage = (self.stage..hashes.len())
                .find(|&stage| hashes[stage] > 0)
                .ok_or(OUT_OF_STAGES)?;
            hashes[stage] -= 1;
            let terms = self.round.rotations[word]
                .iter()
                .map(|&left| rotated(mode, from + word, half, left));
            let result = name(to + word, half);
            let mut statement = format!("{result} = {};", join(terms, "\n    ^ "));
            if self.is_staged {
                statement = block("@in_hash", [statement]);
            }
            let field = result.rsplit('.').next().unwrap_or_default();
            self.step(stage, round, &format!("diffuse_{field}"), vec![statement]);
            end = end.max(stage + 1);
            if (word, half) == constant && round + 1 < self.plan.rounds_per_pass {
                self.add_constant(stage + 1, round, &result);
                end = end.max(stage + 2);
            }
        }
        (self.stage, self.bank) = (end, to);
        Ok(())
    }

    /// Adds the constant of the round after `round`.
    fn add_constant(&mut self, stage: usize, round: usize, half: &str) {
        let (plan, next) = (self.plan, round + 1);
        let action = format!("add_constant{next}");
        let body = [format!("{half} = {half} ^ constant;")];
        self.declare(block(
            format_args!("action {action}(bit<32> constant)"),
            body,
        ));
        let entries = plan.runs().into_iter().filter_map(|run| {
            // The constant of a lap's first round is added before the rounds.
            let index = plan.round(run, round).and(plan.round(run, next))?;
            let (_, value) = locate(plan.mode, round_constant(index as u32));
            Some(format!("{run}: {action}({value:#010x});"))
        });
        let annotation = if self.is_staged {
            format!("@hidden @stage({stage})")
        } else {
            "@hidden".into()
        };
        let lines = [
            "key = { hdr.loop.round: ternary; }".into(),
            format!("actions = {{ {action}; NoAction; }}"),
            block("const entries =", entries),
            "const default_action = NoAction();".into(),
        ];
        self.declare(block(
            format_args!("{annotation}\ntable round{next}_constant"),
            lines,
        ));
        self.steps
            .push((stage, round, format!("round{next}_constant.apply();")));
    }

    fn finish(mut self) -> Placed {
        self.steps.sort_by_key(|&(stage, ..)| stage);
        let mut runs = self.plan.runs().into_iter();
        let short = runs.find(|&run| self.plan.round(run, 0).is_none());
        let is_optional = |round| short.is_some_and(|run| self.plan.round(run, round).is_none());
        let calls = |optional| {
            let steps = self
                .steps
                .iter()
                .filter(move |&&(_, round, _)| is_optional(round) == optional);
            steps.map(|(.., call)| call.clone())
        };
        let mut lines = Vec::new();
        if let Some(first) = short.filter(|_| calls(true).next().is_some()) {
            lines.push(format!(
                "// A permutation that starts at round {first} has a short first lap."
            ));
            lines.push(block(
                format_args!("if (hdr.loop.round != {first})"),
                calls(true),
            ));
        }
        lines.extend(calls(false));
        self.declarations.push(if lines.is_empty() {
            "apply {}".into()
        } else {
            block("apply", lines)
        });
        Placed {
            text: self.declarations.join("\n\n"),
            stages: self.stage,
        }
    }
}
