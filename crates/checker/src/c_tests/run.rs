//! This module calls a C test, and collects what it reports.

use super::description::Description;
use super::variant::Variant;
use bench_core::{Collective, Error, Observations, Params, Workers, exit_with_error};
use itertools::Itertools;
use results::findings::LIMIT;
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, OnceLock, PoisonError};

/// A test that is written in C and compiled into the program. Tests are equal if their names are.
#[derive(Debug)]
pub struct CTest {
    pub name: &'static str,
    pub(crate) source: &'static str,
    entry: unsafe extern "C" fn(&Host),
    description: OnceLock<Description>,
}

/// What a C test is given. This matches `struct host` in the crate `checker-build`.
#[repr(C)]
pub struct Host {
    parameters: *const c_char,
    report: unsafe extern "C" fn(state: *const c_void, event: c_int, text: *const c_char),
    state: *const c_void,
}

/// Something that a test reports. The variants are in the order of `enum event` in `check.h`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Event {
    Progress,
    WrongData(String),
    /// The library returned an error. The listener must not return, because the test cannot go on.
    Refusal(String),
    Limit(String),
    Skip(String),
}

type Listener<'a> = &'a (dyn Fn(Event) + Sync);

/// A test keeps its state in static variables, so only one may run at a time.
static RUNNING: Mutex<()> = Mutex::new(());

impl CTest {
    /// # Safety
    ///
    /// `entry` must be the entry point that `checker-build` compiled from `source`.
    pub const unsafe fn new(
        name: &'static str,
        source: &'static str,
        entry: unsafe extern "C" fn(&Host),
    ) -> Self {
        Self { name, source, entry, description: OnceLock::new() }
    }

    pub(crate) fn description(&self) -> &Description {
        self.description.get_or_init(|| Description::parse(self.name, self.source))
    }

    /// The test's part of a finding's title.
    pub fn title(&self) -> &'static str {
        self.description().title
    }

    pub fn variants(&self) -> impl Iterator<Item = Variant> {
        self.description().variants.iter().copied()
    }

    /// Returns a case's parameters in the form that `is` in `check.h` reads.
    pub(super) fn parameter_text(&self, params: &Params) -> String {
        let recorded = params.recorded().map(|param| format!("{}:{}", param.key, param.value));
        let mut words = recorded.collect_vec();
        if params.request.job.is_crowded {
            words.push("cpus:shared".to_owned());
        }
        self.join_parameters(words)
    }

    pub(super) fn join_parameters(&self, mut words: Vec<String>) -> String {
        if self.description().needs_own_launch {
            words.push("launch:own".to_owned());
        }
        format!(" {} ", words.join(" "))
    }

    pub(super) fn call(&self, parameters: &str, listener: Listener) {
        let parameters = CString::new(parameters).expect("parameters hold no NUL");
        let state = (&raw const listener).cast();
        let host = Host { parameters: parameters.as_ptr(), report: pass_on_event, state };
        let _only_test = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the test uses `host` only until it returns, and joins its threads before that.
        unsafe { (self.entry)(&host) }
    }

    /// Runs a case in the job that has started the library. All ranks must call this together.
    pub(crate) fn run(&self, params: &Params, workers: &Workers) -> Collective<Observations> {
        let report_progress = workers.rank.progress_reporter();
        let findings = Mutex::new(Reported::default());
        self.call(&self.parameter_text(params), &|event| {
            report_progress();
            match event {
                Event::Progress => {}
                Event::Refusal(text) => exit_with_error(Error::system(text)),
                event => findings.lock().unwrap_or_else(PoisonError::into_inner).add(event),
            }
        });
        let reported = findings.into_inner().unwrap_or_else(PoisonError::into_inner);

        let team = workers.rank.team;
        let mut observations = Observations::default();
        // Wrong data never becomes a skip.
        if !team.any(reported.wrong_data.is_some()) {
            team.agree(reported.skip.map_or(Ok(()), |reason| Err(Error::unsupported(reason))))?;
        }
        if let Some((_, limit)) = team.first(reported.limit) {
            observations.details.insert(LIMIT.into(), limit.into());
        }
        observations.checked.fault = reported.wrong_data;
        Ok(observations)
    }
}

impl PartialEq for CTest {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for CTest {}

impl Hash for CTest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The first text that a test reported for each kind of event.
#[derive(Default)]
pub(super) struct Reported {
    pub wrong_data: Option<String>,
    pub refusal: Option<String>,
    pub limit: Option<String>,
    pub skip: Option<String>,
}

impl Reported {
    pub fn add(&mut self, event: Event) {
        match event {
            Event::Progress => return,
            Event::WrongData(text) => self.wrong_data.get_or_insert(text),
            Event::Refusal(text) => self.refusal.get_or_insert(text),
            Event::Limit(text) => self.limit.get_or_insert(text),
            Event::Skip(text) => self.skip.get_or_insert(text),
        };
    }
}

/// # Safety
///
/// `state` must point to a `Listener`, and `text` to a C string.
unsafe extern "C" fn pass_on_event(state: *const c_void, event: c_int, text: *const c_char) {
    // SAFETY: the caller guarantees this.
    let listener = unsafe { *state.cast::<Listener>() };
    // SAFETY: the caller guarantees this.
    let text = unsafe { CStr::from_ptr(text) };
    // A library's error message may have several lines.
    let text = text.to_string_lossy().split_whitespace().join(" ");
    listener(match event {
        0 => Event::Progress,
        1 => Event::WrongData(text),
        2 => Event::Refusal(text),
        3 => Event::Limit(text),
        _ => Event::Skip(text),
    });
}
