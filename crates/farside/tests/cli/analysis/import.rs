//! Tests the import of OSU and IMB output. The files in `fixtures/text` are what the real programs printed.

use super::*;

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/text");
    std::fs::read_to_string(format!("{folder}/{name}.txt")).unwrap()
}

/// `export` of a file that holds `text`.
fn export(name: &str, text: impl AsRef<[u8]>) -> Outcome {
    let test_folder = TestFolder::new();
    test_folder.write(name, text);
    test_folder.run(&format!("export {name}"))
}

/// Each row's name, metric and value, or its name and status if it has no value.
fn exported_rows(outcome: &Outcome) -> Vec<String> {
    assert_eq!(outcome.status, 0, "{outcome}");
    let describe = |row: &str| {
        let cells: Vec<_> = row.split(',').collect();
        assert!(cells[3..5] == ["", ""] && cells[8] != "passed", "{row}");
        assert!(row.contains(",imported,"), "{row}");
        match cells[2].parse::<f32>() {
            Ok(value) => format!("{} {} {value:e}", cells[0], cells[1]),
            Err(_) => format!("{} {}", cells[0], cells[7]),
        }
    };
    outcome.stdout.lines().skip(1).map(describe).collect()
}

fn read(text: &str) -> Vec<String> {
    exported_rows(&export("job.out", text))
}

const PUT: &str = "mpi-rma/latency/op:put/sync:flush/threads:1/size:8";

fn put_latency(microseconds: &str) -> String {
    format!(
        "# OSU MPI_Put Latency Test v7.5\n# Window creation: MPI_Win_allocate\n\
         # Synchronization: MPI_Win_flush\n# Size          Latency (us)\n8      {microseconds}\n"
    )
}

