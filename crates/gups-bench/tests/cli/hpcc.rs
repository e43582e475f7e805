//! Tests HPC Challenge RandomAccess in one process.

use crate::{cases, gups};
use results::{CaseRecord, Verified};

/// The digest of 2^12 words after their updates, from a Python model of the rules.
const DIGEST: &str = "0x139bf6dc23375a14";

/// Asserts that each sample made four correct updates for each word of `tables` tables of 2^12 words.
#[track_caller]
pub fn assert_follows_the_rules(case: &CaseRecord, tables: u64) {
    assert_eq!(case.verified, Verified::Passed, "{}", case.name);
    assert_eq!(case.details["table_digest"].to_string(), DIGEST, "{}", case.name);
    assert!(case.samples.iter().all(|sample| sample.operations == tables * (4 << 12)));
}

#[test]
fn single_and_star_give_the_table_that_the_rules_define() {
    for samples in [1, 2] {
        let job = gups("hpcc --log2-table 12 --mode single,star --threads 3");
        let all = cases(job.args(&format!("--samples {samples}")));
        assert_eq!(all[0].name, "gups/hpcc/backend:cpu/mode:single/threads:1/data:4096");
        assert_follows_the_rules(&all[0], 1);
        assert_follows_the_rules(&all[1], 3);
        assert_eq!(all[1].samples.len(), samples);
    }
}

#[test]
fn a_range_of_exponents_doubles_the_table_from_the_smallest() {
    let all = cases(gups("hpcc --log2-table 1:3 --mode single --prefetch write:1024 --samples 1"));
    let words: Vec<_> =
        all.iter().map(|case| (case.param_u64("data").unwrap(), case.verified)).collect();
    assert_eq!(words, [2, 4, 8].map(|words| (words, Verified::Passed)));
}

#[test]
fn classic_output_is_one_pass_and_star_reports_the_mean_rate_of_one_table() {
    let job = gups("hpcc --log2-table 12 --mode single,star --threads 2 --format classic");
    let outcome = job.with_results().run().success();
    let all = outcome.results().cases;
    let ([single], [star]) = (&all[0].samples[..], &all[1].samples[..]) else { panic!("{all:?}") };
    let gups = |seconds: f64| 1e-9 * 16384.0 / seconds;
    let star = star.workers.iter().map(|own| gups(own.end - own.start)).sum::<f64>() / 2.0;
    let expected = format!(
        "Begin of Summary section.\nRandomAccess_N=4096\nSingleRandomAccess_GUPs={:.9}\n\
         StarRandomAccess_GUPs={star:.9}\nSuccess=1\nEnd of Summary section.\n",
        gups(single.seconds)
    );
    assert_eq!(outcome.stdout, expected);
}
