//! git, whose class depends on the subcommand and its flags.

use super::arguments::{Arg, after_flags, any_flag, listed, operands};
use super::judge::Judge;
use super::programs::values_of;
use super::{Access, Class, Hazard, Setting};
use crate::base::path;

const READERS: &str = "status log diff show blame annotate grep shortlog describe whatchanged ls-files ls-tree cat-file rev-parse \
    rev-list merge-base show-ref show-branch for-each-ref name-rev diff-tree diff-index diff-files range-diff cherry \
    check-ignore check-attr count-objects version";
/// These add to the repository or fetch into it, and lose nothing.
const ADDERS: &str = "add commit mv rm init clone fetch pull merge cherry-pick revert apply am format-patch archive bisect ls-remote \
    branch tag checkout switch restore reset stash remote worktree submodule notes hash-object fsck clean";
/// These change files or the index, and no branch, tag or stash.
const ONLY_FILES: &str = "add mv rm apply restore clean init clone archive format-patch hash-object";
const NEED_REMOTE: &str = "push send-email send-pack pull fetch";
const LISTING_SWITCHES: &str =
    "-a -r -v -vv -av -avv -l -n -i --all --remotes --verbose --list --show-current --no-color --no-abbrev";
const LISTING_VALUES: &str = "--contains --no-contains --merged --no-merged --points-at --sort --format";

impl Judge<'_> {
    pub fn git(&mut self, args: &[Arg]) {
        let switches = "--no-pager -P --no-optional-locks --literal-pathspecs --no-replace-objects --version";
        let Some(command) = after_flags(args, switches, "-C -c") else {
            return self.raise(Class::Dangerous, "`git` has a global option that is not understood");
        };
        let options = &args[..args.len() - command.len()];
        let is_cosmetic = |setting: &Arg| {
            setting.literal().map(str::to_lowercase).is_some_and(|it| {
                ["color.", "core.quotepath=", "user."].iter().any(|start| it.starts_with(start))
                    || it == "core.pager=cat"
            })
        };
        if options.iter().any(|option| option.is_flag() && option.text.len() > 2 && !option.text.starts_with("--"))
            || !values_of(options, "-c").into_iter().all(is_cosmetic)
        {
            self.raise(Class::Dangerous, "`git -c` can make git run any program");
        }
        let Some((subcommand, args)) = command.split_first() else { return };
        self.subshell(|judge| {
            values_of(options, "-C").into_iter().for_each(|folder| judge.change_folder(folder));
            judge.git_subcommand(subcommand.literal().unwrap_or("…"), args);
        });
    }

    /// A repository there is not the user's, unless the project or the home folder is there too.
    fn is_in_temp_folder(&self) -> bool {
        let Setting { temp, tree, home, .. } = self.setting;
        let is_scratch = |folder: &String| {
            [*temp, "/tmp"].iter().any(|temp| path::is_within(temp, folder))
                && ![tree, home].iter().any(|own| path::is_within(own, folder))
        };
        !self.is_folder_unknown && self.folders.iter().all(is_scratch)
    }

    fn git_subcommand(&mut self, subcommand: &str, args: &[Arg]) {
        let name = format!("git {subcommand}");
        if listed(READERS, subcommand) || only_lists(subcommand, args) {
            let letters = if subcommand == "grep" { "O" } else { "" };
            // After `--` nothing is a flag, unless the flag before it takes `--` for its value.
            let ends_flags =
                |at: &usize| args[*at].is("--") && (*at == 0 || (!args[at - 1].is_flag() && args[at - 1].is_known));
            let flags = &args[..(0..args.len()).find(ends_flags).unwrap_or(args.len())];
            self.output_flags(flags, "");
            self.unless_flags(&name, flags, letters, "output ext-diff open-files-in-pager help");
            let access = if listed("status ls-files ls-tree check-ignore check-attr", subcommand) {
                Access::List
            } else {
                Access::Read
            };
            for operand in operands(args, "-e -S -G --grep")
                .into_iter()
                .skip(usize::from(subcommand == "grep" && !any_flag(args, "e", "")))
            {
                // `HEAD:.env` shows the file too.
                let path = operand.text.split_once(':').map_or(operand.text.as_str(), |(_, path)| path);
                self.use_path(&Arg { text: path.into(), ..operand.clone() }, access);
            }
            return;
        }
        self.output_flags(args, "o");
        self.note_git(subcommand, args);
        self.verdict.writes_git = true;
        let hazard = self.git_discard(subcommand, args);
        let names_files = matches!(hazard, Hazard::Discards(_)) || args.windows(2).any(|pair| pair[0].is("--"));
        let restores_files = listed("checkout reset", subcommand) && names_files;
        let is_scratch = self.is_in_temp_folder();
        self.verdict.changes_history |= !restores_files && !is_scratch && !listed(ONLY_FILES, subcommand);
        let made_folder = match (subcommand, operands(args, "-b --branch --depth").as_slice()) {
            ("clone", [_, folder]) | ("init", [folder]) | ("worktree", [_, folder, ..]) => Some(*folder),
            _ => None,
        };
        made_folder.into_iter().for_each(|folder| self.use_path(folder, Access::Write));
        match danger(subcommand, args) {
            _ if subcommand == "config" && is_scratch && args.iter().all(|arg| arg.is_known && !arg.is_flag()) => {
                self.use_path(&Arg::known("."), Access::Write)
            }
            _ if subcommand == "config" => {
                self.raise(Class::Forbidden, "`git config` would write git's settings, which no step may change")
            }
            Some(danger) if listed(NEED_REMOTE, subcommand) => {
                self.endanger(Hazard::ReachesOut, format!("`{name}` {danger}"))
            }
            Some(danger) => self.endanger(hazard, format!("`{name}` {danger}")),
            None => self.classify(Class::Changes, format!("`{name}` changes the repository")),
        }
    }
}

