//! MPI's calls as C, for reproducers.

use super::machine::setup;
use crate::check::interpreter::{BACKLOG_TAG, Call, Operand, Setup, Transfer};
use crate::runtime::THREAD_LEVEL;
use bench_core::Params;
use checker::Script;
use checker::script::{Dialect, WINDOW, address};
use itertools::Itertools;
use mpi_runtime::TypeLayout as Layout;
use mpi_runtime::{Block, Lock, ThreadLevel, WindowKind};

pub fn dialect(params: &Params, script: &Script<Call>) -> Dialect<Call> {
    let setup = setup(params, script, script.target);
    let level =
        if params.get(&THREAD_LEVEL) == ThreadLevel::Single { "SINGLE" } else { "MULTIPLE" };
    let has = |is_wanted: fn(&Call) -> bool| script.calls().any(is_wanted);
    let has_types =
        has(|call| matches!(call, Call::FreeTypes)) || transfers(script).any(has_derived_type);
    let has_groups = has(|call| matches!(call, Call::Post(_)));
    let (is_dynamic, is_own) =
        (setup.kind == WindowKind::Dynamic, setup.kind == WindowKind::Create);
    let those = |lines: &[(bool, &str)]| lines.iter().filter(|it| it.0).map(|it| it.1).join("\n");
    let globals = those(&[
        (true, "static MPI_Win win;"),
        (is_dynamic, "static MPI_Aint start; /* The address of the target's window. */"),
        (
            has_types,
            "MPI_Datatype origin_type, target_type, result_type, types[64];\nstatic int made;",
        ),
        (
            has(|call| matches!(call, Call::WaitForRequests | Call::TestRequests)),
            "static _Thread_local MPI_Request requests[8];\nstatic _Thread_local int issued;",
        ),
    ]);
    let gpu = super::in_c_gpu::dialect(setup.memory);
    let on_gpu = gpu.as_ref().and_then(|gpu| Some((gpu.allocators[0]?, gpu.free)));
    let (allocate, free) = on_gpu.unwrap_or(("ARRAY", "free"));
    let close = those(&[
        (has_types, FREE_TYPES),
        (has_groups, "MPI_Group_free(&world), MPI_Group_free(&origins), MPI_Group_free(&target);"),
        (is_dynamic, "if (length) MPI_Win_detach(win, base);"),
        (true, "MPI_Win_free(&win);"),
        (
            is_dynamic || is_own,
            &format!("{free}(base{});", if setup.shift > 0 { " - 1" } else { "" }),
        ),
    ]);
    Dialect {
        header: "mpi.h",
        compiler: "mpicc",
        launcher: "mpiexec",
        globals,
        start: format!(
            "int provided;\nMPI_Init_thread(NULL, NULL, MPI_THREAD_{level}, &provided);\n\
             MPI_Comm_rank(MPI_COMM_WORLD, &rank);\nMPI_Comm_size(MPI_COMM_WORLD, &size);"
        ),
        gpu,
        open: open(&setup, script, allocate)
            + &if has_groups { groups(&setup) } else { String::new() },
        close,
        finish: "MPI_Finalize();",
        barrier: "MPI_Barrier(MPI_COMM_WORLD);",
        sum: "MPI_Allreduce(MPI_IN_PLACE, met, MOST + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);",
        statement: Box::new(move |call, script| statement(call, script, &setup)),
    }
}

const FREE_TYPES: &str = "while (made) MPI_Type_free(&types[--made]);";

fn transfers(script: &Script<Call>) -> impl Iterator<Item = &Transfer> {
    script.calls().filter_map(|call| if let Call::Transfer(it) = call { Some(&**it) } else { None })
}

fn has_derived_type(Transfer { origin, result, target, .. }: &Transfer) -> bool {
    origin.iter().chain(result).chain([target]).any(|it| it.layout != Layout::Element)
}

