//! The `Transport` over a link: launches, each followed by a count of the signals that arrived.

use crate::backend::{Link, agree};
use crate::{first_put::first_put, launch};
use bench_core::{Collective, Observations, Params, Result, Team, Timing, Work, Workers};
use gpu_kernels::gin::{BufferRole, Launch, Loop, LoopArgs, Op, Route};
use gpu_kernels::gin::{SKIP_CREDIT_CHECK, STOP_SHORT, STRONG_SIGNAL};
use one_sided::{Buffer, Burst, Memory, Promise, Stream, TargetUpdated, Traffic, Transport};
use std::ops::Range;

/// What says that an operation is done. Each would complete it for the others, so the check gives
/// each a launch of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Completion {
    Flush,
    Counter,
    Signal,
    /// Of earlier puts that carry no signal.
    StrongSignal,
}

fn completions(timed: &LoopArgs) -> Vec<Completion> {
    let mut completions = match (timed.loop_type, timed.op) {
        // These loops flush only when the wait has left nothing to complete.
        (Loop::Ping, Op::PutCounter) => vec![Completion::Counter],
        (Loop::PingPong, Op::PutSignal) => vec![Completion::Signal],
        (_, Op::PutCounter) => vec![Completion::Flush, Completion::Counter],
        (_, Op::PutSignal) => vec![Completion::Flush, Completion::Signal],
        _ => vec![Completion::Flush],
    };
    let is_strong = timed.op == Op::PutSignal && timed.flags & STRONG_SIGNAL != 0;
    completions.extend(is_strong.then_some(Completion::StrongSignal));
    completions
}

pub struct Launches<'a> {
    link: Box<dyn Link + 'a>,
    /// One iteration of the timed launch.
    timed: LoopArgs,
    timed_routes: Vec<Route>,
    checked_routes: Vec<Route>,
    traffic: Traffic,
    target_base: usize,
    /// The put that tried a new link out.
    trial: Work,
    completions: Vec<Completion>,
    /// Which of those the check has come to.
    turn: usize,
    /// The last launch of `issue`, until it is settled.
    unsettled: Option<LoopArgs>,
}

impl<'a> Launches<'a> {
    pub fn new(
        link: Box<dyn Link + 'a>,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let timed = launch::timed_args(params, workers.rank.team.rank());
        let trial =
            if link.is_untried() { first_put(&*link, &timed, workers)? } else { Work::default() };
        let (target_base, timed_routes) =
            (launch::target_base(traffic), launch::timed_routes(params, traffic).0);
        // A ping-pong finds its markers without the route, so the first guard goes in the bases.
        let route = |it: &Stream| Route {
            local: (it.local - traffic.guard_bytes()) as u64,
            remote: (it.remote - traffic.guard_bytes()) as u64,
            peer: it.target as u64,
        };
        let checked_routes = traffic.burst().streams.iter().map(route).collect();
        let (traffic, completions) = (traffic.clone(), completions(&timed));
        Ok(Self {
            link,
            timed,
            timed_routes,
            checked_routes,
            traffic,
            target_base,
            trial,
            completions,
            turn: 0,
            unsettled: None,
        })
    }

    fn sends(&self) -> bool {
        !self.traffic.routes.targets.is_empty()
    }

    fn is_reached(&self) -> bool {
        !self.traffic.routes.origins.is_empty()
    }

    /// In a ping-pong, whether this rank answers.
    fn is_lower(&self) -> bool {
        self.timed_routes.iter().all(|route| route.peer > self.timed.rank.into())
    }

    /// The timed loop itself, with a slot for each message.
    fn checked_args(&self, burst: &Burst, blocks: Range<usize>) -> LoopArgs {
        let messages = burst.messages as u64;
        let source_base = self.traffic.guard_bytes() as u64;
        let remote_base = self.target_base as u64 + source_base;
        let each = self.timed.messages().min(messages as u32);
        // Such a rank's sources are the slots that it receives in.
        let echoes = self.traffic.echoes && self.is_lower();
        LoopArgs {
            iterations: messages / u64::from(each),
            local_base: if echoes { remote_base } else { source_base },
            remote_base,
            block_step: (self.traffic.part_bytes() / self.traffic.size.max(1)) as u64,
            iteration_step: each.into(),
            blocks: blocks.len() as u32,
            lanes: if self.timed.loop_type.is_exchange() { self.timed.lanes } else { each },
            slots: each,
            first_context: blocks.start as u32,
            ..self.timed
        }
    }

    /// Runs `args` on the ranks that send.
    fn launch(&self, args: LoopArgs, routes: &[Route], workers: &mut Workers) -> Result<Timing> {
        // The lower rank holds a ping-pong's clock, and answers for the messages in both directions.
        let streams = match args.loop_type {
            Loop::PingPong => 2 * usize::from(self.is_lower()),
            _ => routes.len(),
        };
        let counted = args.iterations * u64::from(args.messages()) * streams as u64;
        self.link.time(self.sends().then_some(Launch { args, routes }), &|_| counted, workers)
    }

