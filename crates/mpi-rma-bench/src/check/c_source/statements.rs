//! This module prints a script's MPI calls as C statements.
//!
//! A *script* is the test program of one case, stored as data. Printed as C, it is a standalone
//! program that reproduces a bug.

use super::datatypes::{FREE_TYPES, create_type};
use crate::check::calls::{BACKLOG_TAG, Call, Operand, RmaCall, ScriptSetup};
use checker::Script;
use checker::reproducer::array_element;
use mpi_runtime::{Assertion, Completion, LocalBuffer, Lock, WindowKind};

pub fn print_call(call: &Call, script: &Script<Call>, setup: &ScriptSetup) -> String {
    let target = setup.target;
    match *call {
        Call::Rma(ref call) => RmaPrinter { script, setup, statements: Vec::new() }.print(call),
        Call::Fence(assertion) => format!("MPI_Win_fence({}, win);", mode(assertion)),
        Call::Post(assertion) => format!("MPI_Win_post(origins, {}, win);", mode(assertion)),
        Call::Start(assertion) => format!("MPI_Win_start(target, {}, win);", mode(assertion)),
        Call::Lock(lock, assertion) => {
            let lock = if lock == Lock::Shared { "MPI_LOCK_SHARED" } else { "MPI_LOCK_EXCLUSIVE" };
            format!("MPI_Win_lock({lock}, {target}, {}, win);", mode(assertion))
        }
        Call::LockAll(assertion) => format!("MPI_Win_lock_all({}, win);", mode(assertion)),
        Call::Complete(completion) => print_completion(completion, target),
        Call::WinWait => "MPI_Win_wait(win);".into(),
        Call::WinTest => "for (int done = 0; !done;) MPI_Win_test(win, &done);".into(),
        Call::WinSync => "MPI_Win_sync(win);".into(),
        Call::WaitForRequests => {
            "for (int i = 0; i < request_count; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
request_count = 0;"
                .into()
        }
        Call::TestRequests => "for (int i = 0; i < request_count; i++)
    for (int done = 0; !done;) MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
request_count = 0;"
            .into(),
        Call::FreeTypes => FREE_TYPES.into(),
        Call::Probe => "MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);".into(),
        Call::SendBacklog(count) => format!(
            "for (int i = 0; i < {count}; i++) {{
    MPI_Request sent;
    MPI_Isend(NULL, 0, MPI_UINT8_T, {target}, {BACKLOG_TAG}, MPI_COMM_WORLD, &sent);
    MPI_Request_free(&sent);
}}"
        ),
        Call::ReceiveBacklog(count) => format!(
            "for (int i = 0; i < {count}; i++) \
             MPI_Recv(NULL, 0, MPI_UINT8_T, 0, {BACKLOG_TAG}, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"
        ),
    }
}

fn mode(assertion: Assertion) -> &'static str {
    match assertion {
        Assertion::None => "0",
        Assertion::NoCheck => "MPI_MODE_NOCHECK",
        Assertion::NoPrecede => "MPI_MODE_NOPRECEDE",
        Assertion::NoSucceed => "MPI_MODE_NOSUCCEED",
        Assertion::NoPut => "MPI_MODE_NOPUT",
        Assertion::NoPrecedeNoPut => "MPI_MODE_NOPRECEDE | MPI_MODE_NOPUT",
        Assertion::NoSucceedNoPut => "MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT",
    }
}

fn print_completion(completion: Completion, target: usize) -> String {
    use Completion::*;
    let function = completion.function();
    match completion {
        Fence => format!("{function}({}, win);", mode(Assertion::None)),
        LastFence => format!("{function}({}, win);", mode(Assertion::NoSucceed)),
        Unlock | Flush | FlushLocal => format!("{function}({target}, win);"),
        Complete | UnlockAll | FlushAll | FlushLocalAll => format!("{function}(win);"),
    }
}

/// Prints one operation, after the statements that create its derived types.
struct RmaPrinter<'a> {
    script: &'a Script<Call>,
    setup: &'a ScriptSetup,
    statements: Vec<String>,
}

impl RmaPrinter<'_> {
    fn print(mut self, call: &RmaCall) -> String {
        let op = call.op;
        let target_arguments = self.target_arguments(call);
        let mut arguments = Vec::new();
        if op.uses(LocalBuffer::Origin) {
            arguments.push(self.buffer_arguments(call, call.origin.as_ref(), "origin_type"));
        }
        if op.uses(LocalBuffer::Compare) {
            arguments.push(self.address(call.compare.as_ref()));
        }
        if op.uses(LocalBuffer::Result) {
            // MPI calls the buffer that a get writes the origin buffer.
            let variable = if op.uses(LocalBuffer::Origin) { "result_type" } else { "origin_type" };
            arguments.push(self.buffer_arguments(call, call.result.as_ref(), variable));
        }
        arguments.push(target_arguments);
        if op.reduces() {
            arguments.push(call.reduction.clone());
        }
        arguments.push("win".to_owned());
        if op.has_request() {
            arguments.push("&requests[request_count++]".to_owned());
        }
        self.statements.push(format!("{}({});", op.function(), arguments.join(", ")));
        self.statements.join("\n")
    }

    fn target_arguments(&mut self, call: &RmaCall) -> String {
        let setup = self.setup;
        let position = call.target.start;
        let displacement = if setup.window_kind == WindowKind::Dynamic {
            format!("start + {position} * sizeof(T)")
        } else if setup.displacement_unit == 1 {
            format!("{position} * sizeof(T)")
        } else {
            position.to_string()
        };
        if call.op.moves_one_element() {
            return format!("{}, {}, {displacement}", setup.datatype, setup.target);
        }
        let count_and_type = self.count_and_type(&call.target, "target_type");
        format!("{}, {displacement}, {count_and_type}", setup.target)
    }

    /// With `MPI_NO_OP`, the origin buffer is absent.
    fn buffer_arguments(
        &mut self,
        call: &RmaCall,
        operand: Option<&Operand>,
        variable: &str,
    ) -> String {
        let address = self.address(operand);
        if call.op.moves_one_element() {
            return address;
        }
        match operand {
            Some(operand) => format!("{address}, {}", self.count_and_type(operand, variable)),
            None => format!("{address}, 0, {}", self.setup.datatype),
        }
    }

    fn address(&self, operand: Option<&Operand>) -> String {
        let Some(operand) = operand else {
            return "NULL".to_owned();
        };
        format!("&{}", array_element(self.script, operand.array, operand.start, operand.per_slot))
    }

    /// If the operand needs a derived type, it is created first and assigned to `variable`.
    fn count_and_type(&mut self, operand: &Operand, variable: &str) -> String {
        let element = &self.setup.datatype;
        let Some(creation) = create_type(&operand.layout, element, variable) else {
            return format!("{}, {element}", operand.count);
        };
        self.statements.push(creation);
        format!("{}, {variable}", operand.count)
    }
}
