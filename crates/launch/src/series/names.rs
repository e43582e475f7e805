//! This module defines the names of the files that launches write.
//!
//! A *step* is one benchmark command, which may be launched several times. A *case log* records the
//! progress of a running launch. A *failed rerun* is a launch that failed before it measured
//! anything, and was saved under another name so that earlier results were kept.

use results::layout::failed_rerun_file;
use std::path::{Path, PathBuf};

/// The most launches that one step may have.
pub const MAX_LAUNCHES: u32 = 1000;

/// The file of one launch. For `bw.json` and launch 2 that is `bw.2.json`.
pub fn numbered(file: &Path, launch: u32) -> PathBuf {
    let mut name = file.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{launch}."));
    name.push(file.extension().unwrap_or_default());
    file.with_file_name(name)
}

/// Which launch of `file` the name `candidate` stands for. For `bw.json`, the names `bw.json` and
/// `bw.1.json` are launch 1, and `bw.07.json` is launch 7.
pub fn launch_number(candidate: &Path, file: &Path) -> Option<u32> {
    let has_same_ending = candidate.extension()?.eq_ignore_ascii_case(file.extension()?);
    if !has_same_ending || candidate.parent() != file.parent() {
        return None;
    }
    let candidate_stem = candidate.file_stem()?.to_string_lossy();
    let suffix = candidate_stem.strip_prefix(&*file.file_stem()?.to_string_lossy())?;
    if suffix.is_empty() {
        return Some(1);
    }
    let number = suffix.strip_prefix('.')?.parse().ok()?;
    (1..=MAX_LAUNCHES).contains(&number).then_some(number)
}

/// The result file that `path` belongs to. That is `bw.json` for the log of cases `.bw.wal` and
/// for `bw.failed.json`. Any other file belongs to itself.
pub fn owner(path: &Path) -> PathBuf {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    if is_case_log(path) {
        return path.with_file_name(format!("{}.json", &stem[1..]));
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    if let Some((shorter_stem, _)) = stem.rsplit_once('.') {
        let original = path.with_file_name(format!("{shorter_stem}.{extension}"));
        if failed_rerun_file(&original) == path {
            return original;
        }
    }
    path.to_owned()
}

pub fn is_case_log(path: &Path) -> bool {
    is_hidden(path) && path.extension().is_some_and(|extension| extension == "wal")
}

pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Whether `path` is a launch of `file`, or a log or failed rerun of such a launch.
pub fn belongs_to(path: &Path, file: &Path) -> bool {
    launch_number(path, file).is_some() || launch_number(&owner(path), file).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_is_known_by_its_name_with_or_without_padding() {
        let file = Path::new("sm/bw.json");
        let number = |name| launch_number(Path::new(name), file);
        assert_eq!(numbered(file, 10), Path::new("sm/bw.10.json"));
        assert_eq!(number("sm/bw.json"), Some(1));
        assert_eq!(number("sm/bw.07.json"), Some(7));
        for other in ["bw.json", "sm/bw2.json", "sm/bw.2026.json", "sm/bw.x.json", "sm/bw.1.csv"] {
            assert_eq!(number(other), None, "{other}");
        }
    }

    #[test]
    fn logs_and_failed_reruns_belong_to_their_result_file() {
        let file = Path::new("bw.json");
        for name in [".bw.wal", ".bw.3.wal", "bw.failed.json", "bw.3.failed.json"] {
            assert!(belongs_to(Path::new(name), file), "{name}");
        }
        for name in ["bw.wal", ".bwx.wal", "bw.old.json", ".wal"] {
            assert!(!belongs_to(Path::new(name), file), "{name}");
        }
    }
}
