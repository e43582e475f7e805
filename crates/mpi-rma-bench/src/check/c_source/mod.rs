//! This module supplies the MPI part of a reproducer, which is a test case printed as a standalone
//! C program. This file prints the code that starts MPI, and that creates and frees the window.

mod datatypes;
mod gpu;
mod statements;

use super::calls::{Call, ScriptSetup};
use super::run::script_setup;
use crate::runtime::THREAD_LEVEL;
use bench_core::Params;
use checker::reproducer::{Dialect, GpuDialect};
use checker::script::{Script, WINDOW};
use mpi_runtime::{ThreadLevel, TypeLayout, WindowKind};

/// The optional MPI objects that a script uses.
#[derive(Default)]
struct UsedObjects {
    derived_types: bool,
    groups: bool,
    requests: bool,
}

impl UsedObjects {
    fn of(script: &Script<Call>) -> Self {
        let mut used = Self::default();
        for call in script.calls() {
            match call {
                Call::Rma(call) => {
                    let mut operands = call.origin.iter().chain(&call.result).chain([&call.target]);
                    used.derived_types |=
                        operands.any(|operand| operand.layout != TypeLayout::Element);
                }
                Call::FreeTypes => used.derived_types = true,
                Call::Post(_) => used.groups = true,
                Call::WaitForRequests | Call::TestRequests => used.requests = true,
                _ => {}
            }
        }
        used
    }
}

/// The C macro and function that manage memory which the program supplies to its window.
struct WindowAllocator {
    allocate: &'static str,
    free: &'static str,
}

impl WindowAllocator {
    fn new(gpu: Option<&GpuDialect>) -> Self {
        if let Some(gpu) = gpu
            && let Some(allocate) = gpu.window_allocator
        {
            return Self { allocate, free: gpu.free };
        }
        Self { allocate: "ARRAY", free: "free" }
    }
}

pub fn dialect(params: &Params, script: &Script<Call>) -> Dialect<Call> {
    let setup = script_setup(params, script);
    let used = UsedObjects::of(script);
    let gpu = gpu::dialect(setup.window_memory, setup.local_memory);
    let allocator = WindowAllocator::new(gpu.as_ref());
    let mut create_window = create_window(&setup, script, &allocator);
    if used.groups {
        create_window += &format!("\n{}", create_groups(&setup));
    }
    Dialect {
        header: "mpi.h",
        globals: globals(&setup, &used),
        gpu,
        initialize: initialize(params),
        create_window,
        free_window: free_window(&setup, &used, &allocator),
        finalize: "MPI_Finalize();",
        barrier: "MPI_Barrier(MPI_COMM_WORLD);",
        sum_histogram: "MPI_Allreduce(MPI_IN_PLACE, times_seen, MAX_VALUE + 1, MPI_INT, MPI_SUM, \
                        MPI_COMM_WORLD);",
        print_call: Box::new(move |call, script| statements::print_call(call, script, &setup)),
    }
}

fn globals(setup: &ScriptSetup, used: &UsedObjects) -> String {
    let mut lines = vec!["static MPI_Win win;"];
    if setup.window_kind == WindowKind::Dynamic {
        lines.push("static MPI_Aint start; /* The address of the target's window. */");
    }
    if used.derived_types {
        lines.push("MPI_Datatype origin_type, target_type, result_type, types[64];");
        lines.push("static int type_count;");
    }
    if used.requests {
        lines.push("static _Thread_local MPI_Request requests[8];");
        lines.push("static _Thread_local int request_count;");
    }
    lines.join("\n")
}

fn initialize(params: &Params) -> String {
    let level = match params.get(&THREAD_LEVEL) {
        ThreadLevel::Single => "MPI_THREAD_SINGLE",
        ThreadLevel::Funneled => "MPI_THREAD_FUNNELED",
        ThreadLevel::Multiple => "MPI_THREAD_MULTIPLE",
    };
    format!(
        "int provided;
MPI_Init_thread(NULL, NULL, {level}, &provided);
MPI_Comm_rank(MPI_COMM_WORLD, &rank);
MPI_Comm_size(MPI_COMM_WORLD, &size);"
    )
}

fn create_window(
    setup: &ScriptSetup,
    script: &Script<Call>,
    allocator: &WindowAllocator,
) -> String {
    let is_lengthened = setup.window_shift > 0 && !setup.window_kind.uses_callers_memory();
    let bytes = if is_lengthened { "(length + 1) * sizeof(T)" } else { "length * sizeof(T)" };
    const INFO_AND_COMM: &str = "MPI_INFO_NULL, MPI_COMM_WORLD";
    let target = setup.target;
    let length = script.window_offset + script.arrays[WINDOW].length;
    let mut lines = vec![if script.only_target_has_window {
        format!("long length = rank == {target} ? {length} : 0;")
    } else {
        format!("long length = {length};")
    }];

    let allocate = allocator.allocate;
    lines.push(match setup.window_kind {
        WindowKind::Allocate | WindowKind::Shared => "T *base;".to_owned(),
        _ if setup.window_shift > 0 => format!("T *base = (T *){allocate}(length + 1) + 1;"),
        _ => format!("T *base = {allocate}(length);"),
    });

    let unit = if setup.displacement_unit == 1 {
        "1"
    } else if script.only_target_has_window {
        "length ? sizeof(T) : 1"
    } else {
        "sizeof(T)"
    };
    lines.push(match setup.window_kind {
        WindowKind::Allocate => {
            format!("MPI_Win_allocate({bytes}, {unit}, {INFO_AND_COMM}, &base, &win);")
        }
        WindowKind::Shared => {
            format!("MPI_Win_allocate_shared({bytes}, {unit}, {INFO_AND_COMM}, &base, &win);")
        }
        WindowKind::Create => {
            format!("MPI_Win_create(base, {bytes}, {unit}, {INFO_AND_COMM}, &win);")
        }
        WindowKind::Dynamic => format!(
            "MPI_Win_create_dynamic({INFO_AND_COMM}, &win);
if (length) MPI_Win_attach(win, base, {bytes});
MPI_Get_address(base, &start);
MPI_Bcast(&start, 1, MPI_AINT, {target}, MPI_COMM_WORLD);"
        ),
    });

    lines.push(match script.window_offset {
        0 => "window = base;".to_owned(),
        offset => format!("window = base + {offset};"),
    });
    lines.join("\n")
}

fn create_groups(setup: &ScriptSetup) -> String {
    let last_origin = setup.origin_count - 1;
    let target = setup.target;
    format!(
        "MPI_Group world, origins, target;
MPI_Comm_group(MPI_COMM_WORLD, &world);
MPI_Group_range_incl(world, 1, (int[][3]){{{{0, {last_origin}, 1}}}}, &origins);
MPI_Group_incl(world, 1, (int[]){{{target}}}, &target);"
    )
}

fn free_window(setup: &ScriptSetup, used: &UsedObjects, allocator: &WindowAllocator) -> String {
    let mut lines = Vec::new();
    if used.groups {
        for group in ["world", "origins", "target"] {
            lines.push(format!("MPI_Group_free(&{group});"));
        }
    }
    if setup.window_kind == WindowKind::Dynamic {
        lines.push("if (length) MPI_Win_detach(win, base);".to_owned());
    }
    lines.push("MPI_Win_free(&win);".to_owned());
    if used.derived_types {
        lines.push(datatypes::FREE_TYPES.to_owned());
    }
    if setup.window_kind.uses_callers_memory() {
        let allocation = if setup.window_shift > 0 { "base - 1" } else { "base" };
        lines.push(format!("{}({allocation});", allocator.free));
    }
    lines.join("\n")
}
