//! OpenSHMEM's calls as C, for reproducers.

use super::scripts::setup;
use crate::interpreter::{Call, Condition, Operand, RemoteAccess as Transfer, Setup};
use bench_core::{Params, parse::word_of};
use checker::Script;
use checker::script::{Dialect, WINDOW, address};
use itertools::Itertools;
use shmem_runtime::Segment;
use shmem_runtime::typed::ContextKind as Ctx;

pub fn dialect(params: &Params, script: &Script<Call>) -> Dialect<Call> {
    let (setup, length) = (setup(params), script.arrays[WINDOW].length);
    let (Setup { context, memory, threads, .. }, target) = (setup, script.target);
    let peeks = script.calls().any(|call| matches!(call, Call::Peek(_)));
    let is_left = context.is_created() && !script.calls().any(|call| matches!(call, Call::Destroy));
    let options = match context {
        Ctx::Serialized => "SHMEM_CTX_SERIALIZED",
        Ctx::Private => "SHMEM_CTX_PRIVATE",
        _ => "0",
    };
    let those =
        |lines: &[(bool, String)]| lines.iter().filter(|it| it.0).map(|it| &it.1).join("\n");
    let (is_global, is_created) = (memory == Segment::Global, context.is_created());
    Dialect {
        header: "shmem.h",
        compiler: "oshcc",
        launcher: "oshrun",
        gpu: None,
        globals: those(&[
            (is_global, format!("static _Alignas(4096) T global[{length}];")),
            (is_created, format!("static shmem_ctx_t contexts[{threads}];")),
        ]),
        start: "int provided;\nshmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);\n\
                rank = shmem_my_pe(), size = shmem_n_pes();"
            .into(),
        open: those(&[
            (is_global, "window = global;".into()),
            (!is_global, format!("window = shmem_align(64, {length} * sizeof(T));")),
            (peeks, format!("T *remote = shmem_ptr(window, {target});")),
            (is_created, each_context(setup, &format!("shmem_ctx_create({options}, &@)"))),
        ]),
        close: those(&[
            (is_left, each_context(setup, "shmem_ctx_destroy(@)")),
            (!is_global, "shmem_free(window);".into()),
            (is_global, "shmem_barrier_all();".into()),
        ]),
        finish: "shmem_finalize();",
        barrier: "shmem_barrier_all();",
        sum: "shmem_barrier_all();\nfor (int pe = 1; rank == 0 && pe < size; pe++)\n    \
              for (long i = 0; i <= MOST; i++) met[i] += shmem_int_g(&met[i], pe);\nshmem_barrier_all();",
        statement: Box::new(move |call, script| statement(call, script, setup)),
    }
}

/// A call for each context, which stands where it has `@`.
fn each_context(Setup { context, threads, .. }: Setup, call: &str) -> String {
    let calls = (0..threads).map(|thread| match context {
        Ctx::None => call.replace("_ctx", "").replace('@', ""),
        Ctx::Default => call.replace('@', "SHMEM_CTX_DEFAULT"),
        _ => call.replace('@', &format!("contexts[{thread}]")),
    });
    calls.dedup().join(", ") + ";"
}

fn statement(call: &Call, script: &Script<Call>, setup: Setup) -> String {
    let function = call.function(setup.datatype, setup.context).unwrap_or_default();
    let at = |it: Operand| address(script, it.array, it.start, it.moves);
    let value = |it: Operand| at(it).replace('&', "");
    let compared = |Condition { variable, comparison, value: other }| {
        let comparison = word_of(&comparison).to_uppercase();
        format!("{function}({}, SHMEM_CMP_{comparison}, {})", at(variable), value(other))
    };
    let Transfer { routine, count, target, origin, result, compare } = match *call {
        Call::Transfer(transfer) => transfer,
        Call::Fence => return each_context(setup, "shmem_ctx_fence(@)"),
        Call::Quiet => return each_context(setup, "shmem_ctx_quiet(@)"),
        Call::Destroy => return each_context(setup, "shmem_ctx_destroy(@)"),
        Call::WaitUntil(condition) => return compared(condition) + ";",
        Call::TestUntil(condition) => return format!("while (!{}) {{}}", compared(condition)),
        Call::Test(condition, answer) => {
            return format!("{} = {};", value(answer), compared(condition));
        }
        Call::Peek(array) => {
            let array = &script.arrays[array];
            return format!("memcpy({}, remote, {} * sizeof(T));", array.name, array.length);
        }
    };
    let mut arguments = Vec::from_iter(match setup.context {
        Ctx::None => None,
        Ctx::Default => Some("SHMEM_CTX_DEFAULT".to_owned()),
        _ => Some(format!("contexts[{}]", if setup.threads > 1 { "thread" } else { "0" })),
    });
    if routine.has_count() {
        let ends = result.into_iter().chain([target]).chain(origin);
        arguments.extend(ends.clone().map(at));
        arguments.extend(ends.filter(|_| routine.is_strided()).map(|end| end.stride.to_string()));
        arguments.push(count.to_string());
    } else {
        arguments.push(at(target));
        arguments
            .extend(compare.into_iter().chain(origin.filter(|_| !routine.increments())).map(value));
    }
    let assignment = result.filter(|_| !routine.has_count()).map(|result| value(result) + " = ");
    format!(
        "{}{function}({}, {});",
        assignment.unwrap_or_default(),
        arguments.join(", "),
        script.target
    )
}
