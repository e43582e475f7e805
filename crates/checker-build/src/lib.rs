//! A benchmark program's build script calls this crate to compile the C tests of its `check`.
//!
//! Every `.c` file in the program's folder `c-tests` is one test. Its `#include "..."` lines are
//! replaced by those files, and the resulting text is both compiled and stored in the program. A
//! reproducer is that same text with a `main` function, so it makes the same calls as the test did.
#![doc(hidden)]
#![forbid(unsafe_code)]

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

const TEST_FOLDER: &str = "c-tests";

/// The header that the tests of every library share.
const COMMON_HEADER_NAME: &str = "check.h";
const COMMON_HEADER: &str = include_str!("check.h");

/// The code through which Rust calls a test.
const ENTRY_POINT: &str = include_str!("embedded.h");

/// Compiles the tests, and writes `c_tests.rs` into `OUT_DIR`. That file defines `TESTS`, which lists
/// them in alphabetical order. `include_path` has the folders of the library's headers, in the form
/// of the variable `PATH`.
pub fn compile_c_tests(include_path: &str) {
    println!("cargo::rerun-if-changed={TEST_FOLDER}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut build = cc::Build::new();
    build.includes(env::split_paths(include_path));
    // The tests fill and check megabytes, which is too slow without optimisation. More of it would
    // only lengthen the build.
    build.opt_level(1);
    let names = test_names();
    for name in &names {
        let source = with_includes(&format!("{name}.c"), &mut HashSet::new());
        let embedded = format!("{source}\n#define ENTRY farside_c_test_{name}\n{ENTRY_POINT}");
        let embedded_file = out.join(format!("{name}.c"));
        write(&embedded_file, &embedded);
        write(&out.join(format!("{name}.source")), &source);
        build.file(embedded_file);
    }
    build.compile("c_tests");
    write(&out.join("c_tests.rs"), &rust_table(&names));
}

fn test_names() -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(TEST_FOLDER).expect("the program has a folder of C tests") {
        let file_name = entry.expect("the folder is readable").file_name();
        names.extend(file_name.to_string_lossy().strip_suffix(".c").map(str::to_owned));
    }
    names.sort();
    names
}

/// Returns a file's text, with each header in the place of the first line that includes it.
fn with_includes(file_name: &str, included: &mut HashSet<String>) -> String {
    if !included.insert(file_name.to_owned()) {
        return String::new();
    }
    if file_name == COMMON_HEADER_NAME {
        return format!("\n{COMMON_HEADER}");
    }
    let path = Path::new(TEST_FOLDER).join(file_name);
    let text = fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let mut expanded = String::new();
    if file_name.ends_with(".h") {
        expanded.push('\n');
    }
    for line in text.lines() {
        match line.strip_prefix("#include \"") {
            Some(header) => expanded += &with_includes(header.trim_end_matches('"'), included),
            None => expanded += &format!("{line}\n"),
        }
    }
    expanded
}

fn rust_table(names: &[String]) -> String {
    let mut declarations = String::new();
    let mut entries = String::new();
    for name in names {
        declarations += &format!("    fn farside_c_test_{name}(host: &checker::c_tests::Host);\n");
        entries += &format!(
            "    // SAFETY: the function is the entry point that was compiled from this source.
    unsafe {{ checker::c_tests::CTest::new({name:?}, include_str!(\"{name}.source\"), farside_c_test_{name}) }},\n"
        );
    }
    let count = names.len();
    format!(
        "unsafe extern \"C\" {{\n{declarations}}}\n\n\
         pub static TESTS: [checker::c_tests::CTest; {count}] = [\n{entries}];\n"
    )
}

fn write(path: &Path, text: &str) {
    fs::write(path, text).expect("OUT_DIR is writable");
}