/// The forms in which a subcommand that can change things only shows them.
fn only_lists(subcommand: &str, args: &[Arg]) -> bool {
    let first = args.first().map_or("", |arg| &arg.text);
    match subcommand {
        "branch" | "tag" => after_flags(args, LISTING_SWITCHES, LISTING_VALUES).is_some_and(|patterns| {
            let flags = &args[..args.len() - patterns.len()];
            let is_listing = flags.iter().any(|flag| flag.is("--list") || flag.is("-l"));
            let hides_flag = values_of(flags, LISTING_VALUES).into_iter().chain(patterns).any(Arg::is_flag);
            !hides_flag && (patterns.is_empty() || is_listing)
        }),
        "remote" => args.iter().all(|arg| arg.is("-v") || arg.is("--verbose")) || first == "get-url",
        "stash" => listed("list show", first),
        "worktree" => first == "list",
        "symbolic-ref" => matches!(after_flags(args, "--short -q", ""), Some([name]) if name.is("HEAD")),
        "apply" => first == "--check" && args[1..].iter().all(|patch| !patch.is_flag()),
        "submodule" => first == "status",
        "reflog" => {
            first == "show" || args.iter().all(|arg| arg.is_flag() || arg.is("HEAD") || arg.text.parse::<u32>().is_ok())
        }
        "config" => {
            match after_flags(
                args,
                "--get --get-all --get-regexp --list -l --local --global --show-origin --show-scope",
                "",
            ) {
                Some([]) => true,
                Some([key]) => key.literal().is_some_and(|key| key.contains('.') || key == "list"),
                Some([verb, key]) => verb.is("get") && !key.is_flag(),
                _ => false,
            }
        }
        _ => false,
    }
}

fn danger(subcommand: &str, args: &[Arg]) -> Option<&'static str> {
    let has = |letters, long_names| any_flag(args, letters, long_names);
    let first = args.first().map_or("", |arg| &arg.text);
    let overwrites_branch = |refspec: &Arg| refspec.text.starts_with(['+', ':']);
    let discards = match subcommand {
        "push" if has("fd", "force force-with-lease delete mirror prune") || args.iter().any(overwrites_branch) => {
            return Some("overwrites or deletes commits on another machine");
        }
        "push" | "send-email" | "send-pack" => return Some("sends commits to another machine"),
        "rebase" | "filter-branch" | "filter-repo" | "replace" | "update-ref" | "reflog" | "gc" | "prune" => true,
        _ if !listed(ADDERS, subcommand) => return Some("is not known to be safe"),
        "commit" => has("", "amend"),
        "apply" => has("R", "reverse"),
        "add" | "clone" => false,
        _ if args.iter().any(|arg| arg.may_hide_flag) => {
            return Some("has an argument that is known only when it runs");
        }
        // Without `-b`, nothing tells a branch from a file whose changes would be lost.
        "checkout" => {
            !args.iter().take_while(|arg| !arg.is("--")).any(|arg| arg.is("-b") || arg.is("-qb")) || has("f", "force")
        }
        "switch" => has("fC", "force force-create discard-changes"),
        "clean" => {
            !args.iter().any(|arg| arg.is("--dry-run") || listed("-n -nd -dn -ndx -nxd", &arg.text))
                || has("e", "exclude no-dry-run")
        }
        "reset" | "restore" => true,
        "stash" => first != "apply",
        "branch" => has("dDfMC", "delete force"),
        "tag" => has("df", "delete force"),
        "rm" => has("rf", "force") && !has("", "cached"),
        "pull" | "fetch" => has("rf", "rebase force") || args.iter().any(|refspec| refspec.text.starts_with('+')),
        "merge" | "cherry-pick" | "revert" | "am" => has("", "abort skip"),
        "remote" | "worktree" | "submodule" | "notes" | "bisect" => {
            listed("remove rm prune set-url deinit foreach run", first) || has("f", "force")
        }
        _ => false,
    };
    discards.then_some("can discard work or rewrite history")
}
