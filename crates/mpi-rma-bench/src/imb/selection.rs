//! This module chooses the benchmarks to run, from the names on the command line and in `-input`.

use super::catalogue::{ImbBenchmark, ImbProgram};
use super::list_files;
use bench_core::parse::List;
use bench_core::{Error, Request, Result, Setting};
use itertools::Itertools;

type NameList = Setting<&'static str>;

/// These options are read as whole lists. They are not axes, so no case has a value for them.
const fn name_list(key: &'static str, help: &'static str) -> NameList {
    Setting::internal(key)
        .help(help)
        .list(|text| Ok(into_static(text.split(','))))
        .only_if(|_| false)
}

pub const NAMED: NameList = name_list(
    "benchmarks",
    "The benchmarks to run, in any letter case [default: IMB's default set]",
)
.clap(|arg| arg.long(None).value_name("BENCHMARK").action(clap::ArgAction::Append));

pub const INCLUDE: NameList = name_list("include", "Benchmarks to run in addition");

pub const EXCLUDE: NameList = name_list("exclude", "Benchmarks to leave out");

pub const INPUT: NameList = name_list("input", "A file that lists the benchmarks to run")
    .list(|path| Ok(into_static(list_files::read_names(path)?)))
    .clap(|arg| arg.value_name("FILE"));

/// The value of an option must be `Copy`, so the names are leaked.
fn into_static(names: impl IntoIterator<Item = impl AsRef<str>>) -> List<&'static str> {
    names.into_iter().map(|name| &*name.as_ref().trim().to_owned().leak()).collect()
}

fn given_names(request: &Request, options: &[NameList]) -> Vec<&'static str> {
    options.iter().filter_map(|option| request.given(option)).flatten().copied().collect()
}

fn find(program: ImbProgram, name: &str) -> Option<ImbBenchmark> {
    program.benchmarks().iter().copied().find(|benchmark| benchmark.name.eq_ignore_ascii_case(name))
}

/// Returns a message if some names are not benchmarks of this program. That need not be an error,
/// because users pass one list to several of IMB's programs.
pub fn unknown_names_message(request: &Request) -> Option<String> {
    let program = ImbProgram::of(request);
    let mut unknown = given_names(request, &[NAMED, INPUT, INCLUDE, EXCLUDE]);
    unknown.retain(|name| find(program, name).is_none());
    if unknown.is_empty() {
        return None;
    }
    let unknown = unknown.into_iter().unique().join(", ");
    let known = program.benchmarks().iter().map(|benchmark| benchmark.name).join(", ");
    Some(format!("no benchmark is named {unknown}; {} has {known}", program.name()))
}

pub fn selected_benchmarks(request: &Request) -> Result<Vec<ImbBenchmark>> {
    let program = ImbProgram::of(request);
    let names = given_names(request, &[INCLUDE, NAMED, INPUT]);
    let mut selected: Vec<_> = names.iter().filter_map(|name| find(program, name)).collect();
    if given_names(request, &[NAMED, INPUT]).is_empty() {
        selected.extend(program.benchmarks().iter().filter(|benchmark| benchmark.is_default));
    }
    for excluded in given_names(request, &[EXCLUDE]) {
        selected.retain(|benchmark| !benchmark.name.eq_ignore_ascii_case(excluded));
    }
    if selected.is_empty() {
        let message = unknown_names_message(request);
        return Err(Error::usage(message.unwrap_or("-exclude leaves no benchmark to run".into())));
    }
    Ok(selected.into_iter().unique_by(|benchmark| benchmark.name).collect())
}
