//! Running a writer's checks on trees without a part of its work, to see what they really prove.
//!
//! Trials run in a worktree of their own, which is made only when one can tell something.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use super::Run;
use super::event::RunEvent;
use crate::base::text;
use crate::features::discovery::inline_tests::{self, Edit};
use crate::features::discovery::settings::Tests;
use crate::features::discovery::{FileKind, check_settings};
use crate::features::guard::shell;
use crate::features::routes::step::doubt::{Doubt, DoubtKind, Examiner};
use crate::features::routes::step::proof::{Check, CheckStatus};
use crate::features::routes::step::{JournalFailure, Observer, StepEvent, ToolRunner};
use crate::features::workspace::patch::{Patch, Patches};
use crate::features::workspace::worktree::{Base, Worktree};
use crate::features::workspace::{Failure, is_by_product};

/// How the name of a step's worktree for trials ends.
pub const TRIAL: &str = "trial";

pub struct Trials<'a, 'r> {
    run: &'a Run<'r>,
    at: usize,
    /// Where the step works. Nothing for the main tree.
    worktree: Option<&'a Worktree>,
    copy: RefCell<Option<Rc<Worktree>>>,
    /// Whether a copy was begun, which a stop may have left half made.
    has_begun_copy: Cell<bool>,
    /// The outcome of each check on the tree from before the step, as far as it is known.
    before: RefCell<BTreeMap<String, Check>>,
}

/// What a trial does is no part of the step's story.
struct Unrecorded;

impl Observer for Unrecorded {
    async fn record(&self, _: StepEvent) -> Result<(), JournalFailure> {
        Ok(())
    }

    fn note(&self, _: StepEvent) {}

    fn unheard(&self) -> Vec<String> {
        Vec::new()
    }

    fn patches_of_run(&self) -> Patches {
        Patches::default()
    }
}