fn open(
    &Setup { kind, unit, shift, target, .. }: &Setup,
    script: &Script<Call>,
    allocate: &str,
) -> String {
    let length = script.lead + script.arrays[WINDOW].length;
    let length = if script.has_lone_window {
        format!("rank == {target} ? {length} : 0")
    } else {
        length.to_string()
    };
    let own_unit = if script.has_lone_window { "length ? sizeof(T) : 1" } else { "sizeof(T)" };
    let (unit, rest) = (if unit == 1 { "1" } else { own_unit }, "MPI_INFO_NULL, MPI_COMM_WORLD");
    let own = if shift > 0 {
        format!("(T *){allocate}(length + 1) + 1")
    } else {
        format!("{allocate}(length)")
    };
    let made = match kind {
        WindowKind::Allocate => {
            format!("T *base;\nMPI_Win_allocate(length * sizeof(T), {unit}, {rest}, &base, &win);")
        }
        WindowKind::Shared => format!(
            "T *base;\nMPI_Win_allocate_shared(length * sizeof(T), {unit}, {rest}, &base, &win);"
        ),
        WindowKind::Create => format!(
            "T *base = {own};\nMPI_Win_create(base, length * sizeof(T), {unit}, {rest}, &win);"
        ),
        WindowKind::Dynamic => format!(
            "T *base = {own};\nMPI_Win_create_dynamic({rest}, &win);\n\
             if (length) MPI_Win_attach(win, base, length * sizeof(T));\nMPI_Get_address(base, &start);\n\
             MPI_Bcast(&start, 1, MPI_AINT, {target}, MPI_COMM_WORLD);"
        ),
    };
    let lead = if script.lead > 0 { format!(" + {}", script.lead) } else { String::new() };
    format!("long length = {length};\n{made}\nwindow = base{lead};")
}

fn groups(Setup { origins, target, .. }: &Setup) -> String {
    format!(
        "\nMPI_Group world, origins, target;\nMPI_Comm_group(MPI_COMM_WORLD, &world);\n\
         MPI_Group_range_incl(world, 1, (int[][3]){{{{0, {}, 1}}}}, &origins);\n\
         MPI_Group_incl(world, 1, (int[]){{{target}}}, &target);",
        origins.len() - 1
    )
}

fn statement(call: &Call, script: &Script<Call>, setup: &Setup) -> String {
    let mode =
        |asserts: bool, mode: &str| if asserts { format!("MPI_MODE_{mode}") } else { "0".into() };
    let (rank, unchecked) = (setup.target, |asserts: &bool| mode(*asserts, "NOCHECK"));
    match call {
        Call::Transfer(it) => transfer(it, script, setup),
        Call::OpeningFence(asserts) => format!("MPI_Win_fence({}, win);", mode(*asserts, "NOPRECEDE")),
        Call::ClosingFence(asserts) => format!("MPI_Win_fence({}, win);", mode(*asserts, "NOSUCCEED")),
        Call::Post(asserts) => format!("MPI_Win_post(origins, {}, win);", unchecked(asserts)),
        Call::Start(asserts) => format!("MPI_Win_start(target, {}, win);", unchecked(asserts)),
        Call::Complete => "MPI_Win_complete(win);".into(),
        Call::Wait => "MPI_Win_wait(win);".into(),
        Call::Test => "for (int done = 0; !done;) MPI_Win_test(win, &done);".into(),
        Call::Lock(lock, asserts) => {
            let lock = if *lock == Lock::Shared { "SHARED" } else { "EXCLUSIVE" };
            format!("MPI_Win_lock(MPI_LOCK_{lock}, {rank}, {}, win);", unchecked(asserts))
        }
        Call::Unlock => format!("MPI_Win_unlock({rank}, win);"),
        Call::LockAll(asserts) => format!("MPI_Win_lock_all({}, win);", unchecked(asserts)),
        Call::UnlockAll => "MPI_Win_unlock_all(win);".into(),
        Call::Flush => format!("MPI_Win_flush({rank}, win);"),
        Call::FlushAll => "MPI_Win_flush_all(win);".into(),
        Call::FlushLocal => format!("MPI_Win_flush_local({rank}, win);"),
        Call::FlushLocalAll => "MPI_Win_flush_local_all(win);".into(),
        Call::Sync => "MPI_Win_sync(win);".into(),
        Call::WaitForRequests => {
            "for (int i = 0; i < issued; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);\nissued = 0;".into()
        }
        Call::TestRequests => {
            "for (int done = 0; !done;) MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);\nissued = 0;".into()
        }
        Call::FreeTypes => FREE_TYPES.into(),
        Call::Send(count) => format!(
            "for (int i = 0; i < {count}; i++) {{\n    MPI_Request sent;\n    \
             MPI_Isend(NULL, 0, MPI_UINT8_T, {rank}, {BACKLOG_TAG}, MPI_COMM_WORLD, &sent);\n    \
             MPI_Request_free(&sent);\n}}"
        ),
        Call::Receive(count) => format!(
            "for (int i = 0; i < {count}; i++) \
             MPI_Recv(NULL, 0, MPI_UINT8_T, 0, {BACKLOG_TAG}, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"
        ),
        Call::Probe => "MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);".into(),
    }
}

