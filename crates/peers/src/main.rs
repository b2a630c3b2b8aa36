//! Benchmarks our kernels beside other libraries, and prints a Markdown table.
//!
//! Usage: `peers [WORD]...`. A word is a kernel (`scalar`, `avx2`, `avx512`), or part of the name
//! of the work to run.

mod c_libraries;
mod crates;

use std::process::ExitCode;
use std::time::Duration;

use planecrypt_bench::{Contender, Failed, Packet, Size, Work, ours, race};
use planecrypt_primitives::{Aead, Algorithm, Hash, Kernel, Stream};

const SEAL: Work = Work::Forward(Algorithm::Aead(Aead::ChaCha20Poly1305));
const OPEN: Work = Work::Open(Aead::ChaCha20Poly1305);
const ASCON_SEAL: Work = Work::Forward(Algorithm::Aead(Aead::AsconAead128));
const ASCON_OPEN: Work = Work::Open(Aead::AsconAead128);
const FORRO: Work = Work::Forward(Algorithm::Stream(Stream::Forro14));
const SHA256: Work = Work::Forward(Algorithm::Hash(Hash::Sha256));

/// How long each contender runs at each size.
const TIME: Duration = Duration::from_millis(100);

struct Entry {
    work: Work,
    contender: Contender,
    /// If not, it is another algorithm for the same purpose: shown, but not in the ratio.
    same_function: bool,
}

impl Entry {
    fn peer(work: Work, contender: Contender) -> Self {
        Self {
            work,
            contender,
            same_function: true,
        }
    }
}

/// A contender that takes one packet at a time.
fn each(name: &str, mut packet: impl FnMut(Packet<'_>) -> bool + 'static) -> Contender {
    Contender::new(name, move |packets| packets.iter_mut().all(&mut packet))
}

fn print_row(work: &str, name: &str, cells: impl Iterator<Item = String>) {
    println!(
        "| {work} | {name} | {} |",
        cells.collect::<Vec<_>>().join(" | ")
    );
}

fn compare(kernel: Kernel, work: Work, mut entries: Vec<Entry>) -> Result<(), Failed> {
    entries.sort_by_key(|entry| !entry.same_function);
    let rivals = entries.iter().filter(|entry| entry.same_function).count();
    let mut contenders = vec![ours(kernel, work)];
    contenders[0].name = format!("**planecrypt** ({kernel})");
    contenders.extend(entries.into_iter().map(|entry| entry.contender));

    let mut columns = Vec::new();
    for size in Size::USUAL {
        for rival in &mut contenders[1..=rivals] {
            rival.agrees_with(&mut ours(kernel, work), size)?;
        }
        columns.push(race(&mut contenders, size, TIME)?);
    }
    for (index, contender) in contenders.iter().enumerate() {
        let title = if index == 0 {
            work.to_string()
        } else {
            String::new()
        };
        print_row(
            &title,
            &contender.name,
            columns.iter().map(|rates| format!("{:.2}", rates[index])),
        );
        if index == rivals && rivals > 0 {
            let ratio =
                |rates: &Vec<f64>| rates[0] / rates[1..=rivals].iter().copied().fold(0.0, f64::max);
            print_row(
                "",
                "*ours over the fastest*",
                columns
                    .iter()
                    .map(|rates| format!("**{:.2}×**", ratio(rates))),
            );
        }
    }
    Ok(())
}

fn run(words: &[String]) -> Result<(), Box<dyn std::error::Error>> {
    let kernel = words
        .iter()
        .find_map(|word| Kernel::named(word))
        .unwrap_or_else(Kernel::best);
    let mut works = vec![SEAL, OPEN, ASCON_SEAL, ASCON_OPEN, FORRO, SHA256];
    for word in words.iter().filter(|word| *word != kernel.name()) {
        works.retain(|work| work.to_string().contains(word));
        if works.is_empty() {
            return Err(format!(
                "{word} is neither a kernel of this CPU nor part of a work's name"
            )
            .into());
        }
    }
    let mut entries = crates::all();
    for library in [c_libraries::openssl(), c_libraries::ipsec_mb()] {
        entries.extend(
            library
                .inspect_err(|why| eprintln!("{why}"))
                .unwrap_or_default(),
        );
    }
    print_row(
        "Million packets a second",
        "Library",
        Size::USUAL.iter().map(Size::to_string),
    );
    print_row("---", "---", Size::USUAL.iter().map(|_| "---:".to_owned()));
    for work in works {
        compare(
            kernel,
            work,
            entries.extract_if(.., |entry| entry.work == work).collect(),
        )?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("peers: {error}");
            ExitCode::from(2)
        }
    }
}
