//! Benchmarks our kernels beside other libraries, and prints a Markdown table.
//!
//! Usage: `peers [WORD]...`. A word is a kernel (`avx2`, or in full `avx2+sha`), or part of the
//! name of the work to run.

mod c_libraries;
mod crates;
mod layers;

use std::process::ExitCode;
use std::time::Duration;

use planecrypt_bench::{Contender, Failed, Packet, Size, Work, ours, race};
use planecrypt_primitives::{Aead, Algorithm, Hash, Kernel, Stream};

const AEGIS_SEAL: Work = Work::Forward(Algorithm::Aead(Aead::Aegis128L));
const AEGIS_OPEN: Work = Work::Open(Aead::Aegis128L);
const SEAL: Work = Work::Forward(Algorithm::Aead(Aead::ChaCha20Poly1305));
const OPEN: Work = Work::Open(Aead::ChaCha20Poly1305);
const ASCON_SEAL: Work = Work::Forward(Algorithm::Aead(Aead::AsconAead128));
const ASCON_OPEN: Work = Work::Open(Aead::AsconAead128);
const FORRO: Work = Work::Forward(Algorithm::Stream(Stream::Forro14));
const SHA256: Work = Work::Forward(Algorithm::Hash(Hash::Sha256));

/// How long each contender runs at each size.
const TIME: Duration = Duration::from_millis(100);

/// Why a contender is in the table, which lists them in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Ours,
    /// Another library's code for the same function.
    Peer,
    /// What a user with only CPUs would pick instead.
    Gcm,
    /// Ours, without batches.
    Alone,
    /// Ours, with the frames' headers.
    Layer,
}

struct Entry {
    work: Work,
    role: Role,
    contender: Contender,
}

impl Entry {
    fn new(work: Work, role: Role, contender: Contender) -> Self {
        Self {
            work,
            role,
            contender,
        }
    }

    fn peer(work: Work, contender: Contender) -> Self {
        Self::new(work, Role::Peer, contender)
    }

    fn gcm(work: Work, contender: Contender) -> Self {
        Self::new(work, Role::Gcm, contender)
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
    entries.push(Entry::new(work, Role::Ours, ours(kernel, work)));
    entries.sort_by_key(|entry| entry.role);
    let (roles, mut contenders): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .map(|entry| (entry.role, entry.contender))
        .unzip();
    contenders[0].name = format!("**planecrypt** ({kernel})");

    let mut columns = Vec::new();
    for size in Size::USUAL {
        for (role, contender) in roles.iter().zip(&mut contenders) {
            if matches!(role, Role::Peer | Role::Alone) {
                contender.agrees_with(&mut ours(kernel, work), size)?;
            }
        }
        columns.push(race(&mut contenders, size, TIME)?);
    }
    let print_ratio = |name, index: usize, over: Role| {
        let cell = |rates: &Vec<f64>| {
            let others = rates.iter().zip(&roles).filter(|(_, role)| **role == over);
            let fastest = others.map(|(rate, _)| *rate).fold(0.0, f64::max);
            format!("**{:.2}×**", rates[index] / fastest)
        };
        print_row("", name, columns.iter().map(cell));
    };
    for (index, (contender, role)) in contenders.iter().zip(&roles).enumerate() {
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
        match (role, roles.get(index + 1) != Some(role)) {
            (Role::Peer, true) => print_ratio("*ours over the fastest*", 0, Role::Peer),
            (Role::Gcm, true) => print_ratio("*ours over the fastest AES-128-GCM*", 0, Role::Gcm),
            (Role::Alone, _) => print_ratio("*that over libaegis*", index, Role::Peer),
            (Role::Layer, _) => print_ratio("*that over the kernel*", index, Role::Ours),
            _ => {}
        }
    }
    Ok(())
}

fn run(words: &[String]) -> Result<(), Box<dyn std::error::Error>> {
    let kernel = words
        .iter()
        .find_map(|word| Kernel::named(word))
        .unwrap_or_else(Kernel::best);
    let mut works = vec![
        AEGIS_SEAL, AEGIS_OPEN, SEAL, OPEN, ASCON_SEAL, ASCON_OPEN, FORRO, SHA256,
    ];
    for word in words.iter().filter(|word| Kernel::named(word).is_none()) {
        works.retain(|work| work.to_string().contains(word));
        if works.is_empty() {
            return Err(format!(
                "{word} is neither a kernel of this CPU nor part of a work's name"
            )
            .into());
        }
    }
    let mut entries = crates::all();
    let suite = Aead::Aegis128L;
    entries.extend([
        Entry::new(AEGIS_SEAL, Role::Alone, layers::seal_alone(kernel, suite)),
        Entry::new(AEGIS_OPEN, Role::Alone, layers::open_alone(kernel, suite)),
        Entry::new(AEGIS_SEAL, Role::Layer, layers::engine(kernel, suite)),
    ]);
    if kernel == Kernel::best() {
        entries.push(Entry::new(AEGIS_SEAL, Role::Layer, layers::c_api(suite)));
    }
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
