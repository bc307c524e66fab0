//! The findings of `/chalin doctor`, as the features add them.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diagnostic::Diagnostic;
use crate::base::ids::ModelRef;
use crate::view::Finding;

/// In the order in which they are shown. A variant's name is its heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Config,
    Agents,
    Models,
    Tools,
    Sandbox,
    Folders,
    Git,
    Memory,
    Services,
}

#[derive(Default)]
pub struct Checkup {
    pub findings: BTreeMap<Area, Vec<Finding>>,
    /// The models that the features would call. Their servers are tried last.
    pub models: BTreeSet<ModelRef>,
}

impl Checkup {
    pub fn of(&mut self, area: Area) -> &mut Vec<Finding> {
        self.findings.entry(area).or_default()
    }

    pub fn add_broken_files<'a>(&mut self, area: Area, diagnostics: impl IntoIterator<Item = &'a Diagnostic>) {
        let finding = |it: &Diagnostic| {
            Finding::failed(it, format!("Correct {}. It is read again on the next prompt.", it.source))
        };
        self.of(area).extend(diagnostics.into_iter().map(finding));
    }
}
