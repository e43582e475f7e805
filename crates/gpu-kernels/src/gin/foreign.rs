//! The loops over a transport written in Rust, which is how tests hold them to a NIC's rules.

use super::plan::{Plan, Report, Stall};
use std::{
    any::Any,
    ffi::c_void,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

/// What a loop asks of its transport or its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Call {
    /// Start the plan's operation on `value` bytes.
    Post,
    /// Wait for local completion.
    Flush,
    /// Wait until the signal is `value` or more.
    WaitSignal,
    /// Wait until the counter is `value` or more.
    WaitCounter,
    /// Store the word `value` at `local`.
    SetMarker,
    /// Wait until the word at `local` is `value`.
    WaitMarker,
    /// Zero the signal and the counter.
    Reset,
    /// A barrier among the block's lanes.
    Sync,
}

/// A call and its arguments, laid out as in `device/gin/foreign.cpp`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Request {
    /// The call.
    pub call: Call,
    /// See [`flags`](super::flags).
    pub flags: u32,
    /// An offset in this rank's buffer.
    pub local: u64,
    /// An offset in the peer's buffer.
    pub remote: u64,
    /// A size, or a value to store or wait for.
    pub value: u64,
}

/// Answers a request with the value that it saw: `Err` if a wait gave up.
pub type Transport<'a> = dyn FnMut(&Request) -> Result<u64, u64> + 'a;

struct State<'a, 'b> {
    transport: &'a mut Transport<'b>,
    panic: Option<Box<dyn Any + Send>>,
}

unsafe extern "C" {
    fn farside_gin_foreign(
        plan: &Plan,
        block: u32,
        handle: extern "C" fn(*mut c_void, &Request, &mut u64) -> bool,
        state: *mut c_void,
        report: &mut Report,
    );
}

/// A panic cannot cross the C++ loop, so it is held until the loop has returned.
extern "C" fn handle(state: *mut c_void, request: &Request, seen: &mut u64) -> bool {
    // SAFETY: `run` passed its own `State`, and does not touch it until the loop returns.
    let state = unsafe { &mut *state.cast::<State>() };
    if state.panic.is_some() {
        return false;
    }
    let answer = catch_unwind(AssertUnwindSafe(|| (state.transport)(request)));
    let answer = answer.map_err(|panic| state.panic = Some(panic)).unwrap_or(Err(0));
    *seen = answer.unwrap_or_else(|seen| seen);
    answer.is_ok()
}

/// Runs one block of `plan`, its lanes from last to first.
pub fn run(plan: &Plan, block: u32, transport: &mut Transport) -> Option<Stall> {
    plan.assert_fits(u64::MAX, u32::MAX);
    let (mut state, mut report) = (State { transport, panic: None }, Report::default());
    // SAFETY: the plan names a kernel, and the loop touches memory only through `handle`.
    unsafe { farside_gin_foreign(plan, block, handle, (&raw mut state).cast(), &mut report) };
    state.panic.map_or(report.stall(), |panic| resume_unwind(panic))
}