    /// The kernel that waits for the signals and counts that a launch owes this rank.
    fn settling(&self, args: &LoopArgs) -> Launch<'static> {
        launch::settling(args, self.traffic.routes.origins.len(), self.timed_routes.len())
    }

    /// `phase` is for the error if a signal is lost.
    fn settle(&self, args: &LoopArgs, phase: &str, team: &dyn Team) -> Collective<()> {
        if matches!(args.op, Op::Put | Op::Get) {
            return Ok(());
        }
        agree(team, phase, self.link.settle(self.settling(args)))
    }

    /// Makes the calls that `issue` left out.
    fn finish_issued(&mut self, team: &dyn Team) -> Collective<()> {
        let Some(issued) = self.unsettled.take() else { return Ok(()) };
        // One rank's calls may complete the other's puts, whose sources must be overwritten first.
        team.barrier();
        let args = LoopArgs { flags: issued.flags & !STOP_SHORT, ..issued };
        let owes_flush = issued.flags & STOP_SHORT != 0 && self.sends();
        // With no iterations, a loop is only its last flush.
        let flush =
            Launch { args: LoopArgs { iterations: 0, ..args }, routes: &self.checked_routes };
        let flushed = owes_flush.then(|| self.link.settle(flush));
        agree(team, "check", flushed.unwrap_or(Ok(())))?;
        self.settle(&args, "check", team)
    }
}

impl Transport for Launches<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        let op = self.timed.op;
        let (role, base) = match buffer {
            Buffer::Origin if self.sends() && op.is_put() => (BufferRole::Local, 0),
            Buffer::Result if self.sends() && op == Op::Get => (BufferRole::Local, 0),
            Buffer::Target if self.is_reached() => (BufferRole::Exposed, self.target_base),
            _ => return None,
        };
        let start = base + thread * self.traffic.part_bytes();
        Some((Box::new(LinkBuffer(&*self.link, role)), start))
    }

    /// The timed launch addresses the link's buffer from its start.
    fn timed_memory(&mut self, buffer: Buffer, _: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        self.memory(buffer, 0).map(|(memory, _)| (memory, 0))
    }

    fn memory_outlasts_case(&self) -> bool {
        self.link.outlasts_case()
    }

    /// A flush says only that a put has left. Its signal says that it has arrived.
    fn promise(&self) -> Promise {
        let (signal, strong) = ("the wait for the signal", "the wait for a later strong signal");
        let (call, arrival) = match self.completions[self.turn] {
            Completion::Flush => ("the flush", signal),
            Completion::Counter => ("the wait for the counter", signal),
            Completion::Signal => (signal, signal),
            Completion::StrongSignal => (strong, strong),
        };
        let target = self.timed.op.sends_signal().then_some(TargetUpdated::AtTarget(arrival));
        Promise { call, target, carries_team: false }
    }

    /// In the timed launch lanes wrap around the buffer, which no burst describes.
    fn run(
        &mut self,
        workers: &mut Workers,
        _: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        if self.traffic.marker.is_some() {
            // Whatever was there must not pass for the first marker.
            self.link.write(BufferRole::Local, self.timed.size - 4, &[0; 4])?;
        }
        let args = LoopArgs { iterations, ..self.timed };
        let timing = self.launch(args, &self.timed_routes, workers)?;
        self.settle(&args, "batch", workers.rank.team).map(|()| vec![timing])
    }

    fn run_checked(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        blocks: Range<usize>,
    ) -> Collective<Vec<Timing>> {
        let args = self.checked_args(burst, blocks);
        let timing = self.launch(args, &self.checked_routes, workers)?;
        self.settle(&args, "check", workers.rank.team).map(|()| vec![timing])
    }

    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        let completion = self.completions[self.turn];
        let mut args = self.checked_args(burst, 0..self.traffic.threads);
        let mut work = Work::default();
        // The flushes that stand in for credit checks would complete the operations too.
        args.flags &= !SKIP_CREDIT_CHECK;
        if completion != Completion::Flush {
            args.flags |= STOP_SHORT;
        }
        if completion == Completion::StrongSignal {
            let local_base = self.traffic.guard_bytes() as u64;
            args = LoopArgs { loop_type: Loop::Bandwidth, op: Op::Put, local_base, ..args };
            work += self.launch(args, &self.checked_routes, workers)?.work();
            args = LoopArgs { op: Op::Signal, iterations: 1, lanes: 1, size: 0, ..args };
        } else if (completion, args.loop_type) == (Completion::Signal, Loop::Ping) {
            // The same posts, without a ping's flush after each.
            args.loop_type = Loop::Bandwidth;
        }
        work += self.launch(args, &self.checked_routes, workers)?.work();
        self.unsettled = Some(args);

        // The other loops make the wait themselves.
        if completion != Completion::Flush && args.loop_type == Loop::Bandwidth {
            let wait = self.settling(&args);
            let waited = (wait.args.signals + wait.args.counts > 0).then(|| self.link.settle(wait));
            agree(workers.rank.team, "check", waited.unwrap_or(Ok(())))?;
        }
        Ok(work)
    }

    /// Once the signal has come, the origin's flush must wait until the target has looked.
    fn complete(&mut self, workers: &mut Workers, _: &Burst) -> Collective<()> {
        match self.completions[self.turn] {
            Completion::Flush | Completion::Counter => self.finish_issued(workers.rank.team),
            Completion::Signal | Completion::StrongSignal => Ok(()),
        }
    }

    fn next_promise(&mut self, workers: &mut Workers) -> Collective<bool> {
        self.finish_issued(workers.rank.team)?;
        self.turn = (self.turn + 1) % self.completions.len();
        Ok(self.turn != 0)
    }

    fn set_up_work(&self) -> Work {
        self.trial
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        Ok(self.link.close()?)
    }
}

struct LinkBuffer<'a>(&'a dyn Link, BufferRole);

impl Memory for LinkBuffer<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.0.write(self.1, offset as u64, bytes)
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.0.read(self.1, offset as u64, bytes)
    }
}
