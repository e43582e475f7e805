//! Writes JUnit XML, which CI servers display as test results.

use crate::dataset::Basis;
use itertools::Itertools;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use std::io;

pub struct Suite {
    pub name: String,
    /// What the suite's verdicts rest on.
    pub basis: Basis,
    pub tests: Vec<Test>,
}

pub struct Test {
    pub class: String,
    pub name: String,
    /// It is `None` for a test that passed.
    pub defect: Option<Defect>,
}

/// How a test did not pass.
pub struct Defect {
    pub kind: DefectKind,
    pub message: String,
    pub details: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefectKind {
    /// The test ran, and its answer was wrong.
    Failure,
    /// The test could not give an answer.
    Error,
    Skipped,
}

impl Defect {
    pub fn new(kind: DefectKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), details: String::new() }
    }
}

impl DefectKind {
    fn element(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }
}

type Xml = Writer<Vec<u8>>;

pub fn document(suites: &[Suite]) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    write_document(&mut xml, suites).expect("writing to memory does not fail");
    String::from_utf8(xml.into_inner()).expect("all of it is text") + "\n"
}

fn write_document(xml: &mut Xml, suites: &[Suite]) -> io::Result<()> {
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .write_inner_content(|xml| suites.iter().try_for_each(|suite| write_suite(xml, suite)))?;
    Ok(())
}

fn write_suite(xml: &mut Xml, suite: &Suite) -> io::Result<()> {
    let count = |kind: DefectKind| {
        let defects = suite.tests.iter().flat_map(|test| &test.defect);
        defects.filter(|defect| defect.kind == kind).count().to_string()
    };
    xml.create_element("testsuite")
        .with_attribute(("name", &*legal(&suite.name)))
        .with_attribute(("tests", &*suite.tests.len().to_string()))
        .with_attribute(("failures", &*count(DefectKind::Failure)))
        .with_attribute(("errors", &*count(DefectKind::Error)))
        .with_attribute(("skipped", &*count(DefectKind::Skipped)))
        .write_inner_content(|xml| {
            write_basis(xml, &suite.basis)?;
            suite.tests.iter().try_for_each(|test| write_test(xml, test))
        })?;
    Ok(())
}

fn write_basis(xml: &mut Xml, basis: &Basis) -> io::Result<()> {
    let properties = [
        ("hosts", basis.hosts.iter().join(",")),
        ("backends", basis.backends.iter().join(",")),
        ("transports", basis.transports.iter().join(",")),
        ("basis", basis.statement.clone()),
    ];
    xml.create_element("properties").write_inner_content(|xml| {
        for (name, value) in &properties {
            let attributes = [("name", *name), ("value", &legal(value))];
            xml.create_element("property").with_attributes(attributes).write_empty()?;
        }
        Ok(())
    })?;
    Ok(())
}

fn write_test(xml: &mut Xml, test: &Test) -> io::Result<()> {
    let element = xml
        .create_element("testcase")
        .with_attribute(("classname", &*legal(&test.class)))
        .with_attribute(("name", &*legal(&test.name)));
    let Some(defect) = &test.defect else {
        element.write_empty()?;
        return Ok(());
    };
    element.write_inner_content(|xml| {
        xml.create_element(defect.kind.element())
            .with_attribute(("message", &*legal(&defect.message)))
            .write_text_content(BytesText::new(&legal(&defect.details)))?;
        Ok(())
    })?;
    Ok(())
}

/// Replaces the characters that XML cannot hold, even escaped.
fn legal(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}
