use super::*;

const OPEN_MPI: &str = "Open MPI v4.1.4";
const MPICH: &str = "MPICH 4.0.2";

fn line(api: &str, name: &str, placement: &Placement, site: &Site) -> String {
    let library = Library { api: api.into(), name: name.into(), ..Library::default() };
    match Starter::choose(&library, placement, site, |_| Ok("own".into())) {
        Ok(starter) => starter.line(["bench"]).to_string(),
        Err(error) => format!("status {}: {error}", error.status()),
    }
}

fn placed(ranks: Option<u32>, hosts: &[&str], launcher: Option<&str>) -> Placement {
    let hosts = hosts.iter().map(|host| host.to_string()).collect();
    Placement { ranks, hosts, launcher: launcher.map(str::to_owned) }
}

fn with_variables(names: &[&str]) -> Site {
    Site { variables: names.iter().map(|name| name.to_string()).collect(), ..Site::default() }
}

fn in_slurm(plugins: &[&str]) -> Site {
    let plugins = plugins.iter().map(|name| name.to_string()).collect();
    let allocation = Some(Allocation { srun: "srun".into(), nodes: 2, plugins });
    Site { allocation, ..Site::default() }
}

#[test]
fn each_library_gets_the_options_it_needs() {
    let root = Site { root: true, ..Site::default() };
    let open_mpi = "own --allow-run-as-root --oversubscribe --bind-to none -n 2 bench";
    for (api, name, expected) in [
        ("mpi", MPICH, "own -n 2 bench".to_owned()),
        ("mpi", OPEN_MPI, open_mpi.to_owned()),
        ("openshmem", OPEN_MPI, format!("OMPI_MCA_memory='^patcher' {open_mpi}")),
        ("mpi", "Open MPI v5.0.1", format!("OMPI_MCA_osc='^ucx' {open_mpi}")),
        ("openshmem", "Open MPI v5.0.1", format!("UCX_LOG_LEVEL=error {open_mpi}")),
    ] {
        assert_eq!(line(api, name, &Placement::default(), &root), expected);
    }
}

#[test]
fn the_users_setting_wins_over_a_workaround() {
    let site = with_variables(&["OMPI_MCA_memory"]);
    assert!(line("openshmem", OPEN_MPI, &Placement::default(), &site).starts_with("own "));
}

#[test]
fn hosts_take_blocks_of_ranks_and_the_tuning_variables() {
    let (placement, site) =
        (placed(Some(5), &["a", "b"], None), with_variables(&["UCX_TLS", "HOME"]));
    assert_eq!(line("mpi", MPICH, &placement, &site), "own -hosts a:3,b:2 -n 5 bench");
    assert_eq!(
        line("mpi", OPEN_MPI, &placement, &site),
        "own --oversubscribe --bind-to none --host a:3,b:2 -x UCX_TLS -n 5 bench"
    );
}

#[test]
fn srun_gets_the_pmi_that_the_library_speaks() {
    let (placement, site) =
        (placed(Some(4), &[], None), in_slurm(&["pmi2", "pmix", "cray_shasta"]));
    for (name, pmi) in [(OPEN_MPI, "pmix"), (MPICH, "pmi2"), ("CRAY MPICH 8.1", "cray_shasta")] {
        let line = line("mpi", name, &placement, &site);
        assert!(
            line.starts_with(&format!("srun --mpi={pmi} --nodes=2 --ntasks-per-node=2 ")),
            "{line}"
        );
    }
    assert_eq!(
        line("mpi", OPEN_MPI, &placement, &in_slurm(&["pmi2"])),
        "own --oversubscribe --bind-to none --map-by ppr:2:node -n 4 bench"
    );
}

#[test]
fn the_users_launcher_runs_as_typed() {
    let site = in_slurm(&["pmi2"]);
    for (hosts, launcher, expected) in [
        (&[][..], "aprun -N 1", "aprun -N 1 -n 2 bench"),
        (&["a", "b"], "go --on {hosts} -np={ranks} 'x y'", "go --on a,b -np=2 'x y' bench"),
    ] {
        assert_eq!(line("mpi", MPICH, &placed(None, hosts, Some(launcher)), &site), expected);
    }
}

#[test]
fn contradictions_are_usage_errors() {
    for (placement, cause) in [
        (placed(Some(1), &["a", "b"], None), "hosts idle"),
        (placed(None, &["a", "a"], None), "names a twice"),
        (placed(None, &["a"], Some("go")), "add {hosts}"),
        (placed(None, &[], Some("go {hosts}")), "with --hosts"),
        (placed(None, &[], Some("go 'x")), "unclosed quote"),
        (placed(None, &[], Some(" ")), "names no program"),
    ] {
        let said = line("mpi", MPICH, &placement, &Site::default());
        assert!(said.starts_with("status 2: ") && said.contains(cause), "{said}");
    }
}
