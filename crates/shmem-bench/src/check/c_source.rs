//! This module supplies the OpenSHMEM part of a reproducer in C.
//!
//! A *reproducer* is a stand-alone program that shows a bug. The crate `checker` prints it from a
//! *script*, which is a test case's arrays and steps. A `Dialect` gives it the C text that depends
//! on the library. The *window* is the script's symmetric array, which other PEs access.

use super::dimensions::comparison_name;
use super::interpreter::{Call, Condition, Operand, RemoteAccess, ScriptSetup};
use super::scripts::script_setup;
use bench_core::Params;
use checker::reproducer::{Dialect, array_element};
use checker::script::{Script, WINDOW};
use itertools::Itertools;
use shmem_runtime::Segment;
use shmem_runtime::typed::ContextKind;

const INITIALIZE: &str = "int provided;
shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
rank = shmem_my_pe();
size = shmem_n_pes();";

const SUM_HISTOGRAM: &str = "shmem_barrier_all();
for (int pe = 1; rank == 0 && pe < size; pe++)
    for (long i = 0; i <= MAX_VALUE; i++) times_seen[i] += shmem_int_g(&times_seen[i], pe);
shmem_barrier_all();";

pub fn dialect(params: &Params, script: &Script<Call>) -> Dialect<Call> {
    let setup = script_setup(params);
    Dialect {
        header: "shmem.h",
        globals: globals(setup, script),
        gpu: None,
        initialize: INITIALIZE.to_owned(),
        create_window: create_window(setup, script),
        free_window: free_window(setup, script),
        finalize: "shmem_finalize();",
        barrier: "shmem_barrier_all();",
        sum_histogram: SUM_HISTOGRAM,
        print_call: Box::new(move |call, script| print_call(call, script, setup)),
    }
}

fn globals(setup: ScriptSetup, script: &Script<Call>) -> String {
    let mut lines = Vec::new();
    if setup.memory == Segment::Global {
        lines.push(format!("static _Alignas(4096) T global[{}];", script.arrays[WINDOW].length));
    }
    if setup.context.is_created() {
        lines.push(format!("static shmem_ctx_t contexts[{}];", setup.threads));
    }
    lines.join("\n")
}

fn create_window(setup: ScriptSetup, script: &Script<Call>) -> String {
    let mut lines = Vec::new();
    if setup.memory == Segment::Global {
        lines.push("window = global;".to_owned());
    } else {
        let length = script.arrays[WINDOW].length;
        lines.push(format!("window = shmem_align(64, {length} * sizeof(T));"));
    }
    if script.calls().any(|call| matches!(call, Call::CopyWindow(_))) {
        lines.push(format!("T *remote = shmem_ptr(window, {});", script.target));
    }
    if setup.context.is_created() {
        let options = match setup.context {
            ContextKind::Serialized => "SHMEM_CTX_SERIALIZED",
            ContextKind::Private => "SHMEM_CTX_PRIVATE",
            _ => "0",
        };
        for thread in 0..setup.threads {
            lines.push(format!("shmem_ctx_create({options}, &contexts[{thread}]);"));
        }
    }
    lines.join("\n")
}

fn free_window(setup: ScriptSetup, script: &Script<Call>) -> String {
    let mut lines = Vec::new();
    let script_destroys_contexts = script.calls().any(|call| matches!(call, Call::Destroy));
    if !script_destroys_contexts {
        lines.push(call_on_all_contexts(setup, "quiet"));
    }
    if setup.context.is_created() && !script_destroys_contexts {
        lines.push(call_on_all_contexts(setup, "destroy"));
    }
    let is_global = setup.memory == Segment::Global;
    lines.push(if is_global { "shmem_barrier_all();" } else { "shmem_free(window);" }.to_owned());
    lines.join("\n")
}

/// Prints a call such as `shmem_ctx_quiet` once for each of the script's contexts.
fn call_on_all_contexts(setup: ScriptSetup, routine: &str) -> String {
    match setup.context {
        ContextKind::None => format!("shmem_{routine}();"),
        ContextKind::Default => format!("shmem_ctx_{routine}(SHMEM_CTX_DEFAULT);"),
        _ => (0..setup.threads)
            .map(|thread| format!("shmem_ctx_{routine}(contexts[{thread}]);"))
            .join("\n"),
    }
}

fn print_call(call: &Call, script: &Script<Call>, setup: ScriptSetup) -> String {
    let function = call.function(setup.datatype, setup.context).unwrap_or_default();
    let evaluate = |condition: Condition| {
        let variable = address(script, condition.variable);
        let comparison = comparison_name(condition.comparison);
        format!("{function}({variable}, {comparison}, {})", element(script, condition.value))
    };
    match *call {
        Call::Access(access) => print_access(&function, access, script, setup),
        Call::Fence => call_on_all_contexts(setup, "fence"),
        Call::Quiet => call_on_all_contexts(setup, "quiet"),
        Call::Destroy => call_on_all_contexts(setup, "destroy"),
        Call::WaitUntil(condition) => format!("{};", evaluate(condition)),
        Call::TestUntil(condition) => format!("while (!{}) {{}}", evaluate(condition)),
        Call::Test(condition, answer) => {
            format!("{} = {};", element(script, answer), evaluate(condition))
        }
        Call::CopyWindow(array) => {
            let array = &script.arrays[array];
            format!("memcpy({}, remote, {} * sizeof(T));", array.name, array.length)
        }
    }
}

fn print_access(
    function: &str,
    access: RemoteAccess,
    script: &Script<Call>,
    setup: ScriptSetup,
) -> String {
    let RemoteAccess { routine, count, target, origin, result, compare } = access;
    let mut arguments = Vec::new();
    match setup.context {
        ContextKind::None => {}
        ContextKind::Default => arguments.push("SHMEM_CTX_DEFAULT".to_owned()),
        _ if setup.threads > 1 => arguments.push("contexts[thread]".to_owned()),
        _ => arguments.push("contexts[0]".to_owned()),
    }
    let mut assignment = String::new();
    if routine.has_count() {
        // The destination comes first, and then the source.
        let buffers = [result, Some(target), origin].into_iter().flatten().collect_vec();
        arguments.extend(buffers.iter().map(|&buffer| address(script, buffer)));
        if routine.is_strided() {
            arguments.extend(buffers.iter().map(|buffer| buffer.stride.to_string()));
        }
        arguments.push(count.to_string());
    } else {
        arguments.push(address(script, target));
        if let Some(compare) = compare {
            arguments.push(element(script, compare));
        }
        if let Some(origin) = origin
            && !routine.increments()
        {
            arguments.push(element(script, origin));
        }
        if let Some(result) = result {
            assignment = format!("{} = ", element(script, result));
        }
    }
    arguments.push(script.target.to_string());
    format!("{assignment}{function}({});", arguments.join(", "))
}

fn element(script: &Script<Call>, operand: Operand) -> String {
    array_element(script, operand.array, operand.start, operand.per_slot)
}

fn address(script: &Script<Call>, operand: Operand) -> String {
    format!("&{}", element(script, operand))
}
