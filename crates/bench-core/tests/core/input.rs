//! These tests check the parsers of option values, and the summary statistics.

use bench_core::parse::{cpus, numbers, percent, time, whole, wholes};
use proptest::prelude::*;
use results::stats::summarise;
use results::{Better, Unit};
use std::time::Duration;

#[test]
fn common_notations_are_accepted() {
    for (text, values) in [
        ("4k,4K,4KiB,4kib, 4 Ki", &[4096][..]),
        ("1e6,1_000_000,1E6", &[1_000_000]),
        ("1.5k, 8B, 2.5e1", &[1536, 8, 25]),
        ("8,24,1000", &[8, 24, 1000]),
        ("3:20", &[3, 6, 12]),
        ("1:64:x8", &[1, 8, 64]),
        ("64M:70M:+2M", &[64 << 20, 66 << 20, 68 << 20, 70 << 20]),
        ("18446744073709551614:18446744073709551615:+1", &[u64::MAX - 1, u64::MAX]),
    ] {
        assert_eq!(&*numbers(text).unwrap(), values, "{text}");
    }
    assert_eq!(wholes("0:4,7").unwrap(), [0, 1, 2, 4, 7]);
    assert_eq!(&*cpus("8, 0-2").unwrap(), [8, 0, 1, 2]);
    let times = ["500ms", "5s", "2m", "1.5 H", "30"].map(|text| time(text).unwrap().as_secs_f64());
    assert_eq!(times, [0.5, 5.0, 120.0, 5400.0, 30.0]);
    assert_eq!([percent("5"), percent("0.5 %")], [Ok(0.05), Ok(0.005)]);
}

#[test]
fn a_wrong_or_ambiguous_value_is_refused_with_its_cause() {
    for (text, cause) in [
        ("8x", "'8x' is not a number"),
        ("0x10", "not a number"),
        ("1__0", "not a number"),
        ("", "empty item"),
        ("1,,2", "empty item"),
        ("1,024", "a comma separates values"),
        ("1M:1K", "above its end"),
        ("1:8:2", "must be +N"),
        ("1:8:x1", "must be +N"),
        ("-5", "negative"),
        ("0", "at least 1"),
        ("1.5", "not a whole number"),
        ("4MB", "write 4MiB or 4000000"),
        ("18446744073709551616", "64-bit"),
        ("16777216T", "64-bit"),
        ("1e999", "64-bit"),
        ("1:18446744073709551615:+1", "at most 100000"),
    ] {
        assert!(numbers(text).unwrap_err().contains(cause), "{text}: {:?}", numbers(text));
    }
    for text in ["0", "-1s", "5 parsecs", "nan", "inf", "1e30", ""] {
        assert!(time(text).is_err(), "{text}");
    }
    assert!(["101", "-1", "nan"].iter().all(|text| percent(text).is_err()));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_suffix_multiplies_exactly_or_is_refused(value: u64, shift in 0..64u32, power in 0..5u32) {
        let text = format!("{}{}", value >> shift, ["", "k", "MiB", "g", "T"][power as usize]);
        prop_assert_eq!(whole(&text).ok(), (value >> shift).checked_mul(1 << (10 * power)));
    }

    #[test]
    fn printed_sizes_read_back(value in 1..1u64 << 30, shift in 0..33u32) {
        prop_assert_eq!(whole(&results::units::size(value << shift)), Ok(value << shift));
    }

    #[test]
    fn a_range_rises_by_its_step_to_its_end(first in 1..1u64 << 40, length in 0..5000u64, step in 1..100u64) {
        let values = numbers(&format!("{first}:{}:+{step}", first + length)).unwrap();
        prop_assert!(values.iter().copied().eq((first..=first + length).step_by(step as usize)));
    }

    #[test]
    fn accepted_text_means_the_same_when_printed(text in "[0-9_.,:+xekKMiB -]{0,12}|\\PC{0,6}") {
        if let Ok(values) = numbers(&text) {
            let printed: Vec<_> = values.iter().map(u64::to_string).collect();
            prop_assert_eq!(numbers(&printed.join(",")), Ok(values));
        }
    }

    #[test]
    fn times_agree_across_units(milliseconds in 1..100_000_000u64) {
        let read = time(&format!("{milliseconds}ms")).unwrap();
        prop_assert!(read.abs_diff(Duration::from_millis(milliseconds)) < Duration::from_nanos(10));
        let in_seconds = time(&format!("{}s", milliseconds as f64 / 1e3)).unwrap();
        prop_assert!(read.abs_diff(in_seconds) < Duration::from_nanos(10));
    }

    #[test]
    fn the_median_halves_the_values_and_lies_in_its_interval(values in prop::collection::vec(1e-9..1e9, 1..200)) {
        let metric = summarise(values.clone(), Unit::Seconds, Better::Lower);
        prop_assert_eq!(&metric, &summarise(values.iter().rev().copied(), Unit::Seconds, Better::Lower));
        prop_assert!(2 * values.iter().filter(|&&value| value < metric.value).count() <= values.len());
        prop_assert!(2 * values.iter().filter(|&&value| value > metric.value).count() <= values.len());
        prop_assert_eq!(metric.low.is_some(), values.len() >= 6);
        if let Some((low, high)) = metric.low.zip(metric.high) {
            prop_assert!(low <= metric.value && metric.value <= high && values.contains(&low) && values.contains(&high));
        }
    }
}