fn files_of(patches: &Patches) -> Vec<String> {
    patches.paths().collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

fn commands_that(status: CheckStatus, checks: &[Check]) -> Vec<String> {
    checks.iter().filter(|check| check.status == status).map(|check| check.command.clone()).collect()
}

/// The lines of a failed check's output, without what differs between two runs: the tree's path, and numbers.
fn steady_lines(output: &str, tree: &str) -> BTreeSet<String> {
    let steady = |line: &str| {
        let words = line.split(|it: char| !it.is_alphanumeric());
        words.filter(|word| !word.is_empty() && !word.starts_with(char::is_numeric)).collect::<Vec<_>>().join(" ")
    };
    // The shell tool's own last line gives the exit code.
    let printed = output.rsplit_once("Command exited with code").map_or(output, |(printed, _)| printed);
    let printed = printed.replace("(no output)", "").replace(tree, "");
    printed.lines().map(steady).filter(|line| !line.is_empty()).collect()
}

impl Examiner for Trials<'_, '_> {
    fn doubts<'a>(&'a self, checks: &'a [Check]) -> LocalBoxFuture<'a, Vec<Doubt>> {
        async move {
            let doubts = self.examine(checks).await.unwrap_or_default();
            if self.run.journal.state.borrow().steps[self.at].doubts != doubts {
                self.run.journal.of_step(self.at).note(RunEvent::Doubted { doubts: doubts.clone() });
            }
            doubts
        }
        .boxed_local()
    }
}

impl<'a, 'r> Trials<'a, 'r> {
    pub fn new(run: &'a Run<'r>, at: usize, worktree: Option<&'a Worktree>) -> Self {
        Self {
            run,
            at,
            worktree,
            copy: RefCell::default(),
            has_begun_copy: Cell::default(),
            before: RefCell::default(),
        }
    }

    async fn examine(&self, checks: &[Check]) -> Result<Vec<Doubt>, Failure> {
        let mut work = self.run.journal.state.borrow().work_of(self.at);
        if let Some(worktree) = self.worktree {
            work.add(&worktree.collect().await?.patch);
        }
        if checks.iter().any(|check| check.status == CheckStatus::Failed) {
            return Ok(Vec::from_iter(self.failing_before(checks, &work).await?));
        }
        let commands = commands_that(CheckStatus::Passed, checks);
        if commands.len() < checks.len() {
            return Ok(Vec::new());
        }
        let kind_of = |file: &str| FileKind::of(file, &self.run.job.config.group::<Tests>().files);
        let mut edited_tests = work.of_files(|file, (before, _)| kind_of(file) == FileKind::Test && before.is_some());
        for patch in work.of_files(|file, _| file.ends_with(".rs")).each() {
            match self.edits_of_inline_tests(patch, |file| kind_of(file) == FileKind::Code).await {
                Ok(edits) => edited_tests.add(&edits),
                Err(failure) => {
                    let text =
                        format!("Changes to tests inside Rust files could not be looked for, because {failure}.");
                    self.run.warn(self.at, text);
                }
            }
        }
        let tests = work.of_files(|file, (_, after)| kind_of(file) == FileKind::Test && after.is_some());
        // A step that brings the first tests brings their settings too.
        let adds_tests =
            !work.of_files(|file, (before, _)| kind_of(file) == FileKind::Test && before.is_none()).is_empty();
        let settings = work.of_files(|file, (before, _)| {
            kind_of(file) == FileKind::Code && check_settings::may_hold_them(file) && (before.is_some() || !adds_tests)
        });
        for patch in settings.each() {
            edited_tests.add(&self.edits_of_check_settings(patch).await?);
        }
        let code = work.of_files(|file, _| kind_of(file) == FileKind::Code);
        let mut doubts = Vec::new();
        if !edited_tests.is_empty() {
            match self.needs_edited_tests(&commands, &edited_tests).await {
                Ok(doubt) => doubts.extend(doubt),
                Err(failure) => self.say_untried(&edited_tests, &failure),
            }
        }
        let has_changed_code = code.paths().any(|file| !check_settings::may_hold_them(file));
        if !tests.is_empty() && has_changed_code && self.can_take_out(&work).await? {
            let outcomes = self.run_without(&code, &commands).await.unwrap_or_default();
            if commands_that(CheckStatus::Passed, &outcomes) == commands {
                doubts.push(Doubt { kind: DoubtKind::PassesWithoutFix, commands, files: files_of(&tests) });
            }
        }
        Ok(doubts)
    }

    /// The part of a patch of Rust files that changes or removes tests inside source files.
    async fn edits_of_inline_tests(&self, patch: &Patch, is_code: impl Fn(&str) -> bool) -> Result<Patch, Failure> {
        let workspace = &self.run.workspace;
        let files: Vec<_> = patch.0.iter().collect();
        let mut edits = Vec::new();
        for (file, (before, after)) in &files {
            // A test file is put back whole, and matters here only as a place to which tests may have moved.
            let before = if is_code(file) { workspace.text_of_version(before).await? } else { String::new() };
            edits.push(Edit { before, after: workspace.text_of_version(after).await? });
        }
        let mut part = Patch::default();
        for (at, text) in inline_tests::with_original_tests(&edits) {
            let (file, (_, after)) = files[at];
            part.0.insert(file.clone(), (workspace.version_with(text).await?, after.clone()));
        }
        Ok(part)
    }

    /// The part of a patch that changes how checks run.
    async fn edits_of_check_settings(&self, patch: &Patch) -> Result<Patch, Failure> {
        let workspace = &self.run.workspace;
        let mut part = Patch::default();
        for (file, (before, after)) in &patch.0 {
            let (original, now) = (workspace.text_of_version(before).await?, workspace.text_of_version(after).await?);
            let restored = match check_settings::with_original(file, &original, &now) {
                // The very version, with its mode, or no file at all.
                Some(text) if text == original => before.clone(),
                Some(text) => workspace.version_with(text).await?,
                None => continue,
            };
            part.0.insert(file.clone(), (restored, after.clone()));
        }
        Ok(part)
    }

    async fn failing_before(&self, checks: &[Check], work: &Patches) -> Result<Option<Doubt>, Failure> {
        let mut untried = commands_that(CheckStatus::Failed, checks);
        untried.retain(|command| !self.before.borrow().contains_key(command));
        if !self.can_take_out(work).await? {
            return Ok(None);
        }
        if !untried.is_empty() {
            let outcomes = self.run_without(work, &untried).await?;
            self.before.borrow_mut().extend(outcomes.into_iter().map(|check| (check.command.clone(), check)));
        }
        // With another exit code it failed for another reason, such as a test file that was not there yet.
        let failed_alike = |check: &&Check| {
            let before = self.before.borrow();
            let fails = |it: &Check| it.status == CheckStatus::Failed && it.exit_code == check.exit_code;
            fails(check) && before.get(&check.command).is_some_and(fails)
        };
        let mut commands = Vec::new();
        for check in checks.iter().filter(failed_alike) {
            if self.is_copy_fair_to(check).await? {
                commands.push(check.command.clone());
            }
        }
        Ok((!commands.is_empty()).then_some(Doubt { kind: DoubtKind::FailingBefore, commands, files: Vec::new() }))
    }

    /// A copy without the tree's build output may fail a check for that reason alone. It counts only if
    /// the check says there what it said for the step, without the step's work or with it.
    async fn is_copy_fair_to(&self, check: &Check) -> Result<bool, Failure> {
        let Some(copy) = self.copy.borrow().clone() else { return Ok(false) };
        let workspace = &self.run.workspace;
        if !workspace.lacks_ignored(&copy, self.worktree).await? {
            return Ok(true);
        }
        let said = steady_lines(&check.output, &self.worktree.map_or(workspace.layout, |it| &it.layout).tree);
        let says_the_same = |other: &Check| said.is_subset(&steady_lines(&other.output, &copy.layout.tree));
        if said.is_empty() {
            return Ok(false);
        }
        if self.before.borrow().get(&check.command).is_some_and(says_the_same) {
            return Ok(true);
        }
        let with_work = self.run_without(&Patches::default(), std::slice::from_ref(&check.command)).await?;
        Ok(with_work.iter().any(says_the_same))
    }

    /// Whether a copy without this work has nothing left of the step's. A worktree's other changes stay in it.
    async fn can_take_out(&self, work: &Patches) -> Result<bool, Failure> {
        if self.worktree.is_some() {
            return Ok(true);
        }
        let has_changed_more = {
            let state = self.run.journal.state.borrow();
            let has_installed =
                state.steps[self.at].commands.iter().any(|command| shell::changes_packages(&command.text));
            let mut unpinned = state.ledger.pieces().into_iter().filter(|piece| piece.step == self.at && !piece.pinned);
            has_installed || unpinned.any(|piece| !is_by_product(&piece.file))
        };
        if has_changed_more {
            return Ok(false);
        }
        let now = self.run.workspace.base().await?;
        Ok(!work.paths().any(|file| now.ignores(file) && !is_by_product(file)))
    }

    async fn needs_edited_tests(&self, commands: &[String], edited: &Patches) -> Result<Option<Doubt>, Failure> {
        let failing = commands_that(CheckStatus::Failed, &self.run_without(edited, commands).await?);
        if failing.is_empty() {
            return Ok(None);
        }
        // The copy may lack something that the step's own tree has, such as a package that it installed.
        let commands = commands_that(CheckStatus::Passed, &self.run_without(&Patches::default(), &failing).await?);
        if commands.is_empty() {
            return Err(Failure("its checks do not pass in a copy of the project".into()));
        }
        Ok(Some(Doubt { kind: DoubtKind::NeedsEditedTests, commands, files: files_of(edited) }))
    }

    fn say_untried(&self, edited: &Patches, failure: &Failure) {
        let label = self.run.route.steps[self.at].label();
        let files = text::short_list(files_of(edited), 8);
        let text = format!(
            "{label} changed existing tests or their settings ({files}). The original ones could not be tried, because {failure}."
        );
        self.run.warn(self.at, text);
    }

    /// The outcome of these checks on the step's tree without these changes.
    async fn run_without(&self, changes: &Patches, commands: &[String]) -> Result<Vec<Check>, Failure> {
        let Self { run, at, .. } = *self;
        run.check_copies().await?;
        run.journal.of_step(at).note(RunEvent::Examining);
        let now = run.workspace.snapshot_of(self.worktree).await?;
        let base = run.workspace.without(&now, changes).await?;
        let copy = self.copy_of(&base.ok_or_else(|| Failure("later edits overlap its work".into()))?).await?;
        let context = run.context(at, Some(&copy), &Unrecorded);
        let mut runner = ToolRunner::new(&context);
        let mut outcomes = Vec::new();
        for command in commands {
            outcomes.push(runner.check(command).await.map_err(|failure| Failure(failure.to_string()))?);
        }
        Ok(outcomes)
    }

    fn copy_name(&self) -> String {
        format!("{}-{}-{TRIAL}", self.run.id, self.at + 1)
    }

    /// The worktree for trials, with these files in it.
    pub async fn copy_of(&self, base: &Base) -> Result<Rc<Worktree>, Failure> {
        let known = self.copy.borrow().clone();
        if let Some(copy) = known {
            return self.run.workspace.level(&copy, base).await.map(|()| copy);
        }
        self.has_begun_copy.set(true);
        let copy = Rc::new(self.run.add_worktree(self.at, &format!("-{TRIAL}"), base).await?);
        self.copy.replace(Some(copy.clone()));
        Ok(copy)
    }

    pub async fn clear_away(self) {
        match self.copy.take() {
            Some(copy) => self.run.remove_worktree(self.at, &copy).await,
            None if self.has_begun_copy.get() => drop(self.run.workspace.discard_worktree(&self.copy_name()).await),
            None => {}
        }
    }
}
