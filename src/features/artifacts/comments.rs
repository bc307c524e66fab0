//! Rewriting a document that the user has commented. Only the values that differ are touched.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstRootNode};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::kernel::config::file::input;

/// The text `before`, changed to say what `document` says. Nothing if it is plain JSON, which has no comments to keep.
pub(super) fn kept(before: &str, document: &Value) -> Option<String> {
    if serde_json::from_str::<IgnoredAny>(before).is_ok() {
        return None;
    }
    let root = CstRootNode::parse(before, &ParseOptions::default()).ok()?;
    change_object(&root.object_value_or_set(), document.as_object()?);
    Some(root.to_string())
}

fn change(node: CstNode, value: &Value) {
    match (&node, value) {
        (CstNode::Container(CstContainerNode::Object(object)), Value::Object(members)) => {
            change_object(object, members)
        }
        (CstNode::Container(CstContainerNode::Array(array)), Value::Array(items)) => change_array(array, items),
        _ if node.to_serde_value().as_ref() == Some(value) => {}
        _ => replace(node, input(value)),
    }
}

fn change_object(object: &CstObject, members: &Map<String, Value>) {
    let mut present = Vec::new();
    for property in object.properties() {
        let name = property.name().and_then(|name| name.decoded_value().ok()).unwrap_or_default();
        match (property.value(), members.get(&name)) {
            (Some(node), Some(value)) => change(node, value),
            _ => property.remove(),
        }
        present.push(name);
    }
    for (name, value) in members.iter().filter(|(name, _)| !present.contains(name)) {
        object.append(name, input(value));
    }
}

/// Entries are matched by position, since those of a feature's lists never move.
fn change_array(array: &CstArray, items: &[Value]) {
    let mut items = items.iter();
    for element in array.elements() {
        match items.next() {
            Some(item) => change(element, item),
            None => element.remove(),
        }
    }
    for item in items {
        array.append(input(item));
    }
}

fn replace(node: CstNode, value: CstInputValue) {
    match node {
        CstNode::Container(CstContainerNode::Object(it)) => it.replace_with(value),
        CstNode::Container(CstContainerNode::Array(it)) => it.replace_with(value),
        CstNode::Leaf(CstLeafNode::StringLit(it)) => it.replace_with(value),
        CstNode::Leaf(CstLeafNode::NumberLit(it)) => it.replace_with(value),
        CstNode::Leaf(CstLeafNode::BooleanLit(it)) => it.replace_with(value),
        CstNode::Leaf(CstLeafNode::NullKeyword(it)) => it.replace_with(value),
        CstNode::Leaf(CstLeafNode::WordLit(it)) => it.replace_with(value),
        _ => None,
    };
}
