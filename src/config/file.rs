//! Reading and changing a config file. Comments, trailing commas and unknown keys survive both.

use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::{Map, Value};

use super::Layer;
use crate::base::diagnostic::Diagnostic;
use crate::host::files::{HAND_WRITTEN_LIMIT, ReadError, WriteMode};
use crate::host::{Host, HostError};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("it is not valid JSON ({0})")]
    Syntax(String),
    #[error("it must hold one JSON object, in braces")]
    NotAnObject,
    #[error("it is a link, and a project's files are not read through links")]
    Linked,
    #[error("{0}")]
    Host(#[from] HostError),
}

/// The user's own file may be a link, as dotfile managers make them. A project's may not.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Refuse,
}

/// A missing file is an empty layer. So is a broken one, with a diagnostic.
pub async fn load(host: &Host, path: &str, links: Links) -> (Layer, Vec<Diagnostic>) {
    match read(host, path, links).await.and_then(|text| parse(&text)) {
        Ok(document) => Layer::check(path, &document),
        Err(error) => (Layer::default(), vec![Diagnostic::new(path, format!("skipped, because {error}."))]),
    }
}

/// Sets one top-level switch in a project's file. A file that cannot be parsed is left alone.
pub async fn set_switch(host: &Host, path: &str, name: &str, value: bool) -> Result<(), FileError> {
    let text = read(host, path, Links::Refuse).await?;
    parse(&text)?;
    let root =
        CstRootNode::parse(&text, &ParseOptions::default()).map_err(|error| FileError::Syntax(error.to_string()))?;
    let object = root.object_value_or_set();
    // Of a key that stands twice the last one counts, so each is set.
    let is_named = |property: &_| {
        jsonc_parser::cst::CstObjectProp::name(property).is_some_and(|it| it.decoded_value().is_ok_and(|it| it == name))
    };
    let existing: Vec<_> = object.properties().into_iter().filter(is_named).collect();
    if existing.is_empty() {
        object.append(name, value.into());
    }
    existing.iter().for_each(|property| property.set_value(value.into()));
    let changed = root.to_string();
    Ok(host
        .write(path, if text.is_empty() { format!("{}\n", changed.trim_end()) } else { changed }, WriteMode::Replace)
        .await?)
}

async fn read(host: &Host, path: &str, links: Links) -> Result<String, FileError> {
    if links == Links::Refuse {
        let resolved = host.resolve(path).await?;
        if resolved.exists && resolved.path != path {
            return Err(FileError::Linked);
        }
    }
    Ok(host.read_text(path, HAND_WRITTEN_LIMIT).await?.unwrap_or_default())
}

fn parse(text: &str) -> Result<Map<String, Value>, FileError> {
    match parse_to_serde_value(text, &ParseOptions::default()) {
        Ok(Value::Object(document)) => Ok(document),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(FileError::NotAnObject),
        Err(error) => Err(FileError::Syntax(error.to_string())),
    }
}
