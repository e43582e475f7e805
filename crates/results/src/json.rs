//! This module writes results as JSON. Each field of a case gets its own line, and anything nested
//! more deeply stays on that line, so that the file is both short and readable.

use crate::records::Results;
use serde::Serialize;
use serde_json::ser::Formatter;
use std::io::{self, Write};

/// The largest result file that is written or read.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// Writes strict JSON. It fails if the file would be too large to be read back.
pub fn write_json(results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let mut out = SizeLimitedWriter { out, bytes_left: MAX_FILE_BYTES };
    let mut serializer = serde_json::Serializer::with_formatter(&mut out, ShallowIndent::default());
    results.serialize(&mut serializer)?;
    out.write_all(b"\n")
}

struct SizeLimitedWriter<'a> {
    out: &'a mut dyn Write,
    bytes_left: u64,
}

impl Write for SizeLimitedWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.bytes_left {
            return Err(io::Error::other(format!(
                "the results exceed the limit of {MAX_FILE_BYTES} bytes for a result file; \
                 run fewer cases or take fewer samples"
            )));
        }
        self.bytes_left -= bytes.len() as u64;
        self.out.write_all(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A pretty-printer that indents only the outer levels.
#[derive(Default)]
struct ShallowIndent {
    depth: usize,
    /// Whether the innermost open array or object has any items.
    has_items: bool,
}

impl ShallowIndent {
    /// The indented levels are the file, its list of cases, and a case.
    const INDENTED_LEVELS: usize = 3;

    fn open(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        self.has_items = false;
        out.write_all(bracket)
    }

    fn begin_item(&mut self, out: &mut (impl Write + ?Sized), first: bool) -> io::Result<()> {
        self.has_items = true;
        if !first {
            out.write_all(b",")?;
        }
        self.break_line(out, self.depth)
    }

    fn close(&mut self, out: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        if self.has_items {
            self.break_line(out, self.depth - 1)?;
        }
        self.depth -= 1;
        self.has_items = true;
        out.write_all(bracket)
    }

    fn break_line(&self, out: &mut (impl Write + ?Sized), indent: usize) -> io::Result<()> {
        if self.depth > Self::INDENTED_LEVELS {
            Ok(())
        } else {
            write!(out, "\n{:1$}", "", 2 * indent)
        }
    }
}

impl Formatter for ShallowIndent {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_item(out, first)
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_item(out, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if self.depth > Self::INDENTED_LEVELS { b":" } else { b": " })
    }
}
