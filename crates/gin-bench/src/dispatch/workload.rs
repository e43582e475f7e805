//! Launches of each phase, for the check and for the samples.

use super::check::{Rows, list_words};
use super::sentinels::Sentinels;
use crate::backend::{Link, agree};
use crate::{experts, experts::Router, first_put::first_put, launch, runtime::Gin};
use bench_core::{Checked, Collective, Observations, Params, Timing, Work, Workers, Workload};
use gpu_kernels::gin::{Launch, Loop, LoopArgs, Pick, STOP_SHORT};
use results::{Better, MetricName, Unit, stats::summarise};
use std::time::Duration;

const PHASES: [(Loop, &str); 2] = [(Loop::Dispatch, "dispatch"), (Loop::Combine, "combine")];

/// The timed launches have the tokens of round 0. The check has these, so that stale data shows.
const ROUNDS: [u64; 2] = [1, 2];
const ROUND_AFTER_SAMPLING: u64 = 3;

pub struct Tokens<'a> {
    link: Box<dyn Link + 'a>,
    /// One iteration.
    args: LoopArgs,
    /// This rank's lists for each rank and block, and theirs for it.
    sent: Vec<Vec<Pick>>,
    received: Vec<Vec<Pick>>,
    /// The put that tried a new link out.
    trial: Work,
    /// The batches that have begun, including those of the warm-up.
    batches: usize,
    /// What was wrong after the first of them that did not deliver its rows.
    fault: Option<String>,
}

impl<'a> Tokens<'a> {
    /// The routing is worked out here, and not in the timed kernels.
    pub fn new(params: &Params, gin: &'a Gin, workers: &mut Workers) -> Collective<Self> {
        let (rank, own) = (workers.rank, workers.rank.team.rank());
        let (link, (experts, bytes)) =
            (gin.link(&experts::link_config(params)?, rank)?, experts::layout(params)?);
        let mut args = LoopArgs {
            experts,
            size: experts::row_bytes(params),
            progress_mask: 0,
            ..launch::timed_args(params, own)
        };
        // The rows may move at only 100 MB/s.
        args.timeout += Duration::from_micros(bytes / 100).as_nanos() as u64;
        let trial =
            if link.is_untried() { first_put(&*link, &args, workers)? } else { Work::default() };

        let (router, blocks, tick) = (Router::new(params), args.blocks as usize, &rank.ticker());
        let for_us =
            |origin| router.lists(origin, tick).into_iter().skip(own * blocks).take(blocks);
        let (sent, received) =
            (router.lists(own, tick), (0..rank.team.size()).flat_map(for_us).collect());
        rank.team.barrier();
        let rows = Rows { link: &*link, args: &args, round: 0, tick };
        for (place, list) in sent.iter().enumerate() {
            rows.write(experts.sent + rows.list_offset(place), &list_words(list))?;
        }
        rows.write_tokens()?;
        Ok(Self { link, args, sent, received, trial, batches: 0, fault: None })
    }

    fn launch(&self, args: LoopArgs, workers: &mut Workers) -> Collective<Timing> {
        // A block answers for the tokens that are its own, whichever way they go.
        let picks = |block: u32| {
            let own = self.sent.iter().skip(block as usize).step_by(args.blocks as usize);
            args.iterations * own.map(Vec::len).sum::<usize>() as u64
        };
        let picks = Vec::from_iter((0..args.blocks).map(picks));
        Ok(self.link.time(
            Some(Launch { args, routes: &[] }),
            &|block| picks[block as usize],
            workers,
        )?)
    }

    fn settle(&self, args: &LoopArgs, phase: &str, workers: &Workers) -> Collective<()> {
        let (team, ranks) = (workers.rank.team, args.experts.ranks as usize);
        agree(team, phase, self.link.settle(launch::settling(args, ranks, ranks)))
    }

    /// Each rank looks once it has been signalled, before any has flushed.
    fn check_rounds(&self, rounds: &[u64], workers: &mut Workers) -> Collective<Checked> {
        let (team, tick, mut checked) =
            (workers.rank.team, &workers.rank.ticker(), Checked::default());
        for &round in rounds {
            let rows = Rows { link: &*self.link, args: &self.args, round, tick };
            let sentinels = Sentinels { rows: &rows, sent: &self.sent, received: &self.received };
            rows.write_tokens()?;
            sentinels.write_guards()?;
            for (loop_type, _) in PHASES {
                let args = LoopArgs { loop_type, ..self.args };
                checked.work +=
                    self.launch(LoopArgs { flags: STOP_SHORT, ..args }, workers)?.work();
                checked.note(match loop_type {
                    Loop::Dispatch => rows.after_dispatch(&self.received)?,
                    _ => rows.after_combine(&self.sent)?,
                });
                checked.note(sentinels.fault_in_guards()?);
                let is_wrong = team.exchange(&checked.fault.is_some()).contains(&true);
                // With no iterations, a loop is only its last flush.
                let flush = Launch { args: LoopArgs { iterations: 0, ..args }, routes: &[] };
                agree(team, "check", self.link.settle(flush))?;
                self.settle(&args, "check", workers)?;
                // A wrong row would come back, and its owner be blamed.
                if is_wrong {
                    return Ok(checked);
                }
            }
        }
        Ok(checked)
    }
}

impl Workload for Tokens<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let checked = self.check_rounds(&ROUNDS, workers)?;
        let tick = &workers.rank.ticker();
        Rows { link: &*self.link, args: &self.args, round: 0, tick }.write_tokens()?;
        Ok(checked)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let tick = &workers.rank.ticker();
        let rows = Rows { link: &*self.link, args: &self.args, round: 0, tick };
        let sentinels = Sentinels { rows: &rows, sent: &self.sent, received: &self.received };
        let fault = self.fault.take().or(sentinels.fault_in_guards()?);
        let again = self.check_rounds(&[ROUND_AFTER_SAMPLING], workers)?;
        Ok(Checked { work: again.work, fault: fault.or(again.fault) })
    }

    fn tune(&mut self, _: &mut Workers) -> Collective<Work> {
        Ok(self.trial)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.batches += 1;
        let tick = &workers.rank.ticker();
        let rows = Rows { link: &*self.link, args: &self.args, round: 0, tick };
        let sentinels = Sentinels { rows: &rows, sent: &self.sent, received: &self.received };
        let mut timings = Vec::new();
        for (loop_type, name) in PHASES {
            let args = LoopArgs { loop_type, iterations, ..self.args };
            sentinels.write(loop_type, self.batches)?;
            timings.push(self.launch(args, workers)?.named(name));
            self.settle(&args, "batch", workers)?;
            if self.fault.is_none() {
                self.fault = sentinels.first_fault(loop_type, self.batches)?;
            }
        }
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let [received, mean] =
            [&self.received, &self.sent].map(|it| it.iter().map(Vec::len).sum::<usize>());
        let most = workers.rank.team.exchange(&received).into_iter().fold(0, usize::max);
        let imbalance = summarise([most as f64 / mean as f64], Unit::Factor, Better::Lower);
        let mut observed = self.link.close()?;
        observed.metrics.insert(MetricName::Imbalance, imbalance);
        Ok(observed)
    }
}
