//! The demo's first part: a capture is sealed, one bit of it is flipped, and it is opened.

use std::fs::{self, File};
use std::io::BufWriter;
use std::num::NonZero;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use planecrypt_engine::{Direction, DropReason, Opener, Secret};
use planecrypt_io::capture::Writer;
use planecrypt_io::job::{Job, Report};
use planecrypt_io::{Access, Output, capture::Reader};
use planecrypt_primitives::{Aead, Kernel};
use planecrypt_wire::ethernet;

use crate::outcome::print;

const FRAMES: u64 = 60_000;
pub const TEXT: &str = "nobody should read this on the wire; ";

pub fn run() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let [plain, sealed, opened, expected] =
        ["plain", "sealed", "opened", "expected"].map(|name| folder.path().join(name));
    let (kernel, secret, one_thread) = (Kernel::best(), Secret::generate()?, NonZero::<usize>::MIN);
    write_frames(&plain, FRAMES)?;

    let key = secret.seal_key(Aead::ChaCha20Poly1305, Direction::Stored);
    let (report, rate) = timed(Job::seal(kernel, &key, one_thread)?, &plain, &sealed)?;
    print(format_args!(
        "Sealed {} frames with {} on the {kernel} kernel, {rate}",
        report.frames_written, key.suite
    ))?;

    let mut bytes = fs::read(&sealed)?;
    ensure!(
        !bytes
            .windows(TEXT.len())
            .take(100_000)
            .any(|window| window == TEXT.as_bytes()),
        "plaintext shows"
    );
    let offset = bytes.len() - 1;
    bytes[offset] ^= 1;
    fs::write(&sealed, bytes)?;
    print(format_args!(
        "Flipped one bit of the last frame, at byte {offset} of the sealed file"
    ))?;

    let opener = Opener::for_secret(kernel, &secret, Direction::Stored);
    let (report, rate) = timed(Job::open(opener, one_thread), &sealed, &opened)?;
    let forged = report.drops.get(DropReason::BadTag);
    print(format_args!(
        "Opened {} frames and dropped {forged} as {}, {rate}",
        report.frames_written,
        DropReason::BadTag
    ))?;

    write_frames(&expected, FRAMES - 1)?;
    ensure!(
        forged == 1 && fs::read(opened)? == fs::read(expected)?,
        "the wrong frames came back"
    );
    print("The frames that opened are the original ones, byte for byte")
}

fn write_frames(path: &Path, count: u64) -> anyhow::Result<()> {
    let text = TEXT.repeat(50);
    let mut writer = Writer::new(BufWriter::new(File::create(path)?), ethernet::LINK_TYPE)?;
    for (number, len) in (0..count).zip([64, 576, 64, 64, 576, 1500].into_iter().cycle()) {
        writer.write(
            Duration::from_micros(number),
            &text.as_bytes()[number as usize % TEXT.len()..][..len],
        )?;
    }
    writer.finish()?;
    Ok(())
}

/// Runs a job from file to file, and describes its speed.
fn timed(job: Job<'_>, from: &Path, to: &Path) -> anyhow::Result<(Report, String)> {
    let mut output = Output::create(to, Access::Private)?;
    let start = Instant::now();
    let report = job.run(Reader::open(from)?, &mut output)?;
    let rate = format!(
        "at {:.1} Gb/s from file to file",
        report.bytes_read as f64 * 8e-9 / start.elapsed().as_secs_f64()
    );
    output.commit()?;
    Ok((report, rate))
}
