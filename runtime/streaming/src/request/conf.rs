//! Hadoop's configuration files.

use std::fs;
use std::path::Path;

use mrwasm_model::{Error, Result};
use roxmltree::{Document, Node};

/// The properties that have a value, in order.
pub(super) fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let refuse = |why: &dyn std::fmt::Display| {
        Error::usage(format!("cannot use -conf {}: {why}.", path.display()))
    };
    let text = fs::read_to_string(path).map_err(|error| refuse(&error))?;
    let document = Document::parse(&text).map_err(|error| refuse(&error))?;
    let root = document.root_element();
    if !root.has_tag_name("configuration") {
        return Err(refuse(&"its outermost element is not <configuration>"));
    }
    let mut properties = Vec::new();
    for element in root.children().filter(Node::is_element) {
        if !element.has_tag_name("property") {
            let name = element.tag_name().name();
            return Err(refuse(&format!(
                "only <property> is supported, not <{name}>"
            )));
        }
        properties.extend(part(element, "name").zip(part(element, "value")));
    }
    Ok(properties)
}

/// Hadoop takes it as a child or as an attribute.
fn part(property: Node<'_, '_>, name: &str) -> Option<String> {
    let child = property.children().find(|it| it.has_tag_name(name));
    let pieces = |it: Node<'_, '_>| {
        it.children()
            .filter(Node::is_text)
            .flat_map(|it| it.text())
            .collect()
    };
    child
        .map(pieces)
        .or(property.attribute(name).map(String::from))
}
