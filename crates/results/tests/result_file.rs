//! These tests write and read result files, and open the files that every release wrote.

use proptest::{prelude::*, test_runner::RngSeed};
use results::stats::summarise;
use results::{
    Better, CaseRecord, FileError, FileFormat, MetricName, Results, SCHEMA, Sample, Unit, Value,
};
use std::fs;
use std::path::{Path, PathBuf};

fn read_via_file(bytes: &[u8]) -> Result<Results, FileError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    results::read(file.path())
}

fn to_json(results: &Results) -> Vec<u8> {
    let mut bytes = Vec::new();
    results::write_json(results, &mut bytes).unwrap();
    bytes
}

fn json_value(bytes: &[u8]) -> serde_json::Value {
    serde_json::from_slice(bytes).unwrap()
}

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(FIXTURES).join("early").join(name)).unwrap()
}

/// The folders in `FIXTURES`.
const RELEASES: [&str; 3] = ["early", "34a6dc4", "d0ae87e"];

fn json_fixtures(release: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(FIXTURES).join(release)).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "json").collect()
}

/// The fixtures are real files, which must never be edited. Each release adds its own.
#[test]
fn files_of_every_release_open_without_losing_a_field() {
    let mut file_count = 0;
    for release in RELEASES {
        for path in json_fixtures(release) {
            let bytes = fs::read(&path).unwrap();
            let mut expected = json_value(&bytes);
            // The migration adds this one field, and changes nothing else in these files.
            let rank_count = expected["environment"]["ranks"].as_array().unwrap().len();
            for case in expected["cases"].as_array_mut().unwrap() {
                if case["name"].as_str().unwrap().starts_with("gups/hpcc/") {
                    case["params"]["ranks"] = rank_count.into();
                }
            }
            let rewritten = to_json(&results::read(&path).unwrap());
            assert!(json_value(&rewritten) == expected, "{} changed", path.display());
            file_count += 1;
        }
    }
    assert!(file_count >= 32);
    assert_eq!(fs::read_dir(FIXTURES).unwrap().count(), RELEASES.len());
}

#[test]
fn a_released_csv_file_is_recognised_as_results() {
    let path = Path::new(FIXTURES).join("34a6dc4/mpi-latency-skipped.csv");
    let text = results::read_text(&path).unwrap();
    assert_eq!(FileFormat::of(&text), Some(FileFormat::Csv));
    assert!(FileFormat::Csv.has_results(&text));

    let mut current = Vec::new();
    results::write_csv([], &mut current).unwrap();
    let released_header = text.lines().next().unwrap();
    assert!(current.starts_with(released_header.as_bytes()), "a column was moved or renamed");
}

#[test]
fn reading_hides_the_secrets_that_an_older_release_stored() {
    let mut old: Results = serde_json::from_slice(&fixture("1-gin.json")).unwrap();
    old.environment.variables.insert("OMPI_MCA_x".into(), "A=1;DB_PASSWORD=hunter2".into());
    let read = read_via_file(&to_json(&old)).unwrap();
    assert_eq!(read.environment.variables["OMPI_MCA_x"], "A=1;DB_PASSWORD=<hidden>");
    assert_eq!(read_via_file(&to_json(&read)).unwrap(), read);
}

#[test]
fn an_older_run_has_no_unreached_cases_only_if_its_error_counts_all_cases() {
    let not_reached = |error: &str| {
        let old = Results {
            schema: SCHEMA.to_owned(),
            error: Some(error.to_owned()),
            cases: vec![CaseRecord::default(); 3],
            ..Results::default()
        };
        read_via_file(&to_json(&old)).unwrap().not_reached
    };
    assert_eq!(not_reached("1 of 3 cases failed"), Some(Vec::new()));
    assert_eq!(not_reached("1 of 4 cases failed"), None);
    assert_eq!(not_reached("rank 1 timed out"), None);
}

#[test]
fn edited_files_read_the_same_and_broken_ones_say_why() {
    let text = String::from_utf8(fixture("1-gin.json")).unwrap();
    let edited =
        format!("\u{feff}{}", text.replacen('{', "{\"later\": [1],", 1).replace('\n', "\r\n"));
    let utf16: Vec<u8> = edited.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [edited.as_bytes(), &utf16] {
        assert!(read_via_file(bytes) == read_via_file(text.as_bytes()));
    }
    for (broken, cause) in [
        (&text[..text.len() / 2], "is truncated"),
        (&text.replace(SCHEMA, "farside-results/2"), "use a newer Farside"),
        (&text.replace("\"ok\"", "7"), "is a damaged result file"),
        ("[1, 2]", "not a Farside result file"),
        ("size,rate", "not valid JSON"),
        (" ", "is empty"),
    ] {
        assert!(
            read_via_file(broken.as_bytes()).unwrap_err().to_string().contains(cause),
            "{cause}"
        );
    }
}

#[test]
fn metric_names_and_units_of_a_later_release_are_kept() {
    let text = String::from_utf8(fixture("1-mpi-rate.json")).unwrap();
    let later = text.replace("message_rate", "fairness").replace("1/s", "J");
    let results = read_via_file(later.as_bytes()).unwrap();
    assert_eq!(results.cases[0].headline_metric().unwrap().unit.as_str(), "J");
    assert!(json_value(&to_json(&results)) == json_value(later.as_bytes()));
}

#[test]
fn csv_counts_a_round_of_overlap_as_one_sample() {
    let results = read_via_file(&fixture("1-shmem-overlap.json")).unwrap();
    let mut text = Vec::new();
    results::write_csv([&results], &mut text).unwrap();
    let row = csv::Reader::from_reader(&text[..]).records().next().unwrap().unwrap();
    assert_eq!(row[12].parse(), Ok(results.cases[0].samples.len() / 6));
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
            let metric = summarise(
                samples.iter().map(|sample| sample.seconds),
                Unit::Seconds,
                Better::Lower,
            );
            CaseRecord {
                name,
                params,
                samples,
                metrics: [(MetricName::Latency, metric)].into(),
                ..CaseRecord::default()
            }
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2025), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn results_survive_a_round_trip_to_the_last_bit(label: Option<String>, cases in prop::collection::vec(any_case(), 0..4)) {
        let written = Results { schema: SCHEMA.to_owned(), label, cases, ..Results::default() };
        prop_assert_eq!(read_via_file(&to_json(&written)).unwrap(), written);
    }
}
