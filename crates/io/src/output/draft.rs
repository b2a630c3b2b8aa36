//! A file without a name, which gets one in a single step when it is complete.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use planecrypt_files::directory_of;
use tempfile::NamedTempFile;

/// The kernel's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// Who may read a file that we write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Whoever could read the file that it replaces; for a new file, the umask decides.
    Shared,
    /// Its owner alone (mode 0600).
    Private,
}

/// The name and the mode that a nameless file will get.
#[derive(Debug)]
pub(super) struct Draft {
    path: PathBuf,
    /// The mode to create the file with, before the umask.
    mode: u32,
    /// The file whose owner and permissions the new one takes over.
    heir_of: Option<Metadata>,
}

impl Draft {
    /// Starts a file that will stand at `path`, in place of `existing`.
    pub fn replacing(
        path: &Path,
        existing: Option<&Metadata>,
        access: Access,
    ) -> io::Result<(File, Self)> {
        if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if existing.is_some() {
            // A rename would get round the file's write protection.
            rustix::fs::access(path, rustix::fs::Access::WRITE_OK)?;
        }
        let shared = access == Access::Shared;
        let draft = Self {
            path: follow_links(path),
            mode: if shared && existing.is_none() {
                0o666
            } else {
                0o600
            },
            heir_of: existing.filter(|_| shared).cloned(),
        };
        let file = nameless::create(draft.directory(), draft.mode)
            .or_else(|_| tempfile::tempfile_in(draft.directory()))?;
        Ok((file, draft))
    }

    /// Where the file will stand.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn directory(&self) -> &Path {
        directory_of(&self.path)
    }

    /// Gives `file` its name.
    pub fn publish(&self, file: &File) -> io::Result<()> {
        let linked = temporary().make_in(self.directory(), |name| {
            nameless::link(file, name)?;
            file.try_clone()
        });
        let named = linked.or_else(|_| self.copy(file))?;
        if let Some(old) = &self.heir_of {
            // Only root may give a file away. If even the group cannot be kept, the rights of
            // the old group must not pass to ours.
            let kept = fchown(&named, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&named, None, Some(old.gid())));
            let mask = if kept.is_ok() { 0o777 } else { 0o707 };
            named
                .as_file()
                .set_permissions(Permissions::from_mode(old.mode() & mask))?;
        }
        named.persist(&self.path)?;
        Ok(())
    }

    /// The way out on a file system that cannot name a nameless file, such as NFS.
    fn copy(&self, mut file: &File) -> io::Result<NamedTempFile> {
        let mut named = temporary()
            .permissions(Permissions::from_mode(self.mode))
            .tempfile_in(self.directory())?;
        file.rewind()?;
        io::copy(&mut file, named.as_file_mut())?;
        named.as_file().sync_data()?;
        Ok(named)
    }
}

fn temporary() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".planecrypt-");
    builder
}

/// Where `path` leads, whether or not a file is there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            break;
        };
        path.pop();
        path.push(target);
    }
    path
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    pub fn create(directory: &Path, mode: u32) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        Ok(rustix::fs::open(directory, flags, Mode::from_raw_mode(mode))?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(
            CWD,
            handle,
            CWD,
            name,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path, _: u32) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        let (_, draft) = Draft::replacing(&path, None, Access::Private).unwrap();
        let mut unlinked = NamedTempFile::new_in(&directory).unwrap().into_file();
        unlinked.write_all(b"content").unwrap();
        draft.publish(&unlinked).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"content");
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o600);
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    }
}
