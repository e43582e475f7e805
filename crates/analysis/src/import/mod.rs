//! Reads the saved text output of the OSU and Intel MPI benchmarks. Each table becomes one launch.

mod imb;
mod log;
mod osu;
mod osu_columns;
mod osu_settings;
mod programs;
mod record;
mod table;

pub use table::Imported;

use record::ROUNDING_KEY;
use results::{CaseRecord, Results, Value};
use std::path::Path;
use table::SOURCE_KEY;

/// Reads the tables in `text`. The name of its `file` may give settings that the tables do not print.
pub fn read(text: &str, file: &Path) -> Result<Imported, String> {
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut osu = osu::Reader::new(&file_name);
    let mut imb = imb::Reader::default();
    let mut imported = Imported::default();
    for line in log::lines(text) {
        let with_line_number = |cause: String| format!("line {}: {cause}", line.number);
        osu.read(&line, &mut imported).map_err(with_line_number)?;
        imb.read(&line, &mut imported).map_err(with_line_number)?;
    }
    osu.finish(&mut imported);
    imb.finish(&mut imported)?;
    Ok(imported)
}

/// The program and version that printed a launch, if the launch was imported.
pub fn source(launch: &Results) -> Option<&String> {
    launch.environment.runtime.get(SOURCE_KEY)
}

/// The largest error that printing may have added to a case's headline value.
pub fn rounding(case: &CaseRecord) -> f64 {
    match case.details.get(ROUNDING_KEY) {
        Some(Value::Number(rounding)) => *rounding,
        _ => 0.0,
    }
}
