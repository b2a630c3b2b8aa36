//! Compiles every generated program that the record lacks, several at a time.

use std::num::NonZero;
use std::path::Path;
use std::sync::{Mutex, mpsc};
use std::thread;

use planecrypt_compiler::Target;
use planecrypt_program::Error;

use crate::{Compiled, Record, Subject, Toolchain};

/// Which programs to compile, and how.
pub struct Sweep<'a> {
    /// Without one, all targets.
    pub target: Option<Target>,
    /// The endings of the programs' [names](Subject::name). Without any, all programs.
    pub only: &'a [String],
    /// The [`Record`] to keep up to date.
    pub record: Option<&'a Path>,
    /// As for [`Toolchain::find`].
    pub compiler_dir: Option<&'a Path>,
    /// How many compilers run at once.
    pub jobs: NonZero<usize>,
    /// Where their output goes.
    pub folder: &'a Path,
}

impl Sweep<'_> {
    /// Fails unless all are accepted. `tell` gets each result, and none when a compiler starts.
    pub fn run<E: From<Error>>(
        &self,
        mut tell: impl FnMut(&Subject, Option<Result<&Compiled, &Error>>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut record = (self.record).map_or(Ok(Record::default()), Record::read)?;
        let save = |record: &Record| self.record.map_or(Ok(()), |path| record.write(path));
        let all = Subject::all()?;
        (record.programs).retain(|name, _| all.iter().any(|it| it.name() == *name));
        let mut waiting = Vec::new();
        for subject in self.choose(&all)? {
            let toolchain = Toolchain::find(subject.target(), self.compiler_dir)?;
            match record.current(subject) {
                Some(it) if it.compiler == toolchain.version() => tell(subject, Some(Ok(it)))?,
                _ => waiting.push((subject, toolchain)),
            }
        }
        // Written now too, so that a file that cannot be written stops the check before its work.
        save(&record)?;

        let (sender, news) = mpsc::channel();
        let senders = vec![sender; self.jobs.get().min(waiting.len())];
        let waiting = Mutex::new(waiting.into_iter());
        let next = || waiting.lock().ok()?.next();
        thread::scope(|scope| {
            for sender in senders {
                scope.spawn(move || {
                    while let Some((subject, toolchain)) = next()
                        && sender.send((subject, None)).is_ok()
                    {
                        let result = subject.compile(&toolchain, &self.folder.join(subject.name()));
                        let _ = sender.send((subject, Some(result)));
                    }
                });
            }
            let mut rejected = Vec::new();
            for (subject, result) in news {
                tell(subject, result.as_ref().map(Result::as_ref))?;
                match result {
                    None => continue,
                    Some(Ok(compiled)) => drop(record.programs.insert(subject.name(), compiled)),
                    Some(Err(_)) => {
                        record.programs.remove(&subject.name());
                        rejected.push(subject.name());
                    }
                }
                save(&record)?;
            }
            match rejected.join(", ") {
                names if names.is_empty() => Ok(()),
                names => Err(Error::Request(format!("the compiler did not accept {names}")).into()),
            }
        })
    }

    fn choose<'s>(&self, all: &'s [Subject]) -> Result<Vec<&'s Subject>, Error> {
        let is_named = |subject: &Subject, name: &str| {
            format!("/{}", subject.name()).ends_with(&format!("/{}", name.to_lowercase()))
        };
        let mut chosen = Vec::from_iter(all);
        chosen.retain(|it| self.target.is_none_or(|target| target == it.target()));
        let is_unknown = |name: &&String| !chosen.iter().any(|it| is_named(it, name));
        if let Some(name) = self.only.iter().find(is_unknown) {
            return Err(Error::Request(format!(
                "there is no program {name:?} to check"
            )));
        }
        chosen.retain(|it| self.only.is_empty() || self.only.iter().any(|name| is_named(it, name)));
        Ok(chosen)
    }
}
