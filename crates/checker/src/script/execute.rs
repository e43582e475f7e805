//! This module runs one rank's steps of a script on the library, and keeps the model up to date.
//!
//! A *script* is a test program stored as data, and the *model* holds the contents that its arrays
//! should have. In a loop, each iteration of each thread has its own *slot*, which is an index into
//! the local arrays. A *run* is a sequence of equal elements that the model stores only once.
//!
//! The *side channel* is UDP. The origin uses it to tell the target that an operation should be
//! complete, because a message through the library might itself complete the operation.

use super::element::Number;
use super::model::Model;
use super::{Action, Contents, Script, WINDOW};
use bench_core::{Collective, Error, Observations, Result, Workers};
use one_sided::side_channel::{Notice, SideChannel};
use std::time::{Duration, Instant};

/// How long the origin waits, without calling the library, for the target to read its memory. It must
/// not wait for ever, because the target's calls may need the origin to make progress.
pub(crate) const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_millis(250);

/// The origin repeats its notification at this interval, in case a datagram is lost.
const NOTIFICATION_INTERVAL: Duration = Duration::from_micros(100);

/// The rank that notifies the target.
const ORIGIN: usize = 0;

/// The library under test, together with the real memory of one script's arrays. Offsets are in bytes.
pub trait Executor: Sync {
    type Call: Sync;

    fn write(&mut self, array: usize, offset: usize, bytes: &[u8]);

    fn read(&mut self, array: usize, offset: usize, bytes: &mut [u8]);

    /// Makes one library call. Outside a loop, `thread` and `slot` are zero.
    fn call(&self, call: &Self::Call, thread: usize, slot: usize) -> Result<()>;
}

/// Runs a script. All ranks must call this together.
///
/// Wrong data is reported in the observations. It does not stop the script, because the other ranks
/// would then wait for ever.
pub fn execute<E: Executor>(
    script: &Script<E::Call>,
    executor: &mut E,
    workers: &mut Workers,
) -> Collective<Observations> {
    let rank = workers.rank.team.rank();
    let channel = open_side_channel(script, workers)?;
    let model = Model::new(script, rank);
    let observations = Observations::default();
    let mut execution = Execution { script, executor, workers, rank, model, channel, observations };
    for (index, array) in script.arrays.iter().enumerate() {
        if index != WINDOW && array.owner.includes(rank) {
            execution.fill(index, array.contents);
        }
    }
    for step in &script.steps {
        if step.ranks.includes(rank) {
            execution.perform(&step.action, 0)?;
        }
    }
    Ok(execution.observations)
}

/// Connects the origin and the target, if the script needs that. All ranks must call this together.
fn open_side_channel<C>(script: &Script<C>, workers: &Workers) -> Collective<Option<SideChannel>> {
    if !script.needs_side_channel() {
        return Ok(None);
    }
    let team = workers.rank.team;
    let peers = if team.rank() == ORIGIN {
        vec![script.target]
    } else if team.rank() == script.target {
        vec![ORIGIN]
    } else {
        Vec::new()
    };
    let channel = SideChannel::open(workers.rank, &peers);
    let outcome = if peers.iter().all(|&peer| channel.is_connected(peer)) {
        Ok(Some(channel))
    } else {
        Err(Error::unsupported(
            "testing remote completion needs UDP between the hosts, which is blocked",
        ))
    };
    Ok(team.agree(outcome)?)
}

pub(super) struct Execution<'a, 'rank, E: Executor> {
    pub script: &'a Script<E::Call>,
    pub executor: &'a mut E,
    pub workers: &'a mut Workers<'rank>,
    pub rank: usize,
    pub model: Model<'a, E::Call>,
    channel: Option<SideChannel>,
    pub observations: Observations,
}

