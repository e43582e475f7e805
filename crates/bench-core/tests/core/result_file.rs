//! The result file: its round trip, its schema, and the files of every release.

use bench_core::results::{self, Better, CaseRecord, Results, SCHEMA, Sample, Value};
use bench_core::stats::summarise;
use proptest::prelude::*;
use std::{fs, path::Path};

fn through_a_file(bytes: &[u8]) -> bench_core::Result<Results> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    results::read(file.path())
}

fn json(results: &Results) -> Vec<u8> {
    let mut bytes = Vec::new();
    results::write_json(results, &mut bytes).unwrap();
    bytes
}

fn fixtures() -> impl Iterator<Item = Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/core/fixtures");
    fs::read_dir(folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap())
}

/// The fixtures are real files. None may ever change; a new format version adds its own.
#[test]
fn files_of_every_release_open_whole() {
    let tree = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
    assert!(fixtures().count() >= 4);
    for fixture in fixtures() {
        assert!(
            tree(&json(&through_a_file(&fixture).unwrap())) == tree(&fixture),
            "a field was lost"
        );
    }
}

#[test]
fn edited_files_read_the_same_and_broken_ones_say_why() {
    let text = String::from_utf8(fixtures().next().unwrap()).unwrap();
    let edited =
        format!("\u{feff}{}", text.replacen('{', "{\"later\": [1],", 1).replace('\n', "\r\n"));
    let utf16: Vec<u8> = edited.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [edited.as_bytes(), &utf16] {
        assert!(through_a_file(bytes) == through_a_file(text.as_bytes()));
    }
    for (broken, cause) in [
        (&text[..text.len() / 2], "is truncated"),
        (&text.replace(SCHEMA, "farside-results/2"), "use a newer Farside"),
        (&text.replace("\"ok\"", "7"), "is a damaged result file"),
        ("[1, 2]", "not a Farside result file"),
        ("size,rate", "not valid JSON"),
        (" ", "is empty"),
    ] {
        assert!(through_a_file(broken.as_bytes()).unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn the_committed_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/results.schema.json");
    let current = serde_json::to_string_pretty(&schemars::schema_for!(Results)).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run this test with UPDATE_SCHEMA=1");
}

fn any_case() -> impl Strategy<Value = CaseRecord> {
    let value = prop_oneof![
        any::<bool>().prop_map(Value::Flag),
        any::<u64>().prop_map(Value::Count),
        (-1e300..1e300).prop_map(Value::Number),
        ".*".prop_map(Value::Text),
    ];
    let sample =
        (1e-12..1e6, any::<u64>(), any::<u64>()).prop_map(|(seconds, operations, bytes)| Sample {
            seconds,
            operations,
            bytes,
            ..Sample::default()
        });
    (".*", prop::collection::btree_map(".*", value, 0..4), prop::collection::vec(sample, 1..12))
        .prop_map(|(name, params, samples)| {
            let metric = summarise(samples.iter().map(|sample| sample.seconds), "s", Better::Lower);
            CaseRecord {
                name,
                params,
                samples,
                metrics: [("latency".to_owned(), metric)].into(),
                ..CaseRecord::default()
            }
        })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn results_survive_a_round_trip_to_the_last_bit(label: Option<String>, cases in prop::collection::vec(any_case(), 0..4)) {
        let written = Results { schema: SCHEMA.to_owned(), label, cases, ..Results::default() };
        prop_assert_eq!(through_a_file(&json(&written)).unwrap(), written);
    }
}
