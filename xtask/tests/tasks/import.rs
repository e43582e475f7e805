//! What a drop-in prints must import as the cases that it writes.

use crate::Installed;
use launch::Binary;
use test_support::Job;

/// Beyond the defaults, for one program of each kind.
fn options(name: &str) -> &'static str {
    match name {
        "osu_acc_latency" => "-T mpi_int -s lock_all -w dynamic -c",
        "osu_fop_latency" => "-T mpi_int -s fence",
        "osu_get_bw" => "-W 8 -s flush_local -w create",
        "osu_put_latency" => "-s pscw",
        "osu_oshm_get_nb" | "osu_oshm_put_overlap" => "global",
        "osu_oshm_atomics" => "heap --sizes 8",
        "osu_oshm_barrier" => "-i 5",
        "osu_oshm_broadcast" | "osu_oshm_reduce" => "-m 8 -i 5",
        "osu_oshm_collect" | "osu_oshm_fcollect" => "-m 8 -i 5 -f",
        "IMB-RMA" | "IMB-EXT" => "-msglog 3:3 -iter 5",
        _ if name.contains("oshm") => "heap",
        _ => "",
    }
}

#[test]
fn the_table_of_every_osu_and_imb_name_imports_as_the_results_of_its_run() {
    let installed = Installed::new();
    let log = installed.path("job.out");
    let mut count = 0;
    for program in ["mpi-rma-bench", "shmem-bench"] {
        let binary = installed.path(&format!("bin/{program}"));
        let names = Binary::inspect(&binary).unwrap().info.drop_ins;
        for name in names.iter().filter(|name| name.starts_with("osu_") || name.starts_with("IMB"))
        {
            let sizes = match program {
                _ if name.contains("atomics") || options(name).contains("-i") => "",
                "mpi-rma-bench" => "-m 4:8 -i 10 -x 1",
                _ => "--sizes 16k",
            };
            let job = Job::new(&binary).named(name).ranks(2).args(options(name)).args(sizes);
            // Open MPI 4 crashes in compare-and-swap otherwise.
            let outcome =
                job.env("OMPI_MCA_osc_rdma_priority", "50").with_results().run().success();
            let command = format!("+ mpirun -n 2 {name} {}", options(name));
            std::fs::write(&log, format!("{command}\n{}", outcome.stdout)).unwrap();
            let compare = Job::new(installed.path("bin/farside")).args("compare --format json");
            let compared = compare.arg(&log).arg(outcome.results_path()).run().success();
            assert_eq!(compared.stderr, "", "{compared}");
            let comparison: serde_json::Value = serde_json::from_str(&compared.stdout).unwrap();
            for case in comparison["cases"].as_array().unwrap() {
                let last_digit = match case["unit"].as_str().unwrap() {
                    "s" => 1e-8,
                    "B/s" => 1e4,
                    "1/s" if name.contains("atomics") => 1e4,
                    "1/s" => 1e-2,
                    _ => 1e-4,
                };
                let [old, new] = ["old", "new"].map(|side| case[side].as_f64());
                let error = old.zip(new).map(|(old, new)| (old - new).abs());
                let reason = case["reason"].as_str().unwrap_or_default();
                let has_no_value = reason.contains("too small") || reason.contains("disturbed");
                assert!(
                    has_no_value || error.is_some_and(|error| error < 0.51 * last_digit),
                    "{case}\n{outcome}"
                );
            }
            count += 1;
        }
    }
    assert!(count >= 30);
}
