//! This module prints the steps of a script as C statements.
//!
//! A *script* is a test program stored as data, and a *step* is one action of one rank or of all.
//! The *model* holds the contents that each array should have. In C, the model of an array `x` is
//! the array `expected_x`. In a loop, each iteration of each thread has its own *slot*, which is an
//! index into the local arrays.

use super::helpers::{self, rank_condition};
use super::{Dialect, block};
use crate::script::{ACKNOWLEDGEMENT_TIMEOUT, Action, Contents, Effect, Location, Script, WINDOW};

pub(super) struct StatementPrinter<'a, C> {
    script: &'a Script<C>,
    dialect: &'a Dialect<C>,
    /// The definitions of the C functions that the printed statements call.
    pub functions: Vec<String>,
}

impl<'a, C> StatementPrinter<'a, C> {
    pub fn new(script: &'a Script<C>, dialect: &'a Dialect<C>) -> Self {
        Self { script, dialect, functions: Vec::new() }
    }

    /// Prints the statements that fill the local arrays, and the model of every array.
    pub fn initialize_arrays(&mut self) -> String {
        let mut lines = Vec::new();
        for (index, array) in self.script.arrays.iter().enumerate() {
            if index != WINDOW {
                lines.push(self.action(&Action::Fill { array: index, contents: array.contents }));
            }
            lines.push(self.fill(
                &format!("expected_{}", array.name),
                array.length,
                array.contents,
            ));
        }
        lines.join("\n")
    }

    /// Prints all steps. Consecutive steps of one rank share one `if`.
    pub fn steps(&mut self) -> String {
        let mut sections = Vec::new();
        for steps in self.script.steps.chunk_by(|left, right| left.ranks == right.ranks) {
            let text = self.actions(steps.iter().map(|step| &step.action));
            sections.push(match rank_condition(steps[0].ranks) {
                None => text,
                Some(condition) if text.contains('\n') => {
                    format!("if ({condition}) {}", block(&text))
                }
                Some(condition) => format!("if ({condition}) {text}"),
            });
        }
        sections.join("\n")
    }

    fn actions<'b>(&mut self, actions: impl Iterator<Item = &'b Action<C>>) -> String
    where
        C: 'b,
    {
        let mut statements = Vec::new();
        for action in actions {
            statements.push(self.action(action));
        }
        statements.join("\n")
    }

    fn action(&mut self, action: &Action<C>) -> String {
        let statement = self.action_on_host_memory(action);
        match &self.dialect.gpu {
            Some(gpu) => gpu.stage_through_host(self.script, action, statement),
            None => statement,
        }
    }

    fn action_on_host_memory(&mut self, action: &Action<C>) -> String {
        let script = self.script;
        let print_call = &self.dialect.print_call;
        match action {
            Action::Call(call) => print_call(call, script),
            Action::Barrier => self.dialect.barrier.to_owned(),
            Action::Fill { array, contents } => {
                let array = &script.arrays[*array];
                self.fill(&array.name, array.length, *contents)
            }
            Action::UpdateModel(effect) => self.update_model(effect),
            Action::SetModel { location, count, value } => {
                let element = self.model_element(*location);
                format!("for (long i = 0; i < {count}; i++) {element} = {value};")
            }
            Action::Verify { array, when } => {
                let name = &script.arrays[*array].name;
                let length = script.arrays[*array].length;
                format!("verify(\"{when}, {name}\", {name}, expected_{name}, {length});")
            }
            Action::Repeat { threads, rounds, body } => self.repeat(*threads, *rounds, body),
            Action::Increment { destination, source } => {
                let destination = &script.arrays[*destination].name;
                let source = &script.arrays[*source].name;
                format!("{destination}[slot] = {source}[slot] + 1;")
            }
            Action::CheckAtomicity(check) => {
                let sum_histogram = self.dialect.sum_histogram;
                self.functions.push(helpers::atomicity_function(script, check, sum_histogram));
                "check_atomicity();".to_owned()
            }
            Action::Sleep(duration) => format!("usleep({});", duration.as_micros()),
            // In C, the side channel is a folder that the origin creates and the target removes.
            Action::NotifyTarget => {
                let milliseconds = ACKNOWLEDGEMENT_TIMEOUT.as_millis();
                format!(
                    r#"mkdir("updated", 0700); /* Notifies the target without calling the library. */
for (int i = 0; i < {milliseconds} && !access("updated", F_OK); i++) usleep(1000);"#
                )
            }
            Action::PollUntilNotified(call) => {
                format!(r#"while (access("updated", F_OK)) {}"#, print_call(call, script))
            }
            Action::Acknowledge => r#"rmdir("updated");"#.to_owned(),
        }
    }

    fn fill(&self, name: &str, length: usize, contents: Contents) -> String {
        match contents {
            Contents::Random(seed) => {
                format!("fill({name}, {length}, {});", self.script.salted(seed))
            }
            Contents::Sequence { first, per_rank, period } => {
                let mut terms = Vec::new();
                if first > 0 || period == 1 {
                    terms.push(first.to_string());
                }
                if per_rank > 0 {
                    terms.push(match self.script.contender_stride() {
                        1 => format!("{per_rank} * rank"),
                        stride => format!("{per_rank} * (rank / {stride})"),
                    });
                }
                if period > 1 {
                    terms.push(format!("i % {period}"));
                }
                format!("for (long i = 0; i < {length}; i++) {name}[i] = {};", terms.join(" + "))
            }
        }
    }

    /// Returns a C expression for the `i`th element of a location in the model.
    fn model_element(&self, location: Location) -> String {
        let Location { array, start, block_length, stride } = location;
        let sign = if stride < 0 { '-' } else { '+' };
        let distance = stride.unsigned_abs();
        let position = if stride == block_length as isize {
            format!("{start} + i")
        } else if block_length == 1 {
            format!("{start} {sign} i * {distance}")
        } else {
            format!("{start} {sign} i / {block_length} * {distance} + i % {block_length}")
        };
        format!("expected_{}[{position}]", self.script.arrays[array].name)
    }

    fn update_model(&self, effect: &Effect) -> String {
        let mut lines = vec![format!("T *a = &{};", self.model_element(effect.target))];
        if let Some(result) = effect.result {
            lines.push(format!("{} = *a;", self.model_element(result)));
        }
        if let Some(origin) = effect.origin {
            lines.push(format!("T b = {};", self.model_element(origin)));
            let update = format!("*a = {};", effect.reduction.c_expression());
            lines.push(match effect.compare {
                Some(compare) => format!("if (*a == {}) {update}", self.model_element(compare)),
                None => update,
            });
        }
        format!("for (long i = 0; i < {}; i++) {}", effect.count, block(&lines.join("\n")))
    }

    fn repeat(&mut self, threads: usize, rounds: usize, body: &[Action<C>]) -> String {
        let body = block(&self.actions(body.iter()));
        if threads == 1 {
            return format!("for (int slot = 0; slot < {rounds}; slot++) {body}");
        }
        let thread_body = block(&format!(
            "long thread = (long)number;
for (int slot = thread * {rounds}; slot < (thread + 1) * {rounds}; slot++) {body}
return NULL;"
        ));
        self.functions.push(format!("static void *contend(void *number) {thread_body}"));
        format!(
            "pthread_t threads[{threads}];
for (long i = 0; i < {threads}; i++) pthread_create(&threads[i], NULL, contend, (void *)i);
for (long i = 0; i < {threads}; i++) pthread_join(threads[i], NULL);"
        )
    }
}
