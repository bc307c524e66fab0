//! Where one step works and with what, and how the paths in its calls are pointed there.

use serde_json::Value;

use crate::base::path;
use crate::features::agents::rights::{Rights, Tool};
use crate::features::guard::settings::Safety;
use crate::features::guard::{self, Guard, Safeguards};
use crate::features::workspace::Workspace;
use crate::features::workspace::worktree::Worktree;
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::host::tools::Tools;
use crate::kernel::config::Config;
use crate::kernel::layout::Layout;

pub struct StepContext<'a, O> {
    pub host: &'a Host,
    pub workspace: &'a Workspace<'a>,
    /// Nothing if the step works in the main tree.
    pub worktree: Option<&'a Worktree>,
    pub config: &'a Config,
    pub observer: &'a O,
    /// How the user knows this step.
    pub label: String,
    pub rights: &'a Rights,
    pub safeguards: &'a Safeguards,
    /// The tools that the host has.
    pub tools: &'a Tools,
    /// Whether it goes on from a journal in which secrets were replaced by a marker.
    pub has_lost_secrets: bool,
    /// The trees in which its conversation took place before this step.
    pub former_trees: &'a [String],
}

impl<'a, O> StepContext<'a, O> {
    pub fn layout(&self) -> &'a Layout {
        self.worktree.map_or(self.workspace.layout, |worktree| &worktree.layout)
    }

    pub(super) fn has_shell(&self) -> bool {
        self.tools.available.iter().any(|tool| tool.name == Tool::Bash.name())
    }

    pub(super) fn guard(&'a self, rights: &'a Rights, asker: String) -> Guard<'a> {
        let guard = Guard::new(self.host, self.safeguards, self.layout(), self.config.group::<Safety>(), rights, asker);
        if self.worktree.is_some() { guard.in_worktree() } else { guard }
    }

    /// A reader's commands have a temp folder of their own, in which its file tools must find the same files.
    async fn in_private_temp(&self, named: &str) -> Option<String> {
        if self.rights.is_writer() {
            return None;
        }
        let own = self.safeguards.sandbox.private_temp(&self.label)?;
        let file = [&self.layout().facts.temp_dir, "/tmp"].into_iter().find_map(|temp| path::below(temp, named))?;
        let file = path::join(&own, file);
        let entry = self.host.stat(&file).await.ok()??;
        // Folders and empty files there are only mount points for the real temp folder's entries.
        (entry.kind == EntryKind::File && entry.size > 0).then_some(file)
    }

    /// A model that goes on from an earlier step may still use the paths of that step's worktree.
    fn without_former_trees(&self, typed: &str) -> String {
        let main = &self.workspace.layout.tree;
        self.former_trees.iter().fold(typed.into(), |typed, former| path::replace_folder(&typed, former, main))
    }

    /// A project's skill may be in an ignored folder, of which a worktree has no copy.
    async fn is_skill_missing_from(&self, worktree: &Worktree, tool: Tool, named: &str) -> bool {
        let is_skill = !matches!(tool, Tool::Edit | Tool::Write) && self.safeguards.skills.contains(named);
        let Some(copy) = worktree.counterpart(named).filter(|_| is_skill) else { return false };
        matches!(self.host.stat(&copy).await, Ok(None))
    }

    /// The arguments with an absolute path in this step's tree. The guard judges that path and the
    /// tool gets it, so no reading of the model's spelling can differ between the two.
    pub(super) async fn located(&self, tool: &str, arguments: &Value) -> Value {
        let mut arguments = arguments.clone();
        let (Some(tool), Some(members)) = (Tool::parse(tool), arguments.as_object_mut()) else { return arguments };
        let name = if tool == Tool::Bash { "command" } else { "path" };
        let typed = match members.get(name) {
            None | Some(Value::Null) if matches!(tool, Tool::Ls | Tool::Grep | Tool::Find) => ".",
            Some(Value::String(typed)) => typed,
            _ => return arguments,
        };
        let typed = &self.without_former_trees(typed);
        let moved = match (self.worktree, guard::absolute_path(typed, self.layout())) {
            (Some(worktree), _) if tool == Tool::Bash => worktree.redirect(typed),
            (None, _) if tool == Tool::Bash => typed.clone(),
            (_, Err(_)) => return arguments,
            (Some(worktree), Ok(named)) if self.is_skill_missing_from(worktree, tool, &named).await => named,
            (Some(worktree), Ok(named)) if !path::is_within(&worktree.layout.tree, &named) => {
                // The main tree can also be named through a link.
                let real = self.host.resolve(&named).await.ok().and_then(|real| worktree.counterpart(&real.path));
                worktree.counterpart(&named).or(real).unwrap_or(named)
            }
            (_, Ok(named)) => self.in_private_temp(&named).await.unwrap_or(named),
        };
        if let Some(worktree) =
            self.worktree.filter(|it| matches!(tool, Tool::Bash | Tool::Ls) || it.is_in_dependency(&moved))
        {
            // After a failure no command runs there, and the step fails.
            worktree.prepare(self.workspace.layout, self.config).await.ok();
        }
        members.insert(name.into(), moved.into());
        arguments
    }
}
