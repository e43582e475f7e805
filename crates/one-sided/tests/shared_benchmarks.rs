//! This test shows that a new runtime gets `latency`, `bw` and `rate` from a transport and its own
//! axes alone. The runtime here moves no data, so the test looks at the plans.

use bench_core::{AnyAxis, Axis, Backend, Case, Collective, Description, Observations, Params};
use bench_core::{
    Plan, Program, Request, Result, Runtime, SingleRank, Team, Timing, Work, Workers,
};
use one_sided::benchmarks::{self, CaseNames, Command, TransportSetup};
use one_sided::{Buffer, Burst, CompletionGuarantee, LoopSpec, Memory, Operation, Traffic};
use one_sided::{Transport, Update, pattern_axes, with_common_axes};
use results::MetricName;

const RAILS: Axis<u64> = Axis::numbers("rails", "Network rails [default: 1]").default(1);

struct NewRuntime;

impl Runtime for NewRuntime {
    fn start(_: Option<&Plan>) -> Result<Self> {
        Ok(Self)
    }

    fn team(&self) -> &dyn Team {
        &SingleRank
    }

    fn describe(&self) -> Description {
        Description::default()
    }

    fn finish(self) {}
}

struct NewTransport;

impl Transport for NewTransport {
    fn memory(&mut self, _: Buffer, _: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        None
    }

    fn guarantee(&self) -> CompletionGuarantee {
        CompletionGuarantee { call: "flush", target: None, shares_library_with_harness: false }
    }

    fn issue(&mut self, _: &mut Workers, _: &Burst) -> Collective<Work> {
        Ok(Work::default())
    }

    fn complete(&mut self, _: &mut Workers, _: &Burst) -> Collective<()> {
        Ok(())
    }

    fn run(&mut self, _: &mut Workers, _: &Burst, _: u64) -> Collective<Vec<Timing>> {
        Ok(Vec::new())
    }

    fn close(self: Box<Self>, _: &Workers) -> Collective<Observations> {
        Ok(Observations::default())
    }
}

struct NewSetup(LoopSpec);

impl TransportSetup for NewSetup {
    type Runtime = NewRuntime;
    type Transport<'runtime> = NewTransport;

    const CASE_NAMES: CaseNames =
        CaseNames { latency: "new/latency", bandwidth: "new/bw", rate: "new/rate" };
    const AXES: &'static [&'static dyn AnyAxis] = with_common_axes![&RAILS];

    fn backend(request: &Request) -> Result<Backend> {
        request.only_backend("new")
    }

    fn for_command(command: Command, _: &Params) -> Self {
        Self(command.loop_spec())
    }

    fn loop_spec(&self) -> LoopSpec {
        self.0
    }

    fn traffic(&self, params: &Params, rank: usize) -> Traffic {
        let put = Operation { update: Update::Replace, fetches: false, element: 1 };
        Traffic::new(params, rank, pattern_axes::one_way(params), put, |bytes| bytes)
    }

    fn skip_reason(&self, params: &Params, _: &Traffic) -> Option<String> {
        if params.get(&RAILS) > 2 {
            return Some("there are only 2 rails".to_owned());
        }
        None
    }

    fn declare_resources(&self, case: &mut Case, traffic: &Traffic) {
        case.library_bytes = traffic.part_bytes() as u64;
    }

    fn open(
        &self,
        _: &NewRuntime,
        _: &Params,
        _: &Traffic,
        _: &mut Workers,
    ) -> Collective<NewTransport> {
        Ok(NewTransport)
    }
}

fn plan(arguments: &str) -> Plan {
    let program = Program {
        root: benchmarks::rate::<NewSetup>(),
        commands: vec![
            benchmarks::latency::<NewSetup>(),
            benchmarks::bandwidth::<NewSetup>(),
            benchmarks::rate::<NewSetup>(),
        ],
        drop_ins: Vec::new(),
        backends: vec!["new"],
        library: || None,
        option_aliases: &[],
    };
    let words: Vec<_> = ["new-bench"].into_iter().chain(arguments.split(' ')).collect();
    let (_, plan) = program.plan(&words, 2, 1).unwrap();
    plan
}

#[test]
fn each_command_has_its_own_name_metric_and_loop() {
    let expectations = [
        (Command::Latency, "latency", MetricName::Latency, 1, 0),
        (Command::Bandwidth, "bw", MetricName::Bandwidth, 64, 8),
        (Command::Rate, "rate", MetricName::MessageRate, 64, 8),
    ];
    for (command, word, metric, messages, stride) in expectations {
        let plan = plan(&format!("{word} --sizes 8"));
        let case = &plan.cases[0];
        assert_eq!(case.name(), format!("new/{word}/threads:1/size:8"));
        assert_eq!(case.measure.headline(), metric);

        let setup = NewSetup::for_command(command, &case.params);
        let burst = benchmarks::build_traffic(&setup, &case.params, 0).timed_burst();
        assert_eq!(burst.messages, messages);
        assert_eq!(burst.remote_stride, stride);
    }
}

#[test]
fn the_runtimes_own_axis_names_and_skips_cases() {
    let plan = plan("bw --sizes 8 --rails 2,3");
    assert_eq!(plan.cases[0].name(), "new/bw/threads:1/size:8/rails:2");
    assert!(plan.cases[0].library_bytes > 0);
    assert_eq!(plan.cases[1].skip.as_deref(), Some("there are only 2 rails"));
}
