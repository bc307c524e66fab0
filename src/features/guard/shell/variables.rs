//! Setting a variable, which can change what every later program does.

use super::arguments::{Arg, listed};
use super::judge::Judge;
use super::{Access, Class, parser};
use crate::kernel::config::environment;

/// Variables that change how a program reports, and never what it runs.
const HARMLESS_VARIABLES: &str = "CI LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ TERM COLUMNS \
    LINES NO_COLOR FORCE_COLOR CLICOLOR NODE_ENV NODE_NO_WARNINGS RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR CGO_ENABLED \
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED";

/// Upper-case names that scripts use for their own values, and that mean nothing to a shell.
const SCRATCH_VARIABLES: &str =
    "BASE BRANCH COUNT DIR F FILE FILES LOG N NAME OUT PATTERN PORT REF ROOT SRC TARGET URL";

impl Judge<'_> {
    /// `is_exported` when a program gets the variable in its environment.
    pub fn assign(&mut self, name: &str, value: &Arg, is_exported: bool) {
        // Upper-case names may be exported already, as PATH is. So may a few lower-case ones.
        let is_lower_case = parser::is_name(name)
            && !name.contains(char::is_uppercase)
            && !name.starts_with("npm_")
            && !name.ends_with("_proxy");
        let is_local = !is_exported && (is_lower_case || listed(SCRATCH_VARIABLES, name));
        // In a loop, what was judged with the old value may run again with the new one.
        let upsets_judged = self.variables.remove(name).is_some() && !self.runs_once;
        let is_plain_pager = matches!(name, "PAGER" | "GIT_PAGER") && (value.is("cat") || value.is(""));
        if name == environment::CHILD {
            self.forbid_another_pi();
        } else if name == "PYTHONPATH"
            && value.literal().is_some_and(|folders| !folders.starts_with('/') && !folders.contains(".."))
        {
            self.raise(Class::Check, "PYTHONPATH makes Python run the project's code");
        } else if upsets_judged || !(is_local || is_plain_pager || listed(HARMLESS_VARIABLES, name)) {
            self.raise(Class::Changes, format!("setting {name} can change what a program does"));
        }
        if !is_exported {
            self.use_path(value, Access::Read);
        }
    }
}
