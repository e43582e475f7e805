//! These tests pin the help, the case names, the classic output and the fields of results.

use crate::program;
use insta::assert_snapshot;
use test_support::released;

fn commands() -> String {
    let commands = [
        "",
        "put-rate",
        "put-overlap",
        "get-overlap",
        "latency",
        "rate",
        "bw",
        "atomics",
        "signal",
        "sync",
    ];
    commands.map(|command| format!("shmem-bench {command}\n")).concat()
}

#[test]
fn help() {
    let text = released::help(
        &program(),
        &(commands() + "shmem-bench halo\n" + &released::drop_ins(&program())),
    );
    assert_snapshot!(text);
}

#[test]
fn default_case_names() {
    let takes_memory =
        |name: &str| ["_put", "_get", "_atomics"].iter().any(|part| name.contains(part));
    let memory = |name: &str| if takes_memory(name) { "heap" } else { "" };
    let names = released::drop_ins(&program());
    let names: String = names.lines().map(|name| format!("{name} {}\n", memory(name))).collect();
    let text = released::case_names(&program(), &(commands() + &names));
    assert_snapshot!(text);
}

#[test]
fn case_names_on_every_axis() {
    let script = r"
        shmem-bench put-rate -T 2,1 -W 8,64 -S 16,8 -M 1024
        shmem-bench put-rate --threads 3 --window-size 2 --sizes 1k:4k
        shmem-bench put-overlap global,heap --sizes 16,8 --iterations 2
        shmem-bench get-overlap --memory global --sizes 8
        shmem-bench latency --op put,put_nb,get,get_nb --memory global,heap --sizes 8
        shmem-bench latency --threads 2 --sizes 8
        shmem-bench rate --op get_nbi,put_nbi --memory global,heap --window-size 500,50 \
            --threads 2,1 --sizes 8k,8
        shmem-bench atomics --op swap,inc --memory global,heap --window-size 2,500 --threads 1,2 \
            --sizes 8,4
        -n 4 shmem-bench rate --window-size 2 --threads 2 --sizes 8
        -n 4 shmem-bench put-overlap --sizes 8
        put_ctx_mbw_mr -T 2 -S 32 -W 16
        osu_oshm_put_overlap global --sizes 8
        osu_oshm_get_mr_nb global --sizes 8,16k
    ";
    let text = released::case_names(&program(), script);
    assert_snapshot!(text);
}

/// Atomics have 8 bytes here, since Open MPI 4 can crash in a 4-byte compare-and-swap.
#[test]
fn classic_output_of_the_originals() {
    let script = r"
        -n 2 put_ctx_mbw_mr -T 2 -M 256
        -n 2 osu_oshm_put_overlap heap --sizes 8,16k --iterations 10
        -n 2 osu_oshm_atomics heap --sizes 8
        -n 2 osu_oshm_put heap --sizes 8,16k
        -n 2 osu_oshm_get heap --sizes 16k
        -n 2 osu_oshm_put_nb global --sizes 16k
        -n 2 osu_oshm_get_nb heap --sizes 16k
        -n 2 osu_oshm_put_mr heap --sizes 8,16k
        -n 2 osu_oshm_put_mr_nb heap --sizes 8
        -n 2 osu_oshm_get_mr_nb heap --sizes 8
    ";
    let text = released::classic(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn classic_output_of_the_commands() {
    let script = r"
        -n 2 shmem-bench put-rate --format classic --samples 1 -M 128 --sizes 8,16
        -n 2 shmem-bench put-overlap heap,global --format classic --samples 1 --iterations 10 \
            --sizes 8
        -n 2 shmem-bench get-overlap --format classic --samples 1 --iterations 10 --sizes 8
        -n 2 shmem-bench latency --format classic --samples 1 --iterations 2 --threads 1,2 --sizes 8
        -n 2 shmem-bench rate --format classic --samples 1 --iterations 2 --op put,get \
            --window-size 500,2 --sizes 8,16
        -n 2 shmem-bench atomics --format classic --samples 1 --iterations 2 --op fetch_add,set \
            --window-size 500,2 --sizes 4,8
    ";
    let text = released::classic(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn counts_of_the_originals() {
    let script = r"
        -n 2 osu_oshm_put heap --sizes 8k,16k
        -n 2 osu_oshm_put_mr heap --sizes 4k,8k
    ";
    let text = released::counts(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn headings_and_fields() {
    let script = r"
        -n 2 shmem-bench put-rate -T 1,2 -M 128
        -n 2 shmem-bench put-overlap --sizes 4k
        -n 2 shmem-bench get-overlap --sizes 4k
        -n 2 shmem-bench latency --sizes 8
        -n 2 shmem-bench rate --sizes 8
        -n 2 shmem-bench atomics --op add --sizes 8,16
    ";
    let text = released::fields(&program(), script);
    assert_snapshot!(text);
}
