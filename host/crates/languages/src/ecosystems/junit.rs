//! Reads JUnit XML, in the dialects that runners write.

use std::collections::HashMap;

use quick_xml::encoding::DecodingReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::results::{Collector, Outcome, Reason, TestResult, TestResults};
use super::tree::Tree;

pub struct Case {
    /// The class, or else the innermost suite.
    pub class: String,
    pub name: String,
    pub file: String,
    /// That of the innermost suite which has one.
    pub suite_file: String,
    pub outcome: Outcome,
    /// The type of its failure.
    pub error: String,
    pub message: String,
}

struct Suite {
    name: String,
    file: String,
}

/// The report of a runner of which nothing else is known.
pub fn parse(xml: impl AsRef<[u8]>, tree: &Tree) -> Result<TestResults, Reason> {
    let mut collector = Collector::default();
    let mut files = HashMap::new();
    for case in cases(xml)? {
        let file = files
            .entry((case.file.clone(), case.class.clone()))
            .or_insert_with(|| file_of(&case, tree));
        let id = if case.class.is_empty() {
            case.name
        } else {
            format!("{}::{}", case.class, case.name)
        };
        let test = TestResult {
            outcome: case.outcome,
            file: file.clone(),
            message: case.message,
        };
        collector.add(&tree.without_roots(&id), test);
    }
    Ok(collector.results)
}

fn file_of(case: &Case, tree: &Tree) -> Option<String> {
    let path = if case.file.is_empty() {
        &case.class
    } else {
        &case.file
    };
    tree.find(&tree.without_roots(path))
}

pub fn cases(xml: impl AsRef<[u8]>) -> Result<Vec<Case>, Reason> {
    read_cases(xml.as_ref()).map_err(|error| format!("the report is not JUnit XML: {error}"))
}

fn read_cases(xml: &[u8]) -> anyhow::Result<Vec<Case>> {
    let mut reader = Reader::from_reader(DecodingReader::new(xml));
    reader.config_mut().expand_empty_elements = true;
    let mut cases = Vec::new();
    let mut suites: Vec<Suite> = Vec::new();
    let mut open: Option<Case> = None;
    let mut has_suite = false;
    let (mut event_buffer, mut text_buffer) = (Vec::new(), Vec::new());
    loop {
        event_buffer.clear();
        text_buffer.clear();
        let is_first = reader.buffer_position() == 0;
        match reader.read_event_into(&mut event_buffer)? {
            Event::Decl(declaration) if is_first => {
                // The first bytes tell UTF-16, which .NET also declares in files that are UTF-8.
                let declared = declaration.encoder();
                if let Some(encoding) = declared.filter(|encoding| encoding.is_ascii_compatible()) {
                    reader.get_mut().set_encoding(encoding);
                }
            }
            Event::Start(tag) => match (tag.local_name().as_ref(), &mut open) {
                ("testsuite" | "testsuites", _) => {
                    has_suite = true;
                    suites.push(Suite {
                        name: attribute(&tag, "name")?,
                        file: attribute(&tag, "file")?,
                    });
                }
                ("testcase", None) => open = Some(start_case(&tag, &suites)?),
                (kind @ ("failure" | "error" | "skipped"), Some(case)) => {
                    let body = reader
                        .read_text_into(tag.name(), &mut text_buffer)?
                        .into_inner();
                    if case.outcome == Outcome::Failed {
                        continue;
                    }
                    case.outcome = match kind {
                        "skipped" => Outcome::Skipped,
                        _ => Outcome::Failed,
                    };
                    case.error = attribute(&tag, "type")?;
                    case.message = attribute(&tag, "message")?;
                    if case.message.is_empty() {
                        case.message = plain_text(&body);
                    }
                }
                _ => {}
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "testsuite" | "testsuites" => {
                    suites.pop();
                }
                "testcase" => {
                    if let Some(case) = open.take() {
                        cases.push(case);
                    }
                }
                _ => {}
            },
            Event::Eof => break,
            _ => {}
        }
    }
    anyhow::ensure!(has_suite, "it has no <testsuite>");
    anyhow::ensure!(suites.is_empty() && open.is_none(), "it is cut short");
    Ok(cases)
}

fn start_case(tag: &BytesStart, suites: &[Suite]) -> anyhow::Result<Case> {
    let mut class = attribute(tag, "classname")?;
    if let Some(suite) = suites.last().filter(|_| class.is_empty()) {
        class.clone_from(&suite.name);
    }
    let with_file = suites.iter().rfind(|suite| !suite.file.is_empty());
    // GoogleTest and CTest mark a disabled test in this way alone.
    let outcome = match attribute(tag, "status")?.as_str() {
        "notrun" | "disabled" | "skipped" => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    Ok(Case {
        class,
        name: attribute(tag, "name")?,
        file: attribute(tag, "file")?,
        suite_file: with_file.map(|it| it.file.clone()).unwrap_or_default(),
        outcome,
        error: String::new(),
        message: String::new(),
    })
}

fn attribute(tag: &BytesStart, name: &str) -> anyhow::Result<String> {
    let Some(attribute) = tag.try_get_attribute(name)? else {
        return Ok(String::new());
    };
    Ok(attribute.normalized_value(XmlVersion::Implicit1_0)?.into())
}

fn plain_text(body: &str) -> String {
    match body.trim().strip_prefix("<![CDATA[") {
        Some(data) => data.trim_end_matches("]]>").to_owned(),
        None => quick_xml::escape::unescape(body)
            .unwrap_or(body.into())
            .into(),
    }
}
