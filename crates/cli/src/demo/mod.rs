//! `demo`: a tour that checks each of its own claims.

mod capture;
#[cfg(feature = "switch")]
mod gateway;

use planecrypt_bench::{Size, Work};
use planecrypt_primitives::{Aead, Algorithm, Hash, Kernel, Stream};

use crate::outcome::{Outcome, print};

pub fn run() -> anyhow::Result<Outcome> {
    print("== Seal a capture, tamper with it, open it")?;
    capture::run()?;

    #[cfg(feature = "switch")]
    {
        print("\n== Seal a full-size frame on a simulated Tofino")?;
        gateway::run()?;
    }

    #[cfg(feature = "fleet")]
    {
        print("\n== Attest a fleet")?;
        crate::fleet::demo()?;
    }

    print("\n== Speed")?;
    let algorithms = [
        Algorithm::Aead(Aead::ChaCha20Poly1305),
        Algorithm::Aead(Aead::AsconAead128),
        Algorithm::Stream(Stream::Forro14),
        Algorithm::Hash(Hash::Sha256),
    ];
    crate::bench::print_table(
        Kernel::best(),
        algorithms.into_iter().map(Work::Forward),
        &Size::USUAL,
    )?;
    Ok(Outcome::Success)
}
