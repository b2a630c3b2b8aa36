//! `switch watch`.

use std::time::Duration;

use anyhow::ensure;
use planecrypt_control::{Event, Watcher};

use super::{Place, tell};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    place: Place,
    /// How often to look
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = humantime::parse_duration)]
    interval: Duration,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<()> {
        ensure!(
            self.interval >= Duration::from_millis(10),
            "--interval must be at least 10ms"
        );
        let mut watcher = Watcher::new(&self.place.folder)?;
        let mut complaint = None;
        loop {
            match watcher.step(self.interval) {
                Event::Steady => {}
                Event::Restored => {
                    complaint = None;
                    tell("the switch is restored");
                }
                Event::Failed(error) => {
                    let error = error.to_string();
                    if complaint.replace(error.clone()).as_ref() != Some(&error) {
                        tell(format_args!("{error}; still trying"));
                    }
                }
            }
        }
    }
}
