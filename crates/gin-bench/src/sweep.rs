//! This module turns `--sizes`, or nccl-tests' `-b`, `-e`, `-f` and `-i`, into a list of sizes.

use bench_core::axes::SIZE;
use bench_core::parse::{self, Parsed, Step};
use bench_core::{Error, Request, Result, Setting};

/// This is the default of `-e` in nccl-tests.
pub const DEFAULT_BUFFER_BYTES: u64 = 4 << 20;

const MAX_MESSAGE_BYTES: u64 = 40 << 30;

/// A size, with the text that the user typed so that an error can quote it.
#[derive(Clone, Copy)]
pub struct SizeArgument {
    bytes: u64,
    text: &'static str,
}

const DEFAULT_FIRST: SizeArgument = SizeArgument { bytes: 4, text: "4" };
const DEFAULT_LAST: SizeArgument = SizeArgument { bytes: DEFAULT_BUFFER_BYTES, text: "4M" };

pub const FIRST: Setting<SizeArgument> = Setting::setting("minbytes", "SIZE", parse_size)
    .help("The smallest message size [default: 4]")
    .clap(|arg| arg.short('b').conflicts_with("sizes"));

pub const LAST: Setting<SizeArgument> = Setting::setting("maxbytes", "SIZE", parse_size)
    .help("The largest message size, and the size of the buffer that a block uses [default: 4M]")
    .clap(|arg| arg.short('e').conflicts_with("sizes"));

pub const FACTOR: Setting<u64> = Setting::setting("factor", "N", parse::whole)
    .help("Multiply the size by this at each step [default: 2]")
    .clap(|arg| arg.short('f').long(None).conflicts_with("sizes"));

pub const INCREMENT: Setting<u64> = Setting::setting("increment", "SIZE", parse::whole)
    .help("Add this to the size at each step instead, unless it is 0")
    .clap(|arg| arg.short('i').long(None).conflicts_with("sizes"));

fn parse_size(text: &str) -> Parsed<SizeArgument> {
    // An axis's values must be `Copy`, so the text is leaked.
    Ok(SizeArgument { bytes: parse::positive(text)?, text: text.to_owned().leak() })
}

/// Returns whether any of `-b`, `-e`, `-f` and `-i` was given.
pub fn has_range_options(request: &Request) -> bool {
    request.given(&FIRST).is_some()
        || request.given(&LAST).is_some()
        || request.given(&FACTOR).is_some()
        || request.given(&INCREMENT).is_some()
}

pub struct Sweep {
    pub sizes: Vec<u64>,
    /// The size of the buffer over which a block's threads spread their messages.
    pub buffer_bytes: u64,
}

impl Sweep {
    pub fn new(request: &Request) -> Result<Self> {
        if let Some(sizes) = request.given(&SIZE) {
            for &size in sizes {
                check_size("--sizes", size)?;
            }
            let buffer_bytes = sizes.iter().copied().fold(DEFAULT_BUFFER_BYTES, u64::max);
            return Ok(Self { sizes: sizes.to_vec(), buffer_bytes });
        }

        let first = value_or(request, &FIRST, DEFAULT_FIRST);
        let last = value_or(request, &LAST, DEFAULT_LAST);
        check_size("-b", first.bytes)?;
        check_size("-e", last.bytes)?;
        if first.bytes > last.bytes {
            let message = format!("-b '{}' is above -e '{}'; raise -e", first.text, last.text);
            return Err(Error::usage(message));
        }
        let sizes = parse::range(first.bytes, last.bytes, step(request)?).map_err(Error::usage)?;
        Ok(Self { sizes, buffer_bytes: last.bytes })
    }
}

fn value_or<T: Copy>(request: &Request, setting: &Setting<T>, default: T) -> T {
    request.given(setting).map_or(default, |values| values[0])
}

fn step(request: &Request) -> Result<Step> {
    let increment = value_or(request, &INCREMENT, 0);
    if increment > 0 {
        check_size("-i", increment)?;
        return Ok(Step::Plus(increment));
    }
    let factor = value_or(request, &FACTOR, 2);
    if factor < 2 {
        let message = format!("-f {factor} never increases the size; give 2 or more, or use -i");
        return Err(Error::usage(message));
    }
    Ok(Step::Times(factor))
}

/// nccl-tests rounds a size down to whole words, but reports the full size. Such a size is refused
/// here, so that the bytes reported are the bytes moved.
fn check_size(option: &str, size: u64) -> Result<()> {
    if !size.is_multiple_of(4) {
        return Err(Error::usage(format!(
            "{option} {size} is not a multiple of 4, and messages consist of 4-byte words"
        )));
    }
    if size > MAX_MESSAGE_BYTES {
        return Err(Error::usage(format!(
            "{option} {size} is over the limit of {MAX_MESSAGE_BYTES} bytes (40 GiB)"
        )));
    }
    Ok(())
}
