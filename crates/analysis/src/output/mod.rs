//! Writes text, tables and JUnit XML for the views.

pub mod cases;
pub mod junit;
pub mod table;
pub mod text;
