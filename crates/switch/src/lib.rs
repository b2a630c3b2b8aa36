//! The stable interface to generated switch programs. It has no code of its own.
//!
//! A program is [written out](write_program), [compiled](check), [simulated](Simulation) or sent
//! [sealed requests](in_band). Whatever needs gRPC is in `planecrypt-control`.
//!
//! ```
//! use planecrypt_compiler::Target;
//! use planecrypt_primitives::{Key, Stream};
//!
//! let mut data = [0; 4];
//! planecrypt_switch::xor_stream(Target::Tofino, Stream::ChaCha20, &Key::new([0; 32]), &[0; 12], 0, &mut data)?;
//! assert_eq!(data, [0x76, 0xb8, 0xe0, 0xad]);
//! # Ok::<(), planecrypt_switch::Error>(())
//! ```

pub use planecrypt_program::Error;
pub use planecrypt_program::entries::read_entries;
pub use planecrypt_program::files::{Description, read_cipher, write_program};
pub use planecrypt_simulation::{
    CipherSwitch, Simulation, Tally, Verdict, ascon, mac_tag, xor_described, xor_stream,
};

/// The key-value cache's experiment.
pub mod cache {
    pub use planecrypt_cache::{Control, Run, Settings, plot, run};
}

/// Runs the installed P4 compiler, and keeps the record of what it made of our programs.
pub mod check {
    pub use planecrypt_p4c::{Compiled, Details, Record, Resources, Subject, Toolchain};
}

/// A client that reads and writes a switch's registers with sealed frames, and the entries that set
/// a switch up for it.
///
/// ```
/// use planecrypt_compiler::{Spec, Target, generate};
/// use planecrypt_engine::Secret;
/// use planecrypt_switch::in_band::{Client, Keys, Simulated};
///
/// let keys = Keys::new(&Secret::generate()?);
/// let program = generate(&Spec::new("in-band".parse()?, Target::Tofino))?;
/// let mut client = Client::new(Simulated::start(&program, &keys)?, &keys)?;
/// client.write(&[(5, 100), (6, 200)])?;
/// assert_eq!(client.read(&[6, 5])?, [200, 100]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod in_band {
    pub use planecrypt_in_band::{
        Batch, Client, Epoch, Error, Keys, REGISTERS, Transport, start_entries,
    };
    pub use planecrypt_simulation::Simulated;
}
