//! This test shows that a new runtime gets `latency`, `bw` and `rate` from a transport and its own
//! axes alone. The runtime here moves no data, so the test looks at the plans.

use bench_core::{AnyAxis, Axis, Backend, Case, Collective, Description, Observations, Params};
use bench_core::{
    Plan, Program, Request, Result, Runtime, SingleRank, Team, Timing, Work, Workers,
};
use one_sided::benchmarks::{self, CaseNames, Command, TransportSetup};
use one_sided::{Buffer, Burst, CompletionGuarantee, LoopSpec, Memory, Operation, Traffic};
use one_sided::{SharingRule, Transport, Update, pattern_axes, with_common_axes};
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
        let pattern = pattern_axes::one_way(params);
        let mut traffic = Traffic::new(params, rank, pattern, put, |bytes| bytes);
        traffic.sharing = SharingRule::of(params, 1 << 20);
        traffic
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
    plan_for(2, arguments)
}

fn plan_for(ranks: usize, arguments: &str) -> Plan {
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
    let (_, plan) = program.plan(&words, ranks, 1).unwrap();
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

fn bandwidth_traffic(case: &Case) -> Traffic {
    let setup = NewSetup::for_command(Command::Bandwidth, &case.params);
    benchmarks::build_traffic(&setup, &case.params, 0)
}

#[test]
fn default_sizes_reach_64_kib_with_any_number_of_peers() {
    let largest = plan_for(65_536, "bw --pattern one-to-many").cases.last().unwrap().name();
    let parameters = "size:65536/active_ranks:65536/pattern:one-to-many/window_size:1";
    assert_eq!(largest, format!("new/bw/threads:1/{parameters}"));
}

#[test]
fn many_peers_get_bounded_buffers_and_shorter_windows() {
    for pattern in ["all-to-all", "many-to-one", "one-to-many"] {
        let plan = plan_for(65_536, &format!("bw --pattern {pattern} --sizes 1,64,4k,64k"));
        for case in &plan.cases {
            let traffic = bandwidth_traffic(case);
            for buffer in [Buffer::Origin, Buffer::Target] {
                assert!(traffic.own_bytes(buffer) <= 65 << 20, "{}", case.name());
            }
            assert!(traffic.window_size <= 4, "{}", case.name());
        }
    }
}

#[test]
fn a_window_that_the_user_gave_is_kept() {
    let plan = plan_for(65_536, "bw --pattern all-to-all --sizes 64k --window-size 64");
    let traffic = bandwidth_traffic(&plan.cases[0]);
    assert_eq!(traffic.window_size, 64);
    assert_eq!(traffic.shared_timed_areas(), Some(16));
}

#[test]
fn few_peers_keep_private_buffers_and_full_windows_at_any_size() {
    let plan = plan_for(17, "bw --pattern all-to-all --sizes 16M");
    let traffic = bandwidth_traffic(&plan.cases[0]);
    assert_eq!(traffic.window_size, 64);
    assert_eq!(traffic.shared_timed_areas(), None);
}

#[test]
fn cases_with_one_pattern_share_its_routes() {
    let plan = plan_for(64, "bw --pattern random --sizes 8,16 --seed 1,2");
    let routes = Vec::from_iter(plan.cases.iter().map(|case| bandwidth_traffic(case).routes));
    assert!(std::sync::Arc::ptr_eq(&routes[0], &routes[1]));
    assert_ne!(routes[1], routes[2]);
}