fn transfer(transfer: &Transfer, script: &Script<Call>, setup: &Setup) -> String {
    let (Transfer { op, reduction, origin, result, compare, target }, element) =
        (transfer, &setup.element.0);
    let mut lines = Vec::new();
    let mut described =
        |role: &str, Operand { count, layout, .. }: &Operand| match constructor(layout, element) {
            None => format!("{count}, {element}"),
            Some(constructor) => {
                lines.push(format!(
                    "{constructor}\nMPI_Type_commit(&types[made]), {role}_type = types[made++];"
                ));
                format!("{count}, {role}_type")
            }
        };
    let at = |it: &Option<Operand>| {
        it.as_ref().map_or("NULL".into(), |it| address(script, it.array, it.start, it.moves))
    };
    let displacement = match setup.unit {
        _ if setup.kind == WindowKind::Dynamic => format!("start + {} * sizeof(T)", target.start),
        1 => format!("{} * sizeof(T)", target.start),
        _ => target.start.to_string(),
    };
    let (there, mut arguments) = (format!("{}, {displacement}", setup.target), Vec::new());
    let there = if op.moves_one_element() {
        format!("{element}, {there}")
    } else {
        format!("{there}, {}", described("target", target))
    };
    let [sends, fetches, compares] = op.buffers();
    let roles = [
        ("origin", origin, sends),
        ("", compare, compares),
        (if sends { "result" } else { "origin" }, result, fetches),
    ];
    for (role, operand, _) in roles.into_iter().filter(|it| it.2) {
        arguments.push(at(operand));
        let elements = operand.as_ref().map_or(format!("0, {element}"), |it| described(role, it));
        arguments.extend((!op.moves_one_element()).then_some(elements));
    }
    arguments.push(there);
    arguments.extend(op.reduces().then(|| reduction.clone()));
    let end = if op.has_request() { "win, &requests[issued++]" } else { "win" };
    lines.push(format!("{}({}, {end});", op.function(), arguments.join(", ")));
    lines.join("\n")
}

/// Statements that make a derived type in `types[made]`.
fn constructor(layout: &Layout, element: &str) -> Option<String> {
    let pair = |[rows, columns]: [usize; 2]| format!("(int[]){{{rows}, {columns}}}");
    let lists = |blocks: &[Block], declared: &str, assigned: &str, call: String| {
        let (count, Block { start, length }) = (blocks.len(), blocks[0]);
        let stride = blocks.get(1).map_or(0, |second| second.start - start);
        format!(
            "{{\n    int lengths[{count}];\n    {}\n    for (int i = 0; i < {count}; i++) lengths[i] = {length}, {};\n    {call}\n}}",
            declared.replace('N', &count.to_string()),
            assigned.replace('@', &format!("{start} + i * {stride}")),
        )
    };
    Some(match layout {
        Layout::Element => return None,
        Layout::Contiguous { count } => {
            format!("MPI_Type_contiguous({count}, {element}, &types[made]);")
        }
        Layout::Vector { count, block, stride } => {
            format!("MPI_Type_vector({count}, {block}, {stride}, {element}, &types[made]);")
        }
        Layout::Indexed(blocks) => {
            let call = format!(
                "MPI_Type_indexed({}, lengths, starts, {element}, &types[made]);",
                blocks.len()
            );
            lists(blocks, "int starts[N];", "starts[i] = @", call)
        }
        Layout::Struct(blocks) => {
            let call = format!(
                "MPI_Type_create_struct({}, lengths, starts, fields, &types[made]);",
                blocks.len()
            );
            let assigned = format!("starts[i] = (@) * sizeof(T), fields[i] = {element}");
            lists(blocks, "MPI_Aint starts[N];\n    MPI_Datatype fields[N];", &assigned, call)
        }
        Layout::Subarray { sizes, subsizes, starts } => format!(
            "MPI_Type_create_subarray(2, {}, MPI_ORDER_C, {element}, &types[made]);",
            [sizes, subsizes, starts].map(|it| pair(*it)).join(", ")
        ),
        Layout::Resized { block, extent } => format!(
            "MPI_Type_contiguous({block}, {element}, &types[made++]);\n\
             MPI_Type_create_resized(types[made - 1], 0, {extent} * sizeof(T), &types[made]);"
        ),
    })
}
