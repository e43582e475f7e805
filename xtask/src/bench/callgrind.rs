//! Counts the instructions for each message, from the callgrind profile of the sending rank.
//!
//! A rank that waits for its peer spins for as long as the peer takes, so the count for a whole
//! program means nothing. This module counts only the timed loop, without its waits. The loop is
//! every function that often makes the sending or the waiting call, and every frequent caller of
//! those. Whatever the loop calls often is counted too, including the library's sending call.

use std::collections::{HashMap, HashSet};

/// Writes the file `profile` without callgrind's compression, so that it is simple to parse.
pub const COMMAND: &str = "valgrind --callgrind-out-file=profile -q --tool=callgrind \
                           --compress-strings=no --compress-pos=no";

/// A call is frequent if it is made at least once for this many messages, which is two windows.
const MESSAGES_PER_FREQUENT_CALL: u64 = 128;

/// All calls from one function to another.
#[derive(Default)]
struct Calls<'a> {
    caller: &'a str,
    callee: &'a str,
    count: u64,
    /// The instructions executed until those calls returned.
    instructions: u64,
}

struct Profile<'a> {
    /// The instructions of each function, without those of the functions that it calls.
    own_instructions: HashMap<&'a str, u64>,
    calls: Vec<Calls<'a>>,
}

impl<'a> Profile<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut own_instructions = HashMap::<&str, u64>::new();
        let mut calls = HashMap::<(&str, &str), Calls>::new();
        let mut caller = "";
        let mut callee = "";
        // The cost line after a `calls=` line belongs to those calls.
        let mut call_count = None;
        for line in text.lines() {
            if let Some(name) = line.strip_prefix("fn=") {
                caller = name;
            } else if let Some(name) = line.strip_prefix("cfn=") {
                callee = name;
            } else if let Some(rest) = line.strip_prefix("calls=") {
                call_count = Some(rest.split(' ').next()?.parse::<u64>().ok()?);
            } else if line.starts_with(|first: char| first.is_ascii_digit()) {
                let instructions: u64 = line.split(' ').nth(1)?.parse().ok()?;
                let Some(count) = call_count.take() else {
                    *own_instructions.entry(caller).or_default() += instructions;
                    continue;
                };
                let none_yet = Calls { caller, callee, ..Calls::default() };
                let total = calls.entry((caller, callee)).or_insert(none_yet);
                total.count += count;
                total.instructions += instructions;
            }
        }
        Some(Self { own_instructions, calls: calls.into_values().collect() })
    }
}

/// The instructions for each call of the function `send`, without those inside the function `wait`.
/// Both match the end of a name, because libraries add prefixes, as in `PMPI_Put`.
pub fn per_message(profile: &str, send: &str, wait: &str) -> Option<f64> {
    let Profile { own_instructions, mut calls } = Profile::parse(profile)?;
    let is_library_call = |name: &str| name.ends_with(send) || name.ends_with(wait);
    calls.retain(|calls| !is_library_call(calls.caller));
    let is_send = |calls: &&Calls| calls.callee.ends_with(send);
    let most_sends = calls.iter().filter(is_send).map(|calls| calls.count).max()?;
    calls.retain(|calls| calls.count * MESSAGES_PER_FREQUENT_CALL >= most_sends);
    let messages: u64 = calls.iter().filter(is_send).map(|calls| calls.count).sum();

    let mut in_loop = HashSet::new();
    loop {
        let known_functions = in_loop.len();
        for Calls { caller, callee, .. } in &calls {
            if is_library_call(callee) || in_loop.contains(callee) {
                in_loop.insert(*caller);
            }
        }
        if in_loop.len() == known_functions {
            break;
        }
    }

    let mut total: u64 = in_loop.iter().filter_map(|function| own_instructions.get(function)).sum();
    for Calls { caller, callee, instructions, .. } in &calls {
        if in_loop.contains(caller) && !in_loop.contains(callee) && !callee.ends_with(wait) {
            total += instructions;
        }
    }
    Some(total as f64 / messages as f64)
}

/// The instructions of all calls of the functions whose names contain `name`, with what they call.
pub fn inside(profile: &str, name: &str) -> Option<u64> {
    let calls = Profile::parse(profile)?.calls;
    let from_outside =
        calls.iter().filter(|calls| calls.callee.contains(name) && !calls.caller.contains(name));
    Some(from_outside.map(|calls| calls.instructions).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_and_helpers_count_and_waits_and_set_up_do_not() {
        let profile = "events: Ir\nsummary: 9\n\
            fn=main\n0 777\ncfn=MPI_Init\ncalls=1 0\n0 55555\ncfn=batch\ncalls=2 0\n0 99999999\n\
            fn=batch\n0 6400\ncfn=put\ncalls=6400 0\n0 1\ncfn=fence\ncalls=200 0\n0 1\n\
            cfn=check\ncalls=6400 0\n0 12800\ncfn=malloc\ncalls=2 0\n0 4444\n0 6400\n\
            fn=put\n3 19200\ncfn=PMPI_Put\ncalls=6400 0\n4 640000\n\
            fn=fence\n0 3200\ncfn=PMPI_Win_fence\ncalls=200 0\n0 88888888\n\
            fn=PMPI_Put\n0 640000\n";
        let expected = 2.0 + 2.0 + 3.0 + 100.0 + 0.5;
        assert_eq!(per_message(profile, "MPI_Put", "MPI_Win_fence"), Some(expected));
        assert_eq!(per_message(profile, "MPI_Get", "MPI_Win_fence"), None);
        assert_eq!(inside(profile, "batch"), Some(99999999));
    }
}
