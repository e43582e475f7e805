//! Tests `--output` with streams, links, and files that already exist.

use super::*;
use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, chown, symlink};

/// Each command, and how its output begins.
const COMMANDS: [(&str, &str); 2] = [("export", "name,metric"), ("report", "<!DOCTYPE html>")];

fn with_a_run() -> TestFolder {
    let test_folder = TestFolder::new();
    test_folder
        .save("runs/1.json", &launch((0..50).map(|size| case(&format!("{RATE}{size}"), 3e7))));
    test_folder
}

/// Runs `script` in bash, where `"$@"` is the command up to its `--output`.
fn in_bash(test_folder: &TestFolder, command: &str, script: &str) -> Outcome {
    test_folder.write("script", script);
    let wrapper = format!("env -C '{}' bash script", test_folder.path("").display());
    let farside = Job::new(env!("CARGO_BIN_EXE_farside")).wrapper(&wrapper);
    farside.args(&format!("{command} runs --output")).run()
}

#[test]
fn streams_are_written_to_and_stay_what_they_are() {
    for (command, _) in COMMANDS {
        let test_folder = with_a_run();
        test_folder.run(&format!("{command} runs --output plain")).success();
        let expected = test_folder.read("plain");
        for script in [
            r#""$@" /dev/stdout | cat"#,
            r#""$@" >(cat); wait $!"#,
            r#"mkfifo fifo; cat fifo & "$@" fifo; wait"#,
            r#"ln -s /dev/stdout link; "$@" link"#,
            r#""$@" /dev/fd/3 3>&1"#,
        ] {
            assert!(
                in_bash(&test_folder, command, script).success().stdout == expected,
                "{script}"
            );
        }
        assert!(fs::metadata(test_folder.path("fifo")).unwrap().file_type().is_fifo());
        in_bash(&test_folder, command, r#"{ echo a; "$@" /dev/stdout; echo b; } > log"#).success();
        assert!(test_folder.read("log") == format!("a\n{expected}b\n"));
    }
}

#[test]
fn links_lead_to_the_new_content() {
    for (command, start) in COMMANDS {
        let test_folder = with_a_run();
        test_folder.write("deep/file", "earlier ".repeat(100_000));
        symlink("absent", test_folder.path("deep/dangling")).unwrap();
        symlink("deep/dangling", test_folder.path("chain")).unwrap();
        fs::hard_link(test_folder.path("deep/file"), test_folder.path("twin")).unwrap();
        for (output, target) in [("chain", "deep/absent"), ("twin", "deep/file")] {
            test_folder.run(&format!("{command} runs --output {output}")).success();
            let content = test_folder.read(target);
            assert!(content.starts_with(start) && !content.contains("earlier"), "{output}");
        }
        assert!(
            test_folder.path("chain").is_symlink()
                && test_folder.path("deep/dangling").is_symlink()
        );
        symlink("circle", test_folder.path("circle")).unwrap();
        test_folder
            .run(&format!("{command} runs --output circle"))
            .expect_status(1)
            .expect_stderr("links");
    }
}

#[test]
fn a_rewritten_file_keeps_its_mode_and_owner_under_the_longest_name() {
    let test_folder = with_a_run();
    let name = "n".repeat(255);
    let path = test_folder.path(&name);
    test_folder.write(&name, "earlier");
    fs::set_permissions(&path, Permissions::from_mode(0o604)).unwrap();
    // This takes effect only for root.
    let _ = chown(&path, Some(12), Some(34));
    let rights = || fs::metadata(&path).map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = rights();
    for (command, start) in COMMANDS {
        test_folder.write(&name, "earlier");
        test_folder.run(&format!("{command} runs --output {name}")).success();
        assert!(test_folder.read(&name).starts_with(start));
        assert_eq!(rights(), before);
    }
}

#[test]
fn a_size_limit_is_one_error_and_leaves_the_earlier_file_and_no_draft() {
    let test_folder = with_a_run();
    test_folder.write("out/file", "earlier");
    for (command, _) in COMMANDS {
        let outcome =
            in_bash(&test_folder, command, r#"ulimit -f 1; "$@" out/file"#).expect_status(1);
        let error = "Error: cannot write out/file: File too large (os error 27)";
        assert_eq!(outcome.errors(), [error]);
        assert_eq!(test_folder.read("out/file"), "earlier");
        assert_eq!(fs::read_dir(test_folder.path("out")).unwrap().count(), 1);
    }
    in_bash(&test_folder, "export", r#"ulimit -f 1; "$1" compare runs runs > log"#)
        .expect_status(1)
        .expect_stderr("File too large");
}

#[test]
fn another_runs_results_are_never_replaced_by_something_else() {
    let test_folder = with_a_run();
    let json = test_folder.read("runs/1.json");
    test_folder.write("other.json", &json);
    test_folder.write("renamed", format!("\u{feff}{}", json.replace("results/1", "results/2")));
    symlink("other.json", test_folder.path("link.html")).unwrap();
    test_folder.run("export runs --output other.csv").success();
    for (command, output) in [
        ("export --format bencher", "other.json"),
        ("export --format csv", "other.json"),
        ("export --format github-action-benchmark", "other.csv"),
        ("export", "renamed"),
        ("report", "link.html"),
        ("report", "renamed"),
    ] {
        let before = test_folder.read(output);
        let refused =
            test_folder.run(&format!("{command} runs --output {output}")).expect_status(2);
        refused.expect_stderr("it holds a run's results");
        assert!(test_folder.read(output) == before);
    }
    for again in ["other.csv", "b.json --format bencher", "b.json --format bencher"] {
        test_folder.run(&format!("export runs --output {again}")).success();
    }
}

#[test]
fn what_is_not_a_file_in_a_folder_is_left_out() {
    let test_folder = with_a_run();
    let expected = test_folder.run("export runs").success().stdout;
    symlink("absent", test_folder.path("runs/dangling.json")).unwrap();
    symlink(".", test_folder.path("runs/folder.json")).unwrap();
    let outcome =
        in_bash(&test_folder, "export", r#"mkfifo runs/fifo.json; "$@" /dev/stdout"#).success();
    assert!(outcome.expect_stderr("runs/fifo.json is not a file").stdout == expected);
}
