//! This module warns if a case moved data much faster than `memcpy` can on the same host. Such a rate
//! suggests that the library skipped work.

use crate::clock::{Clock, seconds};
use crate::{Case, Rank};
use results::{CaseRecord, Unit, Warning, WarningCode, stats, units};
use std::hint::black_box;

const PAGE_BYTES: usize = 4096;

/// The reference copy has the message size, clamped to this range. Call overhead would slow a shorter
/// copy and cache misses a longer one, and a library need not suffer from either.
const MIN_COPY_BYTES: usize = 2 << 10;
const MAX_COPY_BYTES: usize = 256 << 10;

/// The bytes that one attempt copies, by repeating the reference copy.
const BYTES_PER_ATTEMPT: usize = 1 << 20;
const MAX_ATTEMPTS: usize = 100;

/// The factor by which a rate may exceed `memcpy` within a host, where both ranks may share the copy.
const MARGIN_WITHIN_HOST: f64 = 3.0;

/// The factor between hosts, where the network cards do the copying.
const MARGIN_BETWEEN_HOSTS: f64 = 8.0;

/// Only a case whose messages move through host memory can get this warning.
pub fn implausible_rate_warning(record: &CaseRecord, case: &Case, rank: &Rank) -> Option<Warning> {
    let message_bytes = case.host_copy?;
    let measured_rate = bytes_per_second_per_thread(record);
    let margin = if rank.topology.is_single_host() {
        // Each further target may do some of the copying too.
        MARGIN_WITHIN_HOST + (case.targets_per_origin - 1) as f64
    } else {
        MARGIN_BETWEEN_HOSTS
    };

    let size = message_bytes.clamp(MIN_COPY_BYTES, MAX_COPY_BYTES);
    let source = vec![1u8; size + PAGE_BYTES];
    let mut destination = vec![2u8; size + 2 * PAGE_BYTES];
    let source_start = source.as_ptr().align_offset(PAGE_BYTES);
    let destination_page = destination.as_ptr().align_offset(PAGE_BYTES);
    // An interruption slows a copy, and so can the offset between its two buffers. The attempts
    // therefore vary that offset, and the fastest one counts.
    let mut fastest_copy: f64 = 0.0;
    for attempt in 0..MAX_ATTEMPTS {
        let destination_start = destination_page + attempt % 4 * PAGE_BYTES / 4;
        let from = &source[source_start..][..size];
        let to = &mut destination[destination_start..][..size];
        fastest_copy = fastest_copy.max(copy_rate(from, to, rank.clock));
        if measured_rate <= margin * fastest_copy {
            return None;
        }
    }

    let message = format!(
        "each thread moved {}, but memcpy reaches only {} on this host, even in cache; the library \
         may be skipping work or completing operations early, so keep the data check on, and do not \
         publish this result",
        units::format_value(measured_rate, &Unit::BytesPerSecond),
        units::format_value(fastest_copy, &Unit::BytesPerSecond),
    );
    Some(Warning::new(WarningCode::Implausible, message))
}

/// The median over the samples of the case's first series.
fn bytes_per_second_per_thread(record: &CaseRecord) -> f64 {
    let first_series = &record.samples[0].series;
    let samples = record.samples.iter().filter(|sample| sample.series == *first_series);
    stats::median(
        samples.map(|sample| sample.bytes as f64 / sample.seconds / sample.threads() as f64),
    )
}

/// The bytes per second of repeated copies between the same two buffers.
fn copy_rate(from: &[u8], to: &mut [u8], clock: &dyn Clock) -> f64 {
    let copies = BYTES_PER_ATTEMPT / from.len();
    let start = clock.now();
    for _ in 0..copies {
        black_box(&mut *to).copy_from_slice(black_box(from));
    }
    (copies * from.len()) as f64 / seconds(clock.now() - start)
}
