//! These snapshots of the real binary on the host back end record what every release must keep.

use insta::assert_snapshot;
use test_support::{Job, released};

const COMMANDS: &str = "gin-bench\ngin-bench ping\ngin-bench ping-pong\ngin-bench bw\n";

fn program() -> Job {
    Job::new(env!("CARGO_BIN_EXE_gin-bench"))
}

/// Adds `arguments` to each command of `script`.
fn each_with(arguments: &str, script: &str) -> String {
    let script = script.replace("\\\n", "");
    let commands = script.lines().filter(|line| !line.trim().is_empty());
    commands.map(|command| format!("{command} {arguments}\n")).collect()
}

#[test]
fn help() {
    let text = released::help(&program(), &(COMMANDS.to_owned() + &released::drop_ins(&program())));
    assert_snapshot!(text);
}

// Without MPI, every name says that the ranks are in one process.
#[cfg(feature = "mpi")]
#[test]
fn default_case_names() {
    let script = COMMANDS.to_owned() + &released::drop_ins(&program());
    let text = released::case_names(&program(), &each_with("--backend host", &script));
    assert_snapshot!(text);
}

/// Neighbouring axes vary together, which fixes the order of all of them.
#[test]
fn case_names_on_every_axis() {
    let script = r"
        gin-bench ping --op put,put_signal,put_counter,get,signal --sizes 16,8
        gin-bench ping-pong --op put,put_signal,signal -b 8 -e 128 -f 4
        gin-bench bw --gin_op put_counter,put --local_mem_type host,device \
            --remote_mem_type host,device --gin_rsm cta,gpu --sizes 8
        gin-bench bw --gin_rsm thread,gpu --gin_tx_depth 128,1024 -c 2,1 --threads 32,1 --sizes 16,8
        gin-bench bw --op put_signal -b 8 -e 24 -i 16 -w 1 -n 3 -c 2 -t 32 --gin_rsm cta \
            --gin_tx_depth 128 --gin_skip_credit_check --gin_strong_signal --gin_ag --gin_bd
        gin-bench bw --op signal
        gin-bench bw --sizes 8,8M
    ";
    let text = released::case_names(&program(), &each_with("--backend host --in-process", script));
    assert_snapshot!(text);
}

#[test]
fn classic_output() {
    let commands = r"
        ginPutLatency_ping_perf --gin_op put_counter
        ginPutBW_perf --gin_op put_signal -c 2 -t 32 --gin_rsm cta --gin_skip_credit_check \
            --gin_strong_signal --gin_ag --gin_bd
        ginGetBW_perf --local_mem_type host --remote_mem_type host
        gin-bench ping --format classic --samples 1 --op put,signal
        gin-bench ping-pong --format classic --samples 1 --op put_signal
        gin-bench bw --format classic --samples 1 --op get,signal -c 1,2
    ";
    let script = released::drop_ins(&program()) + commands;
    let script = each_with("--backend host --in-process -e 8 -n 4 -w 1", &script);
    let text = released::classic(&program(), &script);
    assert_snapshot!(text);
}

#[test]
fn headings_and_fields() {
    let script = r"
        gin-bench ping --sizes 8
        gin-bench ping-pong --sizes 8
        gin-bench bw --op put,signal --sizes 8
    ";
    let text = released::fields(&program(), &each_with("--backend host --in-process -n 4", script));
    assert_snapshot!(text);
}
