//! This module lays out a reproducer: its declarations, the function `check` that
//! holds the script's steps, and `main`.
//!
//! A reproducer is a standalone C program that does the same as a *script*, which is the test
//! program of one case, stored as data. The *dialect* supplies the C code that depends on the
//! library.

use super::statements::StatementPrinter;
use super::{Dialect, block, gpu, helpers};
use crate::script::{Class, Script, WINDOW};
use itertools::Itertools;

/// After this many seconds, `alarm` ends a program that hangs.
const TIMEOUT_SECONDS: usize = 20;
const LONG_TIMEOUT_SECONDS: usize = 300;

/// Start-up takes longer in a larger job, so this many ranks add a second to the time-out.
const RANKS_PER_SECOND: usize = 100;

const ARRAY_MACRO: &str =
    "#define ARRAY(length) aligned_alloc(4096, (length) * sizeof(T) / 4096 * 4096 + 4096)";

/// Returns a program, without its opening comment, that runs the script `repetitions` times. It exits
/// with a failure status if any element is ever wrong.
pub(super) fn print_program<C>(
    script: &Script<C>,
    dialect: &Dialect<C>,
    repetitions: usize,
) -> String {
    let mut printer = StatementPrinter::new(script, dialect);
    let steps = printer.steps();
    let initialization = printer.initialize_arrays();
    let Dialect { create_window, free_window, .. } = dialect;
    let check_body = format!("{initialization}\n{create_window}\n\n{steps}\n\n{free_window}");

    let mut sections = vec![
        "/* For each array x, expected_x holds the values that the standard requires. */"
            .to_owned(),
        includes(script, dialect, &check_body),
        declarations(script, dialect),
    ];
    if let Some(gpu) = &dialect.gpu {
        sections.push(gpu.declarations.clone());
        sections.push(gpu::STAGING_FUNCTIONS.to_owned());
    }
    sections.push(helpers::fill_function(script));
    sections.push(helpers::verify_function(script.element));
    sections.extend(printer.functions.into_iter().unique());
    sections.push(format!("static void check(void) {}", block(&check_body)));
    sections.push(main_function(script, dialect, repetitions));
    sections.join("\n\n") + "\n"
}

fn includes<C>(script: &Script<C>, dialect: &Dialect<C>, check_body: &str) -> String {
    let mut headers = vec![dialect.header, "stdint.h", "stdio.h", "stdlib.h", "unistd.h"];
    if script.element.class == Class::Complex {
        headers.push("complex.h");
    }
    let optional = [("pthread_", "pthread.h"), ("mkdir", "sys/stat.h"), ("memcpy", "string.h")];
    for (function, header) in optional {
        if check_body.contains(function) {
            headers.push(header);
        }
    }
    headers.iter().map(|header| format!("#include <{header}>")).join("\n")
}

fn declarations<C>(script: &Script<C>, dialect: &Dialect<C>) -> String {
    let c_type = script.element.c_type;
    let element_type = if script.element.is_pair() {
        format!("typedef struct {{ {c_type} value; int index; }} T;")
    } else {
        format!("typedef {c_type} T;")
    };
    let pointers =
        script.arrays.iter().map(|array| format!("*{0}, *expected_{0}", array.name)).join(", ");
    let mut lines = vec![
        element_type,
        ARRAY_MACRO.to_owned(),
        format!("static T {pointers};"),
        "static int rank, size, errors;".to_owned(),
    ];
    if !dialect.globals.is_empty() {
        lines.push(dialect.globals.clone());
    }
    lines.join("\n")
}

fn main_function<C>(script: &Script<C>, dialect: &Dialect<C>, repetitions: usize) -> String {
    let is_slow = script.is_racy() || script.is_large();
    let base_timeout = if is_slow { LONG_TIMEOUT_SECONDS } else { TIMEOUT_SECONDS };
    let timeout = base_timeout + script.rank_count / RANKS_PER_SECOND;
    let mut lines = vec![format!("alarm({timeout}); /* A hang is a failure too. */")];
    if dialect.gpu.is_some() {
        lines.push("open_gpu();".to_owned());
    }
    lines.push(dialect.initialize.clone());

    let ranks = script.rank_count;
    let refusal = block(&format!("puts(\"run this on {ranks} ranks\");\nreturn 2;"));
    lines.push(format!("if (size != {ranks}) {refusal}"));

    for (index, array) in script.arrays.iter().enumerate() {
        let name = &array.name;
        let length = array.length;
        if index != WINDOW {
            let gpu_allocator = dialect.gpu.as_ref().and_then(|gpu| gpu.allocator(index));
            lines.push(format!("{name} = {}({length});", gpu_allocator.unwrap_or("ARRAY")));
        }
        lines.push(format!("expected_{name} = ARRAY({length});"));
    }

    if repetitions == 1 {
        lines.push("check();".to_owned());
    } else {
        // The other ranks do not learn of a failure. Exiting makes the launcher end them. A normal
        // exit would wait for them, because OpenSHMEM finalizes in an exit handler.
        let exit = block("printf(\"rank %d: FAILED\\n\", rank);\nfflush(stdout);\n_exit(1);");
        let body = block(&format!("alarm({timeout});\ncheck();\nif (errors) {exit}"));
        lines.push(format!("for (int i = 0; i < {repetitions}; i++) {body}"));
    }
    lines.push(r#"printf("rank %d: %s\n", rank, errors ? "FAILED" : "passed");"#.to_owned());
    lines.push("fflush(stdout);".to_owned());
    lines.push(dialect.finalize.to_owned());
    lines.push("return errors != 0;".to_owned());
    format!("int main(void) {}", block(&lines.join("\n")))
}
