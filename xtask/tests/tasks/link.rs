//! This test runs `farside link`.

use crate::Installed;
use std::fs;
use test_support::{Job, assert_refused};

#[test]
fn every_name_is_linked_in_osus_layout_and_nobody_elses_file_is_replaced() {
    let installed = Installed::new();
    let link = || installed.farside("link --layout osu").arg(installed.path("site")).run();
    let names = installed.path("drop-in").read_dir().unwrap().count();
    for _ in 0..2 {
        link().success().expect_stdout(&format!("Made {names} links"));
    }
    let osu = "site/libexec/osu-micro-benchmarks";
    for (path, case) in [
        (format!("{osu}/mpi/one-sided/osu_put_bw"), "mpi-rma/bw/op:put"),
        (format!("{osu}/openshmem/osu_oshm_reduce"), "shmem/reduce"),
        ("site/bin/IMB-EXT".into(), "imb-ext/window"),
    ] {
        Job::new(installed.path(&path)).args("--list").run().success().expect_stdout(case);
    }

    let own = installed.path("site/bin/hpcc");
    fs::remove_file(&own).unwrap();
    fs::write(&own, "the site's own").unwrap();
    assert_refused(link(), "bin/hpcc is there already");
    assert_eq!(fs::read_to_string(own).unwrap(), "the site's own");
}