impl<E: Executor> Execution<'_, '_, E> {
    fn perform(&mut self, action: &Action<E::Call>, slot: usize) -> Result<()> {
        self.workers.rank.tick();
        match action {
            Action::Call(call) => self.executor.call(call, 0, slot)?,
            Action::Barrier => self.workers.rank.team.barrier(),
            Action::Fill { array, contents } => self.fill(*array, *contents),
            Action::UpdateModel(effect) => self.model.apply(effect),
            Action::SetModel { location, count, value } => {
                self.model.set_all(*location, *count, *value);
            }
            Action::Verify { array, when } => self.verify(*array, when),
            Action::Repeat { threads: 1, rounds, body } => {
                for slot in 0..*rounds {
                    for action in body {
                        self.perform(action, slot)?;
                    }
                }
            }
            Action::Repeat { threads, rounds, body } => {
                self.repeat_on_threads(*threads, *rounds, body)?;
            }
            Action::Increment { destination, source } => {
                self.increment(*destination, *source, slot)
            }
            Action::CheckAtomicity(check) => self.check_atomicity(check),
            Action::Sleep(duration) => std::thread::sleep(*duration),
            Action::NotifyTarget => self.notify_target(),
            Action::PollUntilNotified(call) => {
                while !self.channel().has_received(Notice::Updated, &[ORIGIN]) {
                    self.executor.call(call, 0, 0)?;
                    std::thread::yield_now();
                }
            }
            Action::Acknowledge => self.channel().notify(Notice::Seen, &[ORIGIN]),
        }
        Ok(())
    }

    fn channel(&self) -> &SideChannel {
        self.channel.as_ref().expect("a script that notifies the target has a side channel")
    }

    fn notify_target(&self) {
        let target = [self.script.target];
        let channel = self.channel();
        let start = Instant::now();
        while !channel.has_received(Notice::Seen, &target)
            && start.elapsed() < ACKNOWLEDGEMENT_TIMEOUT
        {
            channel.notify(Notice::Updated, &target);
            std::thread::sleep(NOTIFICATION_INTERVAL);
        }
    }

    fn repeat_on_threads(
        &mut self,
        threads: usize,
        rounds: usize,
        body: &[Action<E::Call>],
    ) -> Result<()> {
        let executor = &*self.executor;
        let outcomes = self.workers.each(&mut vec![(); threads], |worker, ()| {
            let first_slot = worker.thread * rounds;
            for slot in first_slot..first_slot + rounds {
                for action in body {
                    let Action::Call(call) = action else {
                        unreachable!("a loop on several threads contains only calls");
                    };
                    worker.tick();
                    executor.call(call, worker.thread, slot)?;
                }
            }
            Ok(())
        });
        outcomes.into_iter().collect()
    }

    fn increment(&mut self, destination: usize, source: usize, slot: usize) {
        let element = self.script.element;
        let offset = slot * element.size();
        let mut bytes = vec![0; element.size()];
        self.executor.read(source, offset, &mut bytes);
        let incremented = Number::real(element.decode(&bytes).first + 1);
        element.encode(incremented, &mut bytes);
        self.executor.write(destination, offset, &bytes);
    }

    fn fill(&mut self, array: usize, contents: Contents) {
        let encoded = self.script.encode(array, contents, self.rank);
        for (offset, chunk) in expand_runs(self.script, &encoded) {
            self.executor.write(array, offset, &chunk);
            self.workers.rank.tick();
        }
    }
}

/// Expands an array that has one element for each run. Returns the real array's bytes in chunks, each
/// with its offset, so that a huge array is never held in memory twice.
pub(super) fn expand_runs<'a, C>(
    script: &Script<C>,
    encoded: &'a [u8],
) -> impl Iterator<Item = (usize, Vec<u8>)> + use<'a, C> {
    let run_length = script.run_length;
    let encoded_chunk_size =
        if run_length == 1 { encoded.len().max(1) } else { script.element.size() };
    encoded.chunks(encoded_chunk_size).enumerate().map(move |(index, chunk)| {
        (index * encoded_chunk_size * run_length, chunk.repeat(run_length))
    })
}
