//! This module locks a run's `--output` files, so that two runs cannot write the same file.
//!
//! Saving replaces the output, so the lock is on a hidden file beside it. The operating system
//! releases the lock when its process dies, so a lock file that a killed run left is harmless.

use crate::{Error, OutputFile, Result};
use results::{Destination, layout::lock_file};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The locks on a run's outputs. Dropping it releases them and removes their files.
#[derive(Default)]
pub struct OutputLocks {
    held: Vec<Lock>,
}

struct Lock {
    path: PathBuf,
    file: File,
}

enum Attempt {
    Locked(Lock),
    Busy,
    /// The file cannot be made, or its file system has no locks.
    Unavailable,
}

impl OutputLocks {
    /// An output that cannot be locked at all is left without a lock.
    pub fn take(outputs: &[OutputFile]) -> Result<Self> {
        let mut locks = Self::default();
        for output in outputs {
            let Ok(Destination::File(target, _)) = Destination::of(&output.path) else { continue };
            let path = lock_file(&target);
            // One run may name a file twice.
            if locks.held.iter().any(|lock| is_same_file(&lock.file, &path)) {
                continue;
            }
            match try_lock(path) {
                Attempt::Locked(lock) => locks.held.push(lock),
                Attempt::Unavailable => {}
                Attempt::Busy => {
                    return Err(Error::usage(format!(
                        "another benchmark is still writing {}; wait for it to end, or give \
                         another --output",
                        output.path.display()
                    )));
                }
            }
        }
        Ok(locks)
    }

    /// Removes the lock files that a killed launch left. One that is still locked stays.
    pub(crate) fn remove_stale(outputs: &[OutputFile]) {
        drop(Self::take(outputs));
    }
}

fn try_lock(path: PathBuf) -> Attempt {
    // A run that ends removes its lock file, perhaps just after this one has opened it.
    const ATTEMPTS: usize = 3;
    for _ in 0..ATTEMPTS {
        let Ok(file) = File::options().create(true).append(true).open(&path) else { break };
        match file.try_lock() {
            Ok(()) if is_same_file(&file, &path) => return Attempt::Locked(Lock { path, file }),
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Attempt::Busy,
            Err(TryLockError::Error(_)) => {
                let _ = fs::remove_file(&path);
                break;
            }
        }
    }
    Attempt::Unavailable
}

fn is_same_file(file: &File, path: &Path) -> bool {
    let Ok(opened) = file.metadata() else { return false };
    path.metadata().is_ok_and(|named| named.dev() == opened.dev() && named.ino() == opened.ino())
}

impl Drop for Lock {
    fn drop(&mut self) {
        if is_same_file(&self.file, &self.path) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_is_busy_under_every_name_until_its_lock_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let take = |names: &[&str]| {
            let outputs =
                names.iter().map(|name| OutputFile::named(folder.path().join(name)).unwrap());
            OutputLocks::take(&Vec::from_iter(outputs))
        };
        std::os::unix::fs::symlink("r.json", folder.path().join("link.json")).unwrap();
        let long_name = "n".repeat(250) + ".json";
        let first = take(&["r.json", "link.json", &long_name]).unwrap();
        for name in ["r.json", "./r.json", "link.json", &long_name] {
            assert_eq!(take(&["r.csv", name]).err().unwrap().status(), 2, "{name}");
        }
        take(&["r.csv", "no/such/folder.json"]).unwrap();

        drop(first);
        fs::write(lock_file(&folder.path().join("r.json")), "").unwrap();
        take(&["r.json"]).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "only the link is left");
    }
}
