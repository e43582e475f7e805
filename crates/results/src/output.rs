//! Writing to a name that a user gave, without ever leaving half a file or replacing a stream.

use crate::file::{self, FileError, FileFormat};
use rustix::io::Errno;
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt, fs::fchown};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// What a name stands for, at the end of its links.
pub enum Destination {
    /// A device, a FIFO or an open descriptor such as `/dev/stdout`.
    Stream(PathBuf),
    /// A regular file, and the one that is there already.
    File(PathBuf, Option<Metadata>),
}

/// Where `/dev/stdout` and `/dev/fd/N` lead. Their own links name a file that is open already.
const DESCRIPTORS: &str = "/proc/self/fd";

impl Destination {
    pub fn of(name: &Path) -> io::Result<Self> {
        // This also refuses a circle of links, and a name that is too long.
        let earlier = match fs::metadata(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        if earlier.as_ref().is_some_and(Metadata::is_dir)
            || name.as_os_str().as_bytes().ends_with(b"/")
        {
            return Err(io::Error::other("it is a folder"));
        }
        let descriptors = fs::canonicalize(DESCRIPTORS).ok();
        let mut path = std::path::absolute(name)?;
        while let Ok(target) = fs::read_link(&path) {
            let folder = fs::canonicalize(path.with_file_name(""))?;
            if Some(&folder) == descriptors.as_ref() {
                return Ok(Self::Stream(
                    Path::new(DESCRIPTORS).join(path.file_name().unwrap_or_default()),
                ));
            }
            path = folder.join(target);
        }
        Ok(match earlier {
            Some(earlier) if !earlier.is_file() => Self::Stream(name.to_owned()),
            earlier => Self::File(path, earlier),
        })
    }

    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Stream(_))
    }

    /// Refuses to lose results to something of another `format`, or to what is no results at all.
    pub fn admit(&self, format: Option<FileFormat>) -> Result<(), &'static str> {
        let Self::File(path, Some(_)) = self else { return Ok(()) };
        match file::load(path).ok().and_then(|bytes| FileFormat::of(&file::decode(&bytes))) {
            held @ Some(_) if held != format => {
                Err("it holds a run's results; give --output another name, or delete it first")
            }
            _ => Ok(()),
        }
    }

    /// Writes a little beside a file, to learn now whether replacing it will work.
    pub fn try_out(&self) -> io::Result<()> {
        let Self::File(path, earlier) = self else { return Ok(()) };
        draft(path, earlier.as_ref())?.as_file().write_all(&[b' '; 4096])
    }

    fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let fill = |file: &File| {
            let mut out = BufWriter::new(file);
            content(&mut out).and_then(|()| out.flush())
        };
        match self {
            // A reader that has seen enough, such as `head`, is no error.
            Self::Stream(path) => match fill(&open_stream(path)?) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                written => written,
            },
            Self::File(path, earlier) => {
                let draft = draft(path, earlier.as_ref())?;
                fill(draft.as_file())?;
                draft.as_file().sync_data()?;
                match earlier {
                    Some(earlier) if earlier.nlink() > 1 => copy_over(draft.as_file(), path),
                    _ => Ok(draft.persist(path).map(drop)?),
                }
            }
        }
    }
}

/// Replaces the file `name` with `content`, or writes to the stream `name`. If `content` cannot be
/// written whole, the earlier file is untouched.
pub fn replace_file(
    name: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let written = Destination::of(name).and_then(|destination| destination.write(content));
    written.map_err(|error| FileError::Write(name.to_owned(), error.to_string()))
}

/// Copies the file `original` to the new file `copy`, with its mode, owner and time of change. The
/// copy appears whole or not at all.
pub fn copy_file(original: &Path, copy: &Path) -> io::Result<()> {
    let mut source = File::open(original)?;
    let metadata = source.metadata()?;
    let mut draft = draft_like(&std::path::absolute(copy)?, Some(&metadata))?;
    io::copy(&mut source, draft.as_file_mut())?;
    // Some file systems let only a file's owner set its times.
    let _ = metadata.modified().and_then(|time| draft.as_file().set_modified(time));
    draft.as_file().sync_data()?;
    Ok(draft.persist(copy).map(drop)?)
}

/// Appends `text` to the file `name`, which is made if need be. If `text` cannot be written whole,
/// none of it stays.
pub fn append_whole(name: &Path, text: &str) -> Result<(), FileError> {
    let append = || {
        let mut file = File::options().create(true).append(true).open(name)?;
        let before = file.metadata()?.len();
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(before)))
    };
    append().map_err(|error| FileError::Write(name.to_owned(), error.to_string()))
}

fn open_stream(path: &Path) -> io::Result<File> {
    // Opening these anew would lose their place in a file, and fails for a socket.
    match path.strip_prefix(DESCRIPTORS).ok().and_then(Path::to_str) {
        Some("1") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("2") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(path),
    }
}

/// An empty temporary file beside `path`, with the owner and mode of the one that it is to replace.
fn draft(path: &Path, earlier: Option<&Metadata>) -> io::Result<NamedTempFile> {
    // Renaming asks only the folder, and would replace a file that its owner has protected.
    if earlier.is_some() && rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err() {
        return Err(io::Error::other("it is read-only"));
    }
    draft_like(path, earlier)
}

/// An empty temporary file beside `path`, with the owner and mode of `model`.
fn draft_like(path: &Path, model: Option<&Metadata>) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    let create = |name: &Path| File::create_new(name);
    let draft = builder.prefix(".farside-").make_in(path.with_file_name(""), create)?;
    if let Some(model) = model {
        // Only root may give a file away, and some file systems have neither owners nor modes.
        let _ = fchown(&draft, None, Some(model.gid()));
        let _ = fchown(&draft, Some(model.uid()), None);
        let _ = draft.as_file().set_permissions(model.permissions());
    }
    Ok(draft)
}

/// Renaming would part a file from its other names. The finished draft has shown that the content
/// is within the limits, and stays behind if the process is killed here.
fn copy_over(mut draft: &File, path: &Path) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    // Running out of space now harms nothing.
    let (size, keep) = (draft.metadata()?.len(), rustix::fs::FallocateFlags::KEEP_SIZE);
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) = rustix::fs::fallocate(&file, keep, 0, size) {
        return Err(full.into());
    }
    draft.rewind()?;
    io::copy(&mut draft, &mut file)?;
    file.set_len(size)?;
    file.sync_data()
}
