//! A generated program in a simulated switch.

use std::collections::BTreeMap;

use planecrypt_compiler::{Entry, Function, Match, Program, Spec, Target, generate};
use planecrypt_engine::{CipherKey, Secret};
use planecrypt_p4sim::{self as sim, Options, Outcome, Switch, Undefined, Value};
use planecrypt_primitives::Stream;
use planecrypt_wire::cipher::{Header, wrap};

pub const TOFINOS: [Target; 2] = [Target::Tofino, Target::Tofino2];
/// One cipher of each family.
pub const FAMILIES: [Stream; 3] = [Stream::ChaCha8, Stream::Forro6, Stream::Xote6];
/// A front port of the first pipe.
pub const FRONT: u16 = 9;

pub struct Bench {
    pub program: Program,
    pub switch: Switch,
    counted: BTreeMap<&'static str, u64>,
}

impl Bench {
    /// The program with its `entries.json` installed. What P4 leaves undefined holds junk.
    pub fn new(spec: &Spec) -> Self {
        let program = generate(spec).unwrap();
        let mut bench = Self::of_text(program.clone(), &program.main().text);
        bench.install(&program.entries);
        bench
    }

    /// `text`, which includes files of `program`.
    pub fn of_text(program: Program, text: &str) -> Self {
        // The block's files include each other without their directory.
        let files = program.files.iter().flat_map(|file| {
            let names = [&file.path, file.path.trim_start_matches("planecrypt/")];
            names.map(|name| (name.to_owned(), file.text.clone()))
        });
        let options = Options {
            files: files.collect(),
            ..Options::default()
        };
        let parsed = sim::Program::parse("main.p4", text, &options);
        let mut switch = Switch::new(parsed.unwrap_or_else(|e| panic!("{:?}: {e}", program.spec)));
        switch.set_undefined(Undefined::Junk);
        if !program.report.recirculation_ports.is_empty() {
            switch
                .set_recirculation_ports(&program.report.recirculation_ports)
                .unwrap();
        }
        Self {
            program,
            switch,
            counted: BTreeMap::new(),
        }
    }

    /// A cipher that has a key, and a seed for the first pipe.
    pub fn keyed(cipher: Stream, target: Target) -> (Self, CipherKey) {
        let mut bench = Self::new(&Spec::new(Function::Cipher(cipher), target));
        let key = bench.add_key(cipher, 1);
        bench.install(&[bench.program.seed_entry(0, b"twelve bytes")]);
        (bench, key)
    }

    pub fn add_key(&mut self, cipher: Stream, peer: u8) -> CipherKey {
        let key = Secret::new(&[peer; 32]).cipher_key(cipher);
        self.install(&self.program.key_entries(key.id, key.key.expose(), 0));
        key
    }

    pub fn install(&mut self, entries: &[Entry]) {
        for entry in entries {
            let args: Vec<_> = entry.args.iter().copied().map(Value::from).collect();
            if entry.matches.is_empty() {
                self.switch
                    .set_default(&entry.table, &entry.action, &args)
                    .unwrap();
            } else {
                self.switch
                    .insert(&entry.table, &matches(entry), &entry.action, &args)
                    .unwrap();
            }
        }
    }

    pub fn remove(&mut self, entry: &Entry) {
        assert!(self.switch.remove(&entry.table, &matches(entry)).unwrap());
    }

    pub fn process(&mut self, port: u16, frame: &[u8]) -> Outcome {
        self.switch.process(port, frame).unwrap()
    }

    /// The one frame that leaves.
    #[track_caller]
    pub fn output(&mut self, port: u16, frame: &[u8]) -> sim::Frame {
        let mut frames = self.process(port, frame).frames;
        assert_eq!(
            frames.len(),
            1,
            "{:?}: {:?}",
            self.program.spec.clone(),
            self.newly_counted()
        );
        frames.remove(0)
    }

    /// Checks that nothing leaves, and that the frame is counted once, under `reason`.
    #[track_caller]
    pub fn drops(&mut self, port: u16, frame: &[u8], reason: &str) {
        let outcome = self.process(port, frame);
        let found = (outcome.frames.len(), self.newly_counted());
        assert_eq!(found, (0, vec![(reason, 1)]), "{:?}", self.program.spec);
    }

    /// What the drop counters have gained since the last call.
    pub fn newly_counted(&mut self) -> Vec<(&'static str, u64)> {
        let mut now = BTreeMap::new();
        for (_, index, count) in self
            .switch
            .counters()
            .iter()
            .filter(|c| c.0.ends_with("drops"))
        {
            *now.entry(self.program.report.drop_reasons[*index])
                .or_default() += count.packets;
        }
        let before = std::mem::replace(&mut self.counted, now);
        let gain = |(&reason, count)| (reason, count - before.get(reason).unwrap_or(&0));
        self.counted
            .iter()
            .map(gain)
            .filter(|&(_, gain)| gain > 0)
            .collect()
    }
}

fn matches(entry: &Entry) -> Vec<sim::Match> {
    let convert = |&one| match one {
        Match::Exact(value) => sim::Match::exact(value),
        Match::Ternary { value, mask } => sim::Match::ternary(value, mask),
        Match::Any => sim::Match::Any,
    };
    entry.matches.iter().map(convert).collect()
}

/// An IPv4 frame with this payload.
pub fn ordinary(payload: &[u8]) -> Vec<u8> {
    [b"\x02dest.\x02from.\x08\x00", payload].concat()
}

/// The clear form of that frame, which asks for `key`.
pub fn request(key: &CipherKey, payload: &[u8]) -> Vec<u8> {
    let inner = ordinary(payload);
    wrap(
        &Header::for_frame(&inner, key.algorithm, key.id).unwrap(),
        &inner,
    )
}
