//! Writes text, tables and JUnit XML for the commands that analyse results.

pub mod cases;
pub mod junit;
pub mod table;
pub mod text;
