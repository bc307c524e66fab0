//! Chalin's own tools, which the core answers itself.

use std::collections::BTreeSet;

use futures::future::LocalBoxFuture;

use crate::features::agents::rights::Rights;
use crate::host::message::ToolCall;
use crate::host::tools::ToolSpec;
use crate::kernel::layout::Layout;

pub trait Toolbox {
    /// The tools that these rights grant.
    fn specs(&self, rights: &Rights) -> Vec<ToolSpec>;
    /// Whether this tool changes nothing, so that it can run beside other calls.
    fn only_reads(&self, name: &str) -> bool;
    /// The text for the model, or what went wrong.
    fn call<'a>(&'a self, call: ToolCall<'a>, caller: Caller<'a>) -> LocalBoxFuture<'a, Result<String, String>>;
    /// Takes note of what a step is told from outside while it works.
    fn hear(&self, words: &str);
    /// What is stored on the route's feature by now, or nothing.
    fn feature_notes(&self) -> LocalBoxFuture<'_, String>;
}

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub agent: &'a str,
    /// The step, as the user knows it.
    pub label: &'a str,
    pub knows_project: bool,
    /// The tree that it works in.
    pub layout: &'a Layout,
    /// The files that the step has read, by their real paths in the main tree.
    pub files_read: &'a BTreeSet<String>,
}
