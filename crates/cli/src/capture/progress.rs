//! The progress bar.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use planecrypt_io::Input;

/// A run that ends sooner shows no bar.
const DELAY: Duration = Duration::from_millis(200);
const SIZED: &str =
    "{wide_bar} {decimal_bytes}/{decimal_total_bytes} {decimal_bytes_per_sec} {eta} left";
const UNSIZED: &str = "{spinner} {decimal_bytes} {decimal_bytes_per_sec}";

/// An input that shows how much of it has been read, if standard error is a terminal.
/// The bar is cleared when this is dropped.
pub struct Progress {
    input: Input,
    bar: ProgressBar,
    /// When to start drawing, unless that has happened or never will.
    show_at: Option<Instant>,
}

impl Progress {
    pub fn new(input: Input, quiet: bool) -> Self {
        let template = if input.size().is_some() {
            SIZED
        } else {
            UNSIZED
        };
        let bar = ProgressBar::with_draw_target(input.size(), ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        Self {
            input,
            bar,
            show_at: (!quiet).then(|| Instant::now() + DELAY),
        }
    }
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        if self
            .show_at
            .take_if(|time| *time <= Instant::now())
            .is_some()
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(read as u64);
        Ok(read)
    }
}
