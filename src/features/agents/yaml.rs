//! YAML as a small tree of texts, with limits that keep a hostile file cheap.

use std::collections::HashMap;

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MAX_DEPTH: usize = 32;
/// How much text anchors and aliases may copy in all, each node counting as 32 bytes more.
const MAX_COPIED: usize = 1 << 20;

/// Scalars stay text, so that a name like `no` or a model like `4.10` is not taken for another type.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// Empty for null.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Debug, PartialEq)]
pub enum YamlError {
    Invalid,
    Excessive,
}

impl Node {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text.trim()) } else { None }
    }

    fn weight(&self) -> usize {
        32 + match self {
            Self::Text(text) => text.len(),
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(entries) => entries.iter().map(|(key, value)| key.len() + value.weight()).sum(),
        }
    }
}

/// Reads the documents of one file, which share one allowance for copies.
#[derive(Default)]
pub struct Reader {
    anchors: HashMap<usize, Node>,
    copied: usize,
}

type Events<'a> = Parser<std::str::Chars<'a>>;

impl Reader {
    pub fn read(&mut self, text: &str) -> Result<Node, YamlError> {
        self.anchors.clear();
        let mut events = Parser::new_from_str(text);
        let root = self.node(&mut events, 0)?;
        // The second call runs to the end, where anything left over shows.
        match (root, self.node(&mut events, 0)?) {
            (root, None) => Ok(root.unwrap_or(Node::Map(Vec::new()))),
            _ => Err(YamlError::Invalid),
        }
    }

    /// The next node, or nothing at the end of a collection or of the text.
    fn node(&mut self, events: &mut Events, depth: usize) -> Result<Option<Node>, YamlError> {
        if depth > MAX_DEPTH {
            return Err(YamlError::Excessive);
        }
        let (node, anchor) = loop {
            match events.next_token().map_err(|_| YamlError::Invalid)?.0 {
                Event::Nothing | Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                Event::StreamEnd | Event::SequenceEnd | Event::MappingEnd => return Ok(None),
                Event::Alias(anchor) => {
                    let node = self.anchors.get(&anchor).ok_or(YamlError::Invalid)?.clone();
                    self.charge(&node)?;
                    return Ok(Some(node));
                }
                Event::Scalar(text, style, anchor, _) => {
                    let is_null = style == TScalarStyle::Plain && matches!(text.as_str(), "~" | "null");
                    break (Node::Text(if is_null { String::new() } else { text }), anchor);
                }
                Event::SequenceStart(anchor, _) => break (Node::List(self.children(events, depth)?), anchor),
                Event::MappingStart(anchor, _) => {
                    let mut children = self.children(events, depth)?.into_iter();
                    let entries = std::iter::from_fn(|| {
                        Some((children.next()?.as_text().unwrap_or_default().to_owned(), children.next()?))
                    });
                    break (Node::Map(entries.collect()), anchor);
                }
            }
        };
        if anchor != 0 {
            self.charge(&node)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn children(&mut self, events: &mut Events, depth: usize) -> Result<Vec<Node>, YamlError> {
        std::iter::from_fn(|| self.node(events, depth + 1).transpose()).collect()
    }

    fn charge(&mut self, copy: &Node) -> Result<(), YamlError> {
        self.copied += copy.weight();
        if self.copied > MAX_COPIED { Err(YamlError::Excessive) } else { Ok(()) }
    }
}
