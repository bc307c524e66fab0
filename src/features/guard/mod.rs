//! Decides whether one tool call of one step may run, and asks the user where that is theirs to say.

mod command;
pub(crate) mod consents;
mod credentials;
mod paths;
mod reach;
mod refusal;
mod safeguards;
pub(crate) mod secrets;
pub mod settings;
pub mod shell;
mod skills;
mod survey;

use std::cell::RefCell;
use std::collections::BTreeSet;

use self::consents::{Concern, Grant, Question};
pub use self::credentials::is_credential_file;
use self::paths::Place;
pub use self::paths::{PROTECTED, absolute_path};
pub use self::reach::{Discarding, Named, Reach};
pub use self::refusal::Refusal;
pub use self::safeguards::Safeguards;
use self::settings::Safety;
use self::shell::Access;
pub use self::skills::SkillFiles;
use crate::base::{path, text};
use crate::features::agents::rights::{Rights, Tool};
use crate::features::sandbox::Confinement;
use crate::host::Host;
use crate::host::files::{Resolved, Stat};
use crate::host::message::{Block, ToolCall};
use crate::kernel::layout::Layout;

/// What an allowed call may do to the tree.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Reads,
    ReadsFile(String),
    /// It needs this path, which is not there. It is not run, since a tool might try other spellings that were not judged.
    FindsNothing(String),
    WritesFile(String),
    /// It may change anything, and is known to change this.
    Unknown(Box<Reach>),
}

impl Effect {
    pub fn may_write(&self) -> bool {
        matches!(self, Self::WritesFile(_) | Self::Unknown(_))
    }
}

/// The terms on which a call may run.
pub struct Permit {
    pub effect: Effect,
    /// Nothing for a call that does not run in the sandbox.
    pub confinement: Option<Confinement>,
    /// All that the user has allowed it.
    pub grants: Vec<Grant>,
    /// For a writer's command in the main tree whose parts can be watched one by one.
    pub parts: Option<shell::Parts>,
}

pub struct Guard<'a> {
    host: &'a Host,
    safeguards: &'a Safeguards,
    layout: &'a Layout,
    safety: &'a Safety,
    rights: &'a Rights,
    /// The step, as the user knows it.
    asker: String,
    /// Real paths that the user let this step read.
    readable: RefCell<BTreeSet<String>>,
    /// What this step has made in the temp folder, and so may use freely.
    scratch: RefCell<BTreeSet<String>>,
    is_in_worktree: bool,
}

impl<'a> Guard<'a> {
    pub fn new(
        host: &'a Host,
        safeguards: &'a Safeguards,
        layout: &'a Layout,
        safety: &'a Safety,
        rights: &'a Rights,
        asker: String,
    ) -> Self {
        Self {
            host,
            safeguards,
            layout,
            safety,
            rights,
            asker,
            readable: RefCell::default(),
            scratch: RefCell::default(),
            is_in_worktree: false,
        }
    }

    pub fn in_worktree(self) -> Self {
        Self { is_in_worktree: true, ..self }
    }

