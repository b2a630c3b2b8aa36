//! The demo's second part: a full-size frame crosses a simulated Tofino, and the CPU opens it.

use anyhow::{Context, ensure};
use planecrypt_compiler::{Function, GATEWAY_SUITES, Spec, Target, generate};
use planecrypt_engine::{Direction, Frame, Opener, Secret};
use planecrypt_primitives::Kernel;
use planecrypt_switch::Simulation;

use super::capture::TEXT;
use crate::outcome::print;

const FRAME_LEN: usize = 1514;

pub fn run() -> anyhow::Result<()> {
    let (suite, secret) = (GATEWAY_SUITES[0], Secret::generate()?);
    let program = generate(&Spec::new(Function::Gateway(suite), Target::Tofino))?;
    let mut switch = Simulation::gateway(&program, &secret.seal_key(suite, Direction::Stored))?;
    let [plain_port, sealed_port] = program.gateway_ports();
    let plain: Vec<u8> = TEXT.bytes().cycle().take(FRAME_LEN).collect();

    let (mut outcome, _) = switch.send(plain_port, &plain, false)?;
    let mut left = outcome
        .frames
        .pop()
        .context("the switch dropped the frame")?;
    let shows = left
        .bytes
        .windows(TEXT.len())
        .any(|it| it == TEXT.as_bytes());
    ensure!(left.port == sealed_port && !shows, "plaintext shows");
    let len = left.bytes.len();
    print(format_args!(
        "A frame of {FRAME_LEN} B came in by port {plain_port}. After {} passes, {len} B sealed with {suite} left by port {sealed_port}",
        outcome.recirculations + 1
    ))?;

    let mut frames = [Frame::new(&mut left.bytes, 0..len)];
    Opener::for_secret(Kernel::best(), &secret, Direction::Stored).open(&mut frames);
    ensure!(frames[0].bytes() == Ok(&plain), "the wrong frame came back");
    print("The CPU opened it, and it is the original, byte for byte")?;

    let (outcome, reasons) = switch.send(sealed_port, &plain, false)?;
    ensure!(outcome.frames.is_empty(), "a frame in clear got through");
    print(format_args!(
        "The same frame, sent in clear to port {sealed_port}, was dropped as {}",
        reasons.concat()
    ))
}
