//! Showing every other size of a sweep, so that a whole suite fits a few screens.

use std::io::{self, BufRead, BufReader, PipeWriter};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

pub const NOTICE: &str = "The tables show every other size; the files and the report hold all.";

/// How long to wait for the end of the output. A process that is stuck in a driver never closes
/// the pipe.
const TIMEOUT: Duration = Duration::from_secs(10);

/// Every row of a table has one of these in its last column.
const ROW_ENDINGS: [&str; 4] = ["checked", "data only", "skipped", "FAILED"];

/// A row that is skipped, failed or not fully checked is always shown.
fn is_left_out(line: &str) -> bool {
    let mut sizes = (5..20).step_by(2).map(|power| results::units::size(1 << power));
    line.contains(" checked") && sizes.any(|size| line.contains(&format!(" {size} ")))
}

/// The indented lines below a row are shown or hidden with that row.
fn thinned(lines: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut is_hidden = false;
    lines.filter(move |line| {
        let is_row = ROW_ENDINGS.iter().any(|word| line.contains(word));
        let continues_row = !is_row && line.starts_with(' ');
        if !continues_row {
            is_hidden = is_left_out(line);
        }
        !is_hidden
    })
}

/// A thread that prints the lines of a pipe as they arrive, apart from those that are left out.
pub(super) struct Relay {
    ended: Receiver<()>,
}

impl Relay {
    /// Also returns the pipe's write end.
    pub fn start() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
            thinned(lines).for_each(crate::say);
            sender.send(())
        });
        Ok((Self { ended }, writer))
    }

    /// Waits until every write end is closed and the last line is printed.
    pub fn finish(self) {
        let _ = self.ended.recv_timeout(TIMEOUT);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_checked_rows_of_the_sizes_between_are_left_out() {
        for (line, is_left_out) in [
            ("  put   1     32 B  47.9 ns  47.8 to 48.1  20.9 M/s  10  checked", true),
            ("  512 KiB    0.993 %   -0.182 to 2.27   33  checked  [imprecise]", true),
            ("  put   1      8 B  48.0 ns  47.8 to 48.2  20.8 M/s  10  checked", false),
            ("  put   1    1 MiB   401 us    397 to 408  2.49 k/s  15  checked", false),
            ("  put   1    2 KiB  71.7 ns  71.3 to 72.7  13.9 M/s  10  unchecked", false),
            ("  put   1  128 KiB  skipped: the library cannot do it", false),
        ] {
            assert_eq!(super::is_left_out(line), is_left_out, "{line}");
        }
    }

    #[test]
    fn figures_below_a_row_that_is_left_out_never_pass_for_the_last_rows() {
        let lines = [
            ("     16 B  13.1 %  checked", true),
            ("      compute 60.2 ns", true),
            ("     32 B  12.0 %  checked", false),
            ("      compute 51.4 ns", false),
            ("      rank 0 thread 0: 229 M/s", false),
            ("     32 B  12.0 %  data only", true),
            ("     64 B  FAILED", true),
            ("    128 B  11.8 %  checked", false),
            ("", true),
            ("      size  overlap  data", true),
        ];
        let shown = super::thinned(lines.iter().map(|it| it.0.to_owned()));
        assert!(shown.eq(lines.iter().filter(|it| it.1).map(|it| it.0)));
    }
}
