//! These tests check the eight drop-ins for nccl-tests, and their tables.

use crate::{alone, assert_refused, pair};

const LATENCY: &str = "     Size(B)     Iters     Latency(us)";
const THROUGHPUT: &str = "     Size(B)    Num_Messages    Bandwidth(MiB/s)    Message_Rate(MPPS)";

#[test]
fn each_drop_in_prints_the_table_of_nccl_tests() {
    for (name, op, title) in [
        ("ginPutLatency_ping_perf", "", "PUT PING LATENCY"),
        ("ginPutLatency_ping_perf", "--gin_op put_signal", "PUT_SIGNAL PING LATENCY"),
        ("ginPutLatency_ping_perf", "--gin_op=put_counter", "PUT_COUNTER PING LATENCY"),
        ("ginGetLatency_ping_perf", "", "GET PING LATENCY"),
        ("ginSignalLatency_ping_perf", "", "SIGNAL PING LATENCY"),
        ("ginPutLatency_pingPong_perf", "", "PUT PING-PONG LATENCY"),
        ("ginPutLatency_pingPong_perf", "--gin_op put_signal", "PUT_SIGNAL PING-PONG LATENCY"),
        ("ginSignalLatency_pingPong_perf", "", "SIGNAL PING-PONG LATENCY"),
        ("ginPutBW_perf", "", "PUT BANDWIDTH/MESSAGE RATE"),
        ("ginPutBW_perf", "--gin_o put_signal", "PUT_SIGNAL BANDWIDTH/MESSAGE RATE"),
        ("ginPutBW_perf", "--gin_op put_counter", "PUT_COUNTER BANDWIDTH/MESSAGE RATE"),
        ("ginGetBW_perf", "", "GET BANDWIDTH/MESSAGE RATE"),
        ("ginSignalBW_perf", "", "SIGNAL MESSAGE RATE"),
    ] {
        let job = alone(&format!("--backend host --in-process -e 16 {op}")).named(name);
        let outcome = job.exclusive().with_results().run().success();
        let lines: Vec<&str> = outcome.stdout.lines().collect();
        let cases = outcome.results().cases;
        let is_bandwidth = name.contains("BW");
        let grid = if is_bandwidth { ", ctas=1, threads=1" } else { "" };
        let memory = "local mem type=device, remote mem type=device";
        assert_eq!(lines[0], format!("# GIN {title}: rsm=gpu, {memory}{grid}"));
        assert_eq!(lines[2], if is_bandwidth { THROUGHPUT } else { LATENCY });
        assert_eq!((lines.len(), cases.len()), (6, 3), "{outcome}");

        // This is the arithmetic of nccl-tests, on one sample of its 500 iterations.
        for ((line, case), size) in lines[3..].iter().zip(cases).zip([4, 8, 16]) {
            let [sample] = &case.samples[..] else { panic!("{outcome}") };
            let moved = if name.contains("Signal") { 0.0 } else { f64::from(size) };
            let expected = match sample.seconds {
                time if is_bandwidth => vec![500.0 * moved / 1048576.0 / time, 500.0 / 1e6 / time],
                time => vec![time * 1e6 / 500.0 / 2.0],
            };
            let printed: Vec<f64> =
                line.split_whitespace().map(|cell| cell.parse().unwrap()).collect();
            assert_eq!((&printed[..2], line.len()), (&[size.into(), 500.0][..], lines[2].len()));
            assert!(
                printed[2..].iter().zip(expected).all(|(a, b)| (a - b).abs() < 6e-4),
                "{outcome}"
            );
            assert_eq!(
                case.untimed["warmup"].operations,
                if name.contains("Pong") { 100 } else { 50 }
            );
        }
    }
}

#[test]
fn all_seventeen_flags_are_taken_and_shown() {
    let flags = "--minbytes 8 --maxbytes 24 -f 1 -i 16 -w 1 --iters 3 --num_ctas 2 --num_threads 32 \
                 --gin_rsm cta --gin_tx_depth 128 --gin_skip_credit_check --gin_ag --gin_bd --backend host";
    let run = |more| pair(flags).args(more).named("ginPutBW_perf").run().success();
    let signal = run("--gin_op put_signal --gin_strong_signal").expect_stdout(
        "# GIN PUT_SIGNAL BANDWIDTH/MESSAGE RATE: rsm=cta, strong_signal, skip_credit_check, \
         aggregate_requests, bidirectional, local mem type=device, remote mem type=device, ctas=2, \
         threads=32\n",
    );
    signal
        .expect_stdout("\n           8             384  ")
        .expect_stdout("\n          24             384  ");
    run("--local_mem_type host --remote_mem_type host")
        .expect_stdout("local mem type=host, remote mem type=host")
        .expect_stderr("--local_mem_type, --remote_mem_type: no effect");
}

#[test]
fn a_drop_in_never_falls_back_from_nccl() {
    let outcome = pair("-e 4").named("ginPutBW_perf").env("CUDA_VISIBLE_DEVICES", "").run();
    assert_refused(&outcome, 1, "nccl cannot run: ");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn the_format_changes_no_signal_cases_name() {
    for format in ["table", "classic", "json", "csv"] {
        let options = format!("--list --backend host --in-process -e 8 --format {format}");
        let command = alone("ping --op signal").args(&options).run().success();
        assert_eq!(command.stdout, "gin/ping/backend:host/op:signal/in_process:true\n");
        let drop_in = alone(&options).named("ginSignalLatency_ping_perf").run().success();
        let row = |size| format!("gin/ping/backend:host/op:signal/row:{size}/in_process:true\n");
        assert_eq!(drop_in.stdout, row(4) + &row(8));
    }
}

#[test]
fn a_command_repeats_a_signals_one_result_in_every_row() {
    let job = alone("ping --op signal --format classic --backend host --in-process -e 16 -n 9");
    let outcome = job.args("--samples 1").with_results().run().success();
    let [case] = &outcome.results().cases[..] else { panic!("{outcome}") };
    let halved = case.value(results::MetricName::Latency).unwrap() * 1e6 / 2.0;
    let rows = [4, 8, 16].map(|size| format!("{size:>12}         9  {halved:>14.3}"));
    assert_eq!(Vec::from_iter(outcome.stdout.lines().skip(3)), rows);
}
