//! These tests take snapshots of the help, the case names, the classic output and the result fields.

use crate::program;
use insta::assert_snapshot;
use test_support::released;

#[test]
fn help() {
    let commands = [
        "",
        "rate",
        "latency",
        "bw",
        "bibw",
        "links",
        "overlap",
        "progress",
        "signal",
        "congestion",
        "halo",
        "window",
        "sync",
    ];
    let commands = commands.map(|command| format!("mpi-rma-bench {command}\n")).concat();
    let text = released::help(&program(), &(commands + &released::drop_ins(&program())));
    assert_snapshot!(text);
}

#[test]
fn default_case_names() {
    let commands = r"
        mpi-rma-bench --threads 4
        mpi-rma-bench rate --threads 4
        mpi-rma-bench latency
        mpi-rma-bench bw
        mpi-rma-bench bibw
        mpi-rma-bench links
        mpi-rma-bench overlap
        mpi-rma-bench progress
        mpi-rma-bench signal
        mpi-rma-bench congestion
        mpi-rma-bench halo --sizes 8,1M
        mpi-rma-bench halo --method isend
        mpi-rma-bench window
        mpi-rma-bench sync
    ";
    let script = commands.to_owned() + &released::drop_ins(&program());
    let text = released::case_names(&program(), &script);
    assert_snapshot!(text);
}

/// Neighbouring axes vary together, which fixes the order of all of them.
#[test]
fn case_names_on_every_axis() {
    let script = r"
        mpi-rma-bench latency --op put,get,acc,gacc,fop,cas
        mpi-rma-bench latency --op acc --datatype int32,int64
        mpi-rma-bench latency --op gacc,fop,put --reduce sum,no_op,replace --datatype int64,char \
            --sync lock,fence --sizes 8
        mpi-rma-bench bw --sync fence,pscw,lock,lock_all,flush,flush_local \
            --window-kind dynamic,create,allocate --sizes 8
        mpi-rma-bench bw --window-kind create,allocate --target busy,idle \
            --location shared,private --window-size 64,2 --sizes 8
        mpi-rma-bench bibw --window-size 8,64 --threads 2,1,3 --sizes 4k,8,1M:3M:+1M
        mpi-rma-bench rate --op get,put --threads 4,2 --sizes 16,8 --max-slowdown 10
        mpi-rma-bench rate --target busy --threads 1
        mpi-rma-bench rate --location shared --threads 2
        mpi-rma-bench latency --thread-level multiple --iterations 5 --sizes 8
        mpi-rma-bench links --sizes 4k,8 --window-kind create --serial
        -n 4 mpi-rma-bench links
        -n 4 mpi-rma-bench bw --op acc --reduce sum --datatype int32 --sync flush_local \
            --window-kind dynamic --target busy --location shared --window-size 2 --threads 2 \
            --sizes 8
        mt_rma_msgrate -nthreads=2 -op=gacc
        osu_put_bw -m 2:16 -w create -s lock -W 8 -i 3 -x 1 -c
        osu_get_bw --sizes 24,8
        osu_acc_latency -T mpi_int -m 16
        osu_cas_latency -T mpi_int
    ";
    let text = released::case_names(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn classic_output_of_the_originals() {
    let script = r"
        -n 2 mt_rma_msgrate -nthreads=2 --iterations 2
        -n 2 osu_put_latency -m 2 -i 2 -x 1
        -n 2 osu_get_latency -m 2 -i 2 -x 1 -s pscw
        -n 2 osu_acc_latency -m 8 -i 2 -x 1 -s fence -T mpi_int
        -n 2 osu_get_acc_latency -m 2 -i 2 -x 1 -s lock
        -n 2 osu_fop_latency -i 2 -x 1 -s lock_all
        -n 2 osu_cas_latency -i 2 -x 1 -s flush_local
        -n 2 osu_put_bw -m 2 -i 2 -x 1 -w create -c
        -n 2 osu_get_bw -m 2 -i 2 -x 1 -w dynamic -W 8
        -n 2 osu_put_bibw -m 2 -i 2 -x 1
    ";
    let text = released::classic(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn classic_output_of_the_commands() {
    let script = r"
        -n 2 mpi-rma-bench rate --format classic --samples 1 --iterations 2 --threads 1,2
        -n 2 mpi-rma-bench latency --format classic --samples 1 --iterations 2 --op put,fop \
            --sizes 8,16 --target idle,busy
        -n 2 mpi-rma-bench bw --format classic --samples 1 --iterations 2 --op put,acc --sizes 8,4k
        -n 2 mpi-rma-bench bibw --format classic --samples 1 --iterations 2 --op put,get --sizes 8
    ";
    let text = released::classic(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn counts_of_the_originals() {
    let script = r"
        -n 2 osu_put_latency --sizes 8k,16k
        -n 2 osu_put_bw --sizes 8k,16k
    ";
    let text = released::counts(&program(), script);
    assert_snapshot!(text);
}

#[test]
fn headings_and_fields() {
    let script = r"
        -n 2 mpi-rma-bench rate --threads 2 --iterations 2
        -n 2 mpi-rma-bench latency --op acc,fop --sizes 16
        -n 2 mpi-rma-bench bw --sizes 8
        -n 2 mpi-rma-bench bibw --sizes 8 --no-verify
        -n 2 mpi-rma-bench links --sizes 4k
    ";
    let text = released::fields(&program(), script);
    assert_snapshot!(text);
}
