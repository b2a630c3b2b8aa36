//! `p4 run`.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use planecrypt_compiler::{Function, Spec, Target};
use planecrypt_engine::{Direction, Secret};
use planecrypt_io::capture::{ETHERNET, Reader, Writer};
use planecrypt_io::{Access, Input, Output};
use planecrypt_p4sim::ParsedProgram;
use planecrypt_program::entries::EntriesFile;
use planecrypt_simulation::Keyed;
use planecrypt_switch::ascon::name_key;
use planecrypt_switch::{Description, Simulation};

use super::source::Source;
use super::summary::Summary;
use super::trace::Trace;
use crate::files::{create_capture, open_capture};
use crate::outcome;
use crate::secrets::read_secret;

#[derive(clap::Args)]
pub struct Arguments {
    /// The program. A report.json beside it gives its recirculation ports and drop reasons
    #[arg(value_name = "FILE.p4")]
    program: PathBuf,
    /// The Ethernet frames to send in: pcap or pcapng, plain, gzip, zstd or LZ4; `-` is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The pcap to write the frames that leave to; `-` is standard output
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    /// The port that the frames come in by
    #[arg(long, default_value_t = 8)]
    port: u16,
    /// Write only the frames that leave by this port
    #[arg(long, value_name = "PORT", requires = "output")]
    out_port: Option<u16>,
    /// Table entries to install; may be repeated [default: entries.json beside the program]
    #[arg(long, value_name = "FILE")]
    entries: Vec<PathBuf>,
    /// Install this key file's keys in the program, and fresh seeds or stream ids for its nonces
    #[arg(long, short, value_name = "KEYFILE")]
    key: Option<PathBuf>,
    /// The generated program that the key is for [default: the one in report.json]
    #[arg(long, requires = "key")]
    alg: Option<Function>,
    /// Ask the switch to encrypt or seal each ordinary frame, and make ordinary frames of those that it decrypts
    #[arg(long, requires = "key")]
    wrap: bool,
    /// Ports in loopback, beside the chip's own recirculation ports
    #[arg(long, value_name = "PORT,...", value_delimiter = ',')]
    recirculation_ports: Vec<u16>,
    /// A multicast group; may be repeated
    #[arg(long, value_name = "GROUP=PORT,...", value_parser = crate::values::multicast_group)]
    multicast: Vec<(u16, Vec<u16>)>,
    /// Show every pass of the Nth frame, counting from 1
    #[arg(long, value_name = "N")]
    trace: Option<NonZero<u64>>,
    /// Show the headers' fields in the trace. Between passes they reveal the key
    #[arg(long, requires = "trace")]
    show_secrets: bool,
    /// Print the summary and the trace as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        let (mut simulation, mut keyed, is_timed) = self.start()?;
        let input = open_capture(&self.input)?;
        let mut output = self.create_output(&input)?;
        let to_stdout = output.as_ref().is_some_and(Output::is_stdout);
        let trace = match &mut output {
            Some(output) => self.play(&mut simulation, &mut keyed, is_timed, input, output),
            None => self.play(&mut simulation, &mut keyed, is_timed, input, io::sink()),
        }?;
        if let Some(wanted) = self.trace {
            let count = simulation.tally().frames_in;
            ensure!(
                trace.is_some(),
                "{}: has {count} frames, so no frame {wanted} to trace",
                self.input.display()
            );
        }
        output.map(Output::commit).transpose()?;
        let summary = Summary::new(&simulation, trace);
        let text = if self.json {
            serde_json::to_string(&summary)? + "\n"
        } else {
            summary.to_string()
        };
        outcome::summarise(text, to_stdout)
    }

    /// Loads the program, and does what a controller would. Says too whether a meter was given rates.
    fn start(&self) -> anyhow::Result<(Simulation, Keyed, bool)> {
        let program = ParsedProgram::load(&self.program, &self.source.for_simulator())?;
        let description = Description::beside(&self.program)?;
        let mut simulation = Simulation::new(program, description.as_ref())?;
        let switch = &mut simulation.switch;
        switch.set_recirculation_ports(
            &[switch.recirculation_ports(), &self.recirculation_ports].concat(),
        )?;
        for (group, ports) in &self.multicast {
            let members: Vec<_> = ports.iter().map(|&port| (port, 0)).collect();
            switch.set_multicast_group(*group, &members)?;
        }

        let target = switch.program().target().to_string().parse()?;
        let keying = self.keying(description.as_ref(), target)?;
        let seal_key = keying.as_ref().and_then(|(spec, secret)| {
            Some(secret.seal_key(spec.function.sealing_suite()?, Direction::Stored))
        });
        let beside = Some(self.program.with_file_name("entries.json"))
            .filter(|path| self.entries.is_empty() && path.is_file());
        let mut has_meters = false;
        for path in self.entries.iter().chain(&beside) {
            let file = EntriesFile::read(path)?;
            has_meters |= file.has_meters();
            file.install(&mut simulation.switch, |entry| {
                if let Some(key) = &seal_key {
                    name_key(std::slice::from_mut(entry), key);
                }
            })?;
        }

        let Some((spec, secret)) = keying else {
            return Ok((simulation, Keyed::AsItIs, has_meters));
        };
        let keyed = Keyed::install(&mut simulation, &spec, &secret, self.wrap)
            .with_context(|| format!("{}: cannot install the key", self.program.display()))?;
        Ok((simulation, keyed, has_meters))
    }

    /// The secret of `--key`, and the program that it is for.
    fn keying(
        &self,
        description: Option<&Description>,
        target: Target,
    ) -> anyhow::Result<Option<(Spec, Secret)>> {
        let Some(path) = &self.key else {
            return Ok(None);
        };
        let spec = match (self.alg, description) {
            (Some(function), _) => Spec::new(function, target),
            (None, Some(description)) => description.spec(target).with_context(|| {
                self.program
                    .with_file_name("report.json")
                    .display()
                    .to_string()
            })?,
            (None, None) => bail!(
                "{}: has no report.json beside it; name its algorithm with --alg",
                self.program.display()
            ),
        };
        Ok(Some((spec, read_secret(path)?)))
    }

    fn create_output(&self, input: &Input) -> anyhow::Result<Option<Output>> {
        let Some(path) = &self.output else {
            return Ok(None);
        };
        // With a key, the switch may decrypt.
        let access = self
            .key
            .as_ref()
            .map_or(Access::Shared, |_| Access::Private);
        let beside = ["entries.json", "report.json"].map(|name| self.program.with_file_name(name));
        let sources = [&self.program, &self.input]
            .into_iter()
            .chain(&self.key)
            .chain(&self.entries)
            .chain(&beside);
        create_capture(path, access, input, ("one of the inputs", sources)).map(Some)
    }

    fn play(
        &self,
        simulation: &mut Simulation,
        keyed: &mut Keyed,
        is_timed: bool,
        input: Input,
        out: impl Write,
    ) -> anyhow::Result<Option<Trace>> {
        let name = input.name().to_owned();
        let out_name = || {
            self.output
                .clone()
                .unwrap_or_default()
                .display()
                .to_string()
        };
        let (mut reader, mut writer) = (
            Reader::new(&name, input)?,
            Writer::new(out, ETHERNET).with_context(out_name)?,
        );
        let (mut number, mut trace) = (0, None);
        while let Some(packet) = reader.next_packet()? {
            number += 1;
            let place = || format!("{name}: frame {number}");
            ensure!(
                packet.link_type == ETHERNET,
                "{}: has the link type {}; a switch takes Ethernet",
                place(),
                packet.link_type
            );
            if is_timed {
                simulation
                    .switch
                    .set_time(packet.timestamp.as_nanos() as u64);
            }
            let traced = self.trace.is_some_and(|wanted| wanted.get() == number);
            let (outcome, reasons) = keyed
                .send(simulation, self.port, packet.data, traced)
                .with_context(place)?;
            if traced {
                trace = Some(Trace::new(
                    number,
                    &outcome.passes,
                    reasons,
                    self.show_secrets,
                ));
            }
            for frame in outcome
                .frames
                .iter()
                .filter(|frame| self.out_port.is_none_or(|port| port == frame.port))
            {
                writer
                    .write(packet.timestamp, &frame.bytes)
                    .with_context(out_name)?;
            }
        }
        writer.finish().with_context(out_name)?;
        Ok(trace)
    }
}
