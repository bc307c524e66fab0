//! What a step's checks show when they are run on other trees than its own.

use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};

use super::proof::Check;
use crate::base::text;
use crate::features::discovery::check_settings;
use crate::named_enum;

named_enum! {
    pub enum DoubtKind {
        FailingBefore = "failing-before",
        NeedsEditedTests = "needs-edited-tests",
        PassesWithoutFix = "passes-without-fix",
    }
}

/// It is journaled, so it is a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The checks that it is about.
    pub commands: Vec<String>,
    /// The tests, or the settings of checks, that it is about.
    pub files: Vec<String>,
}

impl Doubt {
    pub fn describe(&self) -> String {
        let commands = text::list(self.commands.iter().map(|command| format!("`{}`", text::one_line(command, 120))));
        let files = text::short_list(&self.files, 8);
        match self.kind {
            DoubtKind::FailingBefore => format!("{commands} failed before this step too"),
            DoubtKind::NeedsEditedTests if self.files.iter().any(|file| check_settings::may_hold_them(file)) => {
                format!("it changed how its checks run ({files}), and {commands} fails with the original files")
            }
            DoubtKind::NeedsEditedTests => {
                format!("it changed or deleted existing tests ({files}), and {commands} fails with the original ones")
            }
            DoubtKind::PassesWithoutFix => {
                format!("{commands} passes with its tests alone ({files}), so they do not prove its change to the code")
            }
        }
    }
}

pub trait Examiner {
    /// Takes the outcome of each of the step's checks, and journals and returns the doubts about them.
    fn doubts<'a>(&'a self, checks: &'a [Check]) -> LocalBoxFuture<'a, Vec<Doubt>>;
}
