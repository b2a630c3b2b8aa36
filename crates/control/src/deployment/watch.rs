//! Keeps a switch in line with its plan, across restarts and edits.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Deployment, Plan};
use crate::{Error, Switch};

/// What a [`Watcher`] found in one step.
#[derive(Debug)]
pub enum Event {
    /// Nothing has changed.
    Steady,
    /// The switch was brought into line: at first, after an absence, or after a file changed.
    Restored,
    /// It could not be. The next step tries again.
    Failed(Error),
}

/// Watches one switch. Between steps it holds no lock and is no primary controller.
pub struct Watcher {
    folder: PathBuf,
    settled: Option<(Switch, Stamps)>,
    is_waiting: bool,
}

/// The files that the switch was filled from, and when each had last changed.
type Stamps = Vec<(PathBuf, Option<SystemTime>)>;

impl Watcher {
    /// Checks that `folder` has a plan.
    pub fn new(folder: &Path) -> Result<Self, Error> {
        Deployment::open(folder)?;
        Ok(Self {
            folder: folder.to_owned(),
            settled: None,
            is_waiting: false,
        })
    }

    /// Looks at the switch and mends it. All steps but the first wait for `interval` before that.
    pub fn step(&mut self, interval: Duration) -> Event {
        if let Some((switch, stamps)) = &mut self.settled
            && switch.is_steady_for(interval)
            && stamps.iter().all(|(file, time)| modified(file) == *time)
        {
            return Event::Steady;
        }
        self.settled = None;
        if self.is_waiting {
            std::thread::sleep(interval);
        }
        let result = self.restore();
        self.is_waiting = result.is_err();
        result.map_or_else(Event::Failed, |()| Event::Restored)
    }

    fn restore(&mut self) -> Result<(), Error> {
        let deployment = Deployment::open(&self.folder)?;
        let named = deployment
            .plan
            .entries
            .iter()
            .chain(&deployment.plan.devices);
        let files = named
            .map(|file| self.folder.join(file))
            .chain([Plan::path(&self.folder)]);
        let stamps = files.map(|file| (file.clone(), modified(&file))).collect();
        let mut switch = deployment.restore()?;
        switch.driver.release();
        self.settled = Some((switch, stamps));
        Ok(())
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|it| it.modified()).ok()
}
