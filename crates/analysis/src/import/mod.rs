//! The saved text of OSU's and Intel's benchmarks, as results. Each table is one launch.

mod imb;
mod log;
mod osu;
mod programs;
mod settings;
mod table;

use results::{CaseRecord, Results, Value};
use std::path::Path;
pub use table::Imported;
use table::{ROUNDING, SOURCE};

/// The tables in the text of `file`. Its name may tell what they leave out.
pub fn read(text: &str, file: &Path) -> Result<Imported, String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let (mut osu, mut imb) = (osu::Reader::new(&name), imb::Reader::default());
    let mut imported = Imported::default();
    for line in log::lines(text) {
        let at_line = |cause| format!("line {}: {cause}", line.number);
        osu.read(&line, &mut imported).map_err(at_line)?;
        imb.read(&line, &mut imported).map_err(at_line)?;
    }
    osu.finish(&mut imported);
    imb.finish(&mut imported)?;
    Ok(imported)
}

/// The program and version whose text a launch was read from, if it was.
pub fn source(launch: &Results) -> Option<&String> {
    launch.environment.runtime.get(SOURCE)
}

/// How far printing may have moved a case's headline figure.
pub fn rounding(case: &CaseRecord) -> f64 {
    if let Some(Value::Number(rounding)) = case.details.get(ROUNDING) { *rounding } else { 0.0 }
}