    /// `stakes` says what a command with that reach would do that cannot be taken back, as clauses.
    pub async fn check(
        &self,
        call: ToolCall<'_>,
        stakes: impl AsyncFn(&Reach) -> Vec<String>,
    ) -> Result<Permit, Refusal> {
        if let Some(problem) = call.malformed {
            return Err(Refusal::Malformed { problem: problem.into() });
        }
        if !self.rights.grants(call.name) {
            let tools = self
                .rights
                .tools
                .iter()
                .map(|tool| tool.name())
                .chain(self.rights.other_tools.iter().map(String::as_str));
            return Err(Refusal::NoSuchTool {
                tool: text::one_line(call.name, 60),
                granted: tools.map(str::to_owned).collect(),
            });
        }
        // Pi turns other types into text after this check, so only text is judged.
        let argument = |name, default| match &call.arguments[name] {
            serde_json::Value::Null => default,
            value => value.as_str(),
        };
        let required = |name: &'static str, default| {
            argument(name, default).ok_or_else(|| Refusal::MissingArgument { name: name.into() })
        };
        let effect = match Tool::ALL.iter().find(|tool| tool.name() == call.name) {
            None => Ok(Effect::Unknown(Box::new(Reach::of_arguments(call.arguments)))),
            Some(Tool::Bash) => return self.check_command(required("command", None)?, stakes).await,
            Some(tool @ (Tool::Edit | Tool::Write)) => self.check_write(required("path", None)?, *tool).await,
            Some(Tool::Read) => self.check_read(required("path", None)?, Access::Read).await,
            Some(Tool::Grep) => self.check_read(required("path", Some("."))?, Access::Read).await,
            Some(Tool::Ls | Tool::Find) => self.check_read(required("path", Some("."))?, Access::List).await,
        };
        Ok(Permit { effect: effect?, confinement: None, grants: self.grants(), parts: None })
    }

    /// What the user has allowed this step, or its whole run.
    pub fn grants(&self) -> Vec<Grant> {
        let own = self.readable.borrow().clone().into_iter().map(Grant::Reading);
        own.chain(self.safeguards.consents.granted()).collect()
    }

    async fn check_write(&self, argument: &str, tool: Tool) -> Result<Effect, Refusal> {
        let named = paths::absolute_path(argument, self.layout)?;
        let Resolved { path: real, exists } = self.host.resolve(&named).await?;
        match paths::place(&named, &real, Access::Write, self.layout) {
            Place::Protected(folder) => Err(protected(folder)),
            Place::Outside => Err(Refusal::OutsideProject { path: real, tree: self.layout.tree.clone() }),
            _ if tool == Tool::Edit && !exists => Ok(Effect::FindsNothing(named)),
            Place::Project | Place::Credential => Ok(Effect::WritesFile(real)),
        }
    }

    async fn check_read(&self, argument: &str, access: Access) -> Result<Effect, Refusal> {
        let named = paths::absolute_path(argument, self.layout)?;
        let real = self.host.resolve(&named).await?;
        if let Some(concern) = self.concern(&named, &real.path, access).await {
            let question = Question {
                title: format!("Let {} read this?", self.asker),
                subject: &real.path,
                concerns: &[concern],
                note: None,
                narrow_yes: Some("Allow for this step"),
            };
            self.safeguards.consents.obtain(self.host, self.layout.facts.has_ui, question).await?;
            self.readable.borrow_mut().insert(real.path.clone());
        }
        if !real.exists {
            return Ok(Effect::FindsNothing(named));
        }
        Ok(if access == Access::Read { Effect::ReadsFile(real.path) } else { Effect::Reads })
    }

    /// Why the user must be asked before this path is read, if they must.
    async fn concern(&self, named: &str, real: &str, access: Access) -> Option<Concern> {
        let grants = self.grants();
        let is_in = |grant: &Grant| matches!(grant, Grant::Reading(folder) if path::is_within(folder, real));
        let is_free = async || {
            let private_temp = self.safeguards.sandbox.private_temp(&self.asker);
            paths::is_installed_code(real, &self.layout.facts.home)
                || self.safeguards.skills.contains(real)
                || private_temp.is_some_and(|temp| path::is_within(&temp, real))
                || matches!(self.scratch_entry(real).await, Ok(Some(_)))
        };
        // Pi's bash tells the model to read the rest of a long output from such a file.
        let is_saved_output =
            path::parent(real) == Some(&self.layout.facts.temp_dir) && path::file_name(real).starts_with("pi-bash-");
        let grant = Grant::Reading(real.into());
        let text = match paths::place(named, real, access, self.layout) {
            _ if grants.contains(&grant) || is_saved_output => return None,
            Place::Credential => format!("{} may hold credentials", self.layout.display(real)),
            Place::Outside if !grants.iter().any(is_in) && !is_free().await => format!("{real} is outside the project"),
            _ => return None,
        };
        Some(Concern { grant, text })
    }

    /// Takes the lines of credential files out of what a search found.
    pub async fn screen_output(&self, call: ToolCall<'_>, grants: &[Grant], content: &mut [Block]) {
        let base = match Tool::parse(call.name) {
            Some(Tool::Grep) => {
                paths::absolute_path(call.arguments["path"].as_str().unwrap_or("."), self.layout).unwrap_or_default()
            }
            Some(Tool::Bash) => self.layout.facts.cwd.clone(),
            _ => return,
        };
        for block in content {
            let Some(output) = block.as_text() else { continue };
            // `item.key: 1` in a listing must not be taken for a file. `.env` is one, wherever the search ran.
            let files: BTreeSet<&str> = output.lines().filter_map(credentials::matched_file).collect();
            let paths: Vec<String> = files.iter().map(|file| path::resolve(&base, file)).collect();
            if paths.is_empty() {
                continue;
            }
            let entries = self.host.request(Stat { paths: paths.clone() }).await.unwrap_or_default();
            let is_secret = |at: usize| {
                (entries.get(at).is_none_or(Option::is_some) || path::file_name(&paths[at]).starts_with(".env"))
                    && !grants.contains(&Grant::Reading(paths[at].clone()))
            };
            let secret: BTreeSet<&str> =
                files.iter().enumerate().filter(|(at, _)| is_secret(*at)).map(|(_, file)| *file).collect();
            if let Some(screened) = credentials::withhold_matches(output, |file| secret.contains(file)) {
                *block = Block::text(screened);
            }
        }
    }
}

fn protected(folder: &str) -> Refusal {
    Refusal::Protected { folder: folder.into() }
}