#[test]
fn the_real_programs_tables_give_these_cases() {
    let names =
        ["osu-7.5", "osu-7.5-options", "osu-7.4-openshmem", "imb-rma", "imb-rma-multi", "imb-ext"];
    let shown = names.map(|name| {
        let outcome = export("job.out", fixture(name));
        // Sizes past the first two say nothing new.
        let mut rows = exported_rows(&outcome);
        rows.retain(|row| {
            !row.starts_with("shmem") || !row.contains("size:") || row.contains("size:4 ")
        });
        format!("{name}\n{}{}\n", outcome.stderr, rows.join("\n"))
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_job_log_reads_like_the_bare_tables() {
    let bare =
        ["osu-7.5-options", "osu-7.4-openshmem", "imb-rma-multi", "imb-ext"].map(fixture).concat();
    let expected = read(&bare);
    let dressed: [fn(usize, &str) -> String; 9] = [
        |_, line| format!(" 0: {line}\n12: UCX  WARN  8 1.25\n"),
        |_, line| format!("[0] {line}\r\n"),
        |_, line| format!("[1,0]<stdout>:{line}\n[1,1]<stderr>:4 0.50\n"),
        |at, line| format!("Sat Dec {} 12:00:00 2026[1,0]<stdout>: {line}\n", at % 30),
        |at, line| format!("2026-03-01T10:00:{at}.5Z nid001 0: {line}\n"),
        |_, line| format!("logs/job.out:{line}\n"),
        |_, line| format!("\x1b[1;32m{line}\x1b[0m\x1b[K\n"),
        |_, line| format!("{line}\n[n1:77] warning #2:retry\n\n16 nodes\n#SBATCH -N 2\n"),
        |_, line| format!("42%\r{}\n", line.split_whitespace().collect::<Vec<_>>().join("\t")),
    ];
    for dress in dressed {
        let lines: String = bare.lines().enumerate().map(|(at, line)| dress(at, line)).collect();
        let log = format!("#####\nJob 7 on n[1-2]\n{{banner}}\n{lines}Elapsed: 12.50\n0\n");
        assert_eq!(read(&log), expected, "{}", dress(0, "LINE"));
    }
    let wide = format!("\u{feff}{}", bare.trim_end());
    let wide: Vec<_> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(exported_rows(&export("job.out", wide)), expected);
}

#[test]
fn layouts_that_no_fixture_has() {
    let gpu = put_latency("2.50")
        .replace("Put L", "Put-ROCM L")
        .replace("# Size", "# Rank 0 Memory on HOST (H) and Rank 1 Memory on DEVICE (D)\n# Size");
    let imb = |row| {
        format!(
            "# Benchmarking Unidir_Put\n# #processes = 2\n#bytes #repetitions t[usec] Mbytes/sec defects\n{row}\n"
        )
    };
    let old = "threads:1/size:8/window_kind:create";
    for (text, expected) in [
        (
            "# OSU One Sided MPI_Put Bi-directional Bandwidth Test v3.1.1\n# Size  Bi-Bandwidth (MB/s)\n8  1.50\n",
            format!("mpi-rma/bibw/op:put/sync:pscw/{old} bandwidth 1.5e6"),
        ),
        (
            "# OSU One Sided MPI_Get Passive latency Test v3.6\n# Size  Latency (us)\n8  1.50\n",
            format!("mpi-rma/latency/op:get/sync:lock/{old} latency 1.5e-6"),
        ),
        (&gpu, format!("{PUT}/target_memory:rocm latency 2.5e-6")),
        (&put_latency("0.00"), format!("{PUT} skipped")),
        (&put_latency("1.50  Fail").replace("(us)", "(us)  Validation"), format!("{PUT} failed")),
        (
            "# OSU OpenSHMEM Get Non-Blocking Bandwidth Test v7.5\n# Size  Bandwidth (MB/s)\n8  1.50\n",
            "shmem/bw/op:get_nbi/memory:heap/threads:1/size:8/window_size:1 bandwidth 1.5e6".into(),
        ),
        // A megabyte of 2^20 bytes, and one of 10^6.
        (
            &imb("1048576 40 1000.00 1000.00 0.00"),
            "imb-ext/unidir_put/ranks:2/size:1048576 bandwidth 1.048576e9".into(),
        ),
        (
            &imb("1000000 40 1000.00 1000.00 0.00"),
            "imb-ext/unidir_put/ranks:2/size:1000000 bandwidth 1e9".into(),
        ),
        (&imb("8 40 1.00 8.00 3.00"), "imb-ext/unidir_put/ranks:2/size:8 failed".into()),
    ] {
        assert_eq!(read(text)[0], expected, "{text}");
    }
}

#[test]
fn a_command_line_or_the_files_name_says_what_the_table_does_not() {
    let get = "# OSU OpenSHMEM Get Test v7.5\n# Size  Latency (us)\n8  1.50\n";
    let rate = "# OSU OpenSHMEM Put Message Rate Test\n# Size  Messages/s\n8  1.50\n";
    let bw = put_latency("1.50")
        .replace("Latency Test", "Bandwidth Test")
        .replace("Latency (us)", "Bandwidth (MB/s)");
    let script = "oshrun -n 2 osu_oshm_get heap\noshrun -n 2 osu_oshm_get global\n";
    for (name, above, table, part, assumed) in [
        ("a.out", "", get, "op:get/memory:heap", "assumed op:get, memory:heap,"),
        ("osu_oshm_get_nb_global.log", "", get, "op:get_nbi/memory:global", ""),
        ("a.out", "+ oshrun /global/osu_oshm_get_nb heap\n", get, "op:get_nbi/memory:heap", ""),
        ("a.out", script, get, "op:get/memory:heap", "assumed memory:heap,"),
        (
            "a.out",
            "srun --ntasks=8 osu_oshm_put_mr global\n",
            rate,
            "global/threads:1/size:8/pairs:4",
            "",
        ),
        ("a.out", "mpirun osu_put_bw -W8\n", &bw, "size:8/window_size:8 ", ""),
        ("a.out", "mpirun osu_get_bw -W 8\n", &bw, "size:8 ", ""),
    ] {
        let outcome = export(name, format!("{above}{table}"));
        assert!(exported_rows(&outcome)[0].contains(part), "{outcome}");
        assert!(outcome.stderr.contains(assumed), "{outcome}");
        assert_eq!(outcome.stderr.is_empty(), assumed.is_empty(), "{outcome}");
    }
}

#[test]
fn text_that_cannot_be_read_is_refused_with_its_cause() {
    for (text, cause) in [
        ("Job 7 ended\n", "holds no table of OSU's"),
        (
            "# OSU MPI Latency Test v7.5\n# Size  Avg Latency(us)\n8  1.50\n",
            "only OSU MPI Latency Test v7.5",
        ),
        ("# Benchmarking PingPong\n", "only IMB PingPong"),
        (&put_latency("1.50\n8  1.60"), "line 6: the table from line 1 has mpi-rma/"),
    ] {
        test_support::assert_refused(export("job.out", text), cause);
    }
}

#[test]
fn the_gate_fails_a_table_that_is_cut_short_or_failed_its_validation() {
    let test_folder = TestFolder::new();
    let whole = put_latency("10.00");
    let imb = fixture("imb-ext");
    test_folder.write("old.out", whole.clone() + &imb);
    let validated = |verdict| put_latency(verdict).replace("(us)", "(us)  Validation");
    for (text, status, words) in [
        (whole.clone(), 0, "1 case passed on speed alone"),
        (validated("10.00  Pass"), 0, "had no data check"),
        (whole.clone() + "4194304  900.00\nSegmentation fault\n", 0, "speed alone"),
        (put_latency("12.00"), 5, "1 case regressed"),
        (whole.clone() + "16      1", 5, "the table from line 1 is cut short"),
        (whole.clone() + "slurmstepd: *** JOB 7 CANCELLED AT 12:00 ***\n", 5, "cut short"),
        (whole.clone() + "# OSU MPI_Get latency Test v7.5\n", 5, "line 6 is cut short"),
        (imb[..imb.find("# All processes").unwrap()].to_owned(), 5, "cut short"),
        (validated("10.00  failed"), 5, "1 case regressed"),
        (
            whole + "FAILED: MPI_SUM on MPI_INT had 1 of 9 tests fail data validation.\n",
            5,
            "failed validation",
        ),
    ] {
        test_folder.write("new.out", text);
        let gate = test_folder.run("compare old.out new.out --threshold 5 --fail-on-regression");
        gate.expect_status(status).expect_stderr(words);
    }
}

#[test]
fn rounding_is_neither_a_regression_nor_a_pass() {
    let test_folder = TestFolder::new();
    // Five launches agree on 0.05, which is anything from 0.045 to 0.055.
    test_folder.write("logs/a.out", put_latency("0.05").repeat(3));
    test_folder.write("logs/slurm-7", put_latency("0.05").repeat(2));
    test_folder.write("logs/job.sh", "#!/bin/sh\nmpirun osu_put_latency\n");
    test_folder.write("one.out", put_latency("0.05"));
    for (folder, seconds) in [("near", 5.4e-8), ("far", 8e-8)] {
        test_folder.save_launches(folder, 5, |by| launch([case(PUT, seconds * by.powf(0.05))]));
    }
    for old in ["logs", "one.out"] {
        let compare = |new| {
            test_folder.run(&format!("compare {old} {new} --threshold 2 --strict --format json"))
        };
        let near = json(&compare("near").expect_status(5).expect_stderr("could not be decided"));
        assert_eq!(verdicts(&near), ["no-clear-change"]);
        assert!(near["remedies"][0].as_str().unwrap().contains("digits"), "{near}");
        let far = json(&compare("far").expect_stderr("regressed"));
        let case = &far["cases"][0];
        assert_eq!([&case["old_imported"], &case["new_imported"]], [true, false]);
        assert_eq!(case["old_launches"], if old == "logs" { 5 } else { 1 });
        assert_eq!(far["old"]["imported"][0], "OSU v7.5");
    }
}

#[test]
fn an_overlap_below_0_equals_the_0_that_osu_prints() {
    let test_folder = TestFolder::new();
    test_folder.write(
        "old.out",
        fixture("osu-7.4-openshmem")
            .split("# OSU OpenSHMEM Put_nbi")
            .last()
            .map(|rest| format!("# OSU OpenSHMEM Put_nbi{rest}"))
            .unwrap(),
    );
    let cases =
        [1, 2].map(|size| case(&format!("shmem/put-overlap/memory:heap/size:{size}"), -0.3));
    test_folder.save("new.json", &launch(cases));
    let comparison = json(&test_folder.run("compare old.out new.json --threshold 5 --format json"));
    assert_eq!(verdicts(&comparison)[..2], ["no-clear-change", "slower"]);
}

#[test]
fn every_view_marks_imported_values() {
    let test_folder = TestFolder::new();
    test_folder.write("2019.out", put_latency("1.50\n16  1.60"));
    let cases = [case(PUT, 1e-6), case(&PUT.replace(":8", ":16"), 2e-6)];
    test_folder.save("now.json", &launch(cases));
    let comparison = test_folder.run("compare 2019.out now.json").success();
    assert!(!comparison.stdout.contains("do not differ"), "{comparison}");
    comparison.expect_stdout("1.50 us (imported)").expect_stdout("from OSU v7.5: unchecked");
    test_folder.run("report 2019.out now.json").success();
    let page = test_folder.read("report.html");
    assert!(page.contains("1.50 us</b> 2019, imported") && page.contains("2 not checked"));
    assert_eq!(
        page.matches("Imported results are unchecked").count(),
        3,
        "a card, a chart and the explorer"
    );
    test_folder
        .run("export 2019.out --format markdown")
        .expect_stdout("| 1.50 us |  | unchecked | imported |");
    test_folder
        .run("export 2019.out --format github-action-benchmark")
        .expect_stdout("with no interval");
    test_folder.run("export 2019.out --format bencher").success().expect_stderr("is unchecked");
}
