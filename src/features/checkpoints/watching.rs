//! One call of the primary agent, from before it runs until its changes are journaled.
//!
//! The call waits only for the look before it. The look after it is taken while the model thinks.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::{Rc, Weak};

use futures::future::{Either, join, select};
use serde::Deserialize;
use serde_json::Value;
use ts_rs::TS;

use super::findings::{elsewhere, events_of, events_of_command, leave_out_later_saves};
use super::journal::Event;
use super::parts::reach_of_each;
use super::queue::{Place, Queue};
use super::recorder::{Call, Recorder};
use crate::base::{path, text};
use crate::features::agents::rights::Tool;
use crate::features::guard::settings::Safety;
use crate::features::guard::shell::manifests::Manifests;
use crate::features::guard::shell::{self, Parts, Setting};
use crate::features::guard::{Reach, absolute_path};
use crate::features::routes::run::pruning::prune_if_due;
use crate::features::workspace::patch::Patch;
use crate::features::workspace::primary::Command;
use crate::features::workspace::sampling::Sampler;
use crate::features::workspace::{Failure, Workspace};
use crate::host::cancel::Cancel;
use crate::host::primary::{CallNews, RunCall};
use crate::host::session::{GetPrompts, SessionPrompt};
use crate::host::{Host, HostResult};
use crate::kernel::context::redact;
use crate::kernel::feature::Context;
use crate::kernel::layout::Layout;

/// The custom entry that stands in the conversation for a run which the user has started by a command.
pub const COMMAND_ENTRY: &str = "chalin-command";
/// The longest that a call waits for an earlier one's look, and for all that comes before it.
const MAX_QUEUED_MS: u64 = 600;
const MAX_WAIT_MS: u64 = 850;
/// Starting a process holds up Pi, so the look after a call lets the request with its result go first.
const YIELD_MS: u64 = 40;
/// Some disks keep times in whole seconds, or two.
const CLOCK_SLACK_MS: u64 = 2_000;
/// Upkeep waits until no call has come for this long.
const UPKEEP_DELAY_MS: u64 = 5_000;

/// A call of the primary agent, or of one of its scripts, that is about to run.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PrimaryCall {
    name: String,
    #[ts(type = "unknown")]
    arguments: Value,
    /// Whether its tool declares that it changes nothing, or only calls other tools.
    is_harmless: bool,
}

pub enum Action<'a> {
    Edit(&'a str),
    Command(&'a str),
    OtherTool(&'a PrimaryCall),
}

#[derive(Default)]
pub struct Watcher {
    recorder: RefCell<Option<Rc<Recorder>>>,
    /// Calls are looked after one by one, so that the next one and commands find each journaled.
    queue: Queue,
    /// Fires when someone begins to wait for the queue.
    hurry: RefCell<Cancel>,
    calls: Cell<u64>,
    /// When each command began that is not yet journaled.
    commands: RefCell<Vec<Weak<u64>>>,
    /// The changes whose versions the store may only have borrowed.
    unkept: RefCell<Vec<Patch>>,
}

/// One call, and what it is watched with.
struct Watching<'a> {
    cx: &'a Context,
    watcher: &'a Watcher,
    workspace: &'a Workspace<'a>,
    recorder: Rc<Recorder>,
    arrived_at: u64,
}

impl PrimaryCall {
    /// Nothing for a call that only reads, and for Chalin's own tools, whose changes are in their runs' journals.
    pub fn action(&self, cx: &Context) -> Option<Action<'_>> {
        match Tool::ALL.iter().find(|tool| tool.name() == self.name) {
            Some(Tool::Edit | Tool::Write) => {
                Some(self.arguments["path"].as_str().map_or(Action::OtherTool(self), Action::Edit))
            }
            Some(Tool::Bash) => {
                self.arguments["command"].as_str().filter(|command| !shell::only_reads(command)).map(Action::Command)
            }
            Some(Tool::Read | Tool::Grep | Tool::Find | Tool::Ls) => None,
            None => (!self.is_harmless && cx.session.tool(&self.name).is_none()).then_some(Action::OtherTool(self)),
        }
    }
}

impl Watcher {
    /// Waits until the calls that have ended are journaled.
    pub async fn settle(&self) {
        self.join_in_haste().turn().await;
    }

    fn join_in_haste(&self) -> Place<'_> {
        self.hurry.take().cancel();
        self.queue.join()
    }

    /// Whether a command that is not yet journaled may have changed this file.
    async fn may_have_news_of(&self, host: &Host, file: &str) -> bool {
        let Some(since) = self.commands.borrow().iter().filter_map(Weak::upgrade).map(|at| *at).min() else {
            return false;
        };
        let entry = host.stat(file).await.ok().flatten();
        entry.is_none_or(|entry| entry.changed_at >= since.saturating_sub(CLOCK_SLACK_MS) as f64)
    }

    /// The recorder for the latest prompt of the branch.
    pub async fn recorder(&self, host: &Host, layout: &Layout) -> HostResult<Rc<Recorder>> {
        let mut prompts = host.request(GetPrompts { custom_type: COMMAND_ENTRY, only_latest: true }).await?;
        let prompt: SessionPrompt = prompts.pop().unwrap_or_default();
        let mut known = self.recorder.borrow_mut();
        known.take_if(|known| !known.is_for(layout, &prompt));
        Ok(known.get_or_insert_with(|| Rc::new(Recorder::new(layout, prompt, host.now()))).clone())
    }

    /// The host lets the call run when it is asked to, or else when this has ended.
    pub async fn watch(&self, cx: &Context, workspace: &Workspace<'_>, action: Action<'_>) -> Result<(), Failure> {
        let Workspace { layout, .. } = workspace;
        let arrived_at = cx.host.working_time();
        let number = self.calls.replace(self.calls.get() + 1);
        let recorder = self.recorder(&cx.host, layout).await?;
        let watching = Watching { cx, watcher: self, workspace, recorder, arrived_at };
        match action {
            Action::Edit(typed) => watching.edit(typed).await?,
            // Without processes, nothing can look at the whole tree.
            _ if layout.facts.lacks_processes => return Ok(()),
            Action::Command(command) => watching.shell_command(command).await?,
            Action::OtherTool(PrimaryCall { name, arguments, .. }) => {
                let what = format!("A call of {}", text::one_line(name, 60));
                watching.command(what, Reach::of_arguments(arguments), false, None).await?;
            }
        }
        if self.unkept.borrow().is_empty() {
            return Ok(());
        }
        cx.cancel.guard(cx.host.sleep(UPKEEP_DELAY_MS)).await.ok();
        if self.calls.get() == number + 1 || cx.cancel.is_cancelled() {
            workspace.keep_borrowed(&self.unkept.take()).await?;
            cx.cancel.guard(prune_if_due(&cx.host, layout)).await.ok();
        }
        Ok(())
    }
}

impl Watching<'_> {
    async fn give_way(&self) {
        let hurry = self.watcher.hurry.borrow().clone();
        self.cx.cancel.guard(hurry.guard(self.cx.host.sleep(YIELD_MS))).await.ok();
    }

    /// Lets the call run, and samples its files until it has ended.
    async fn run(&self, sampler: &mut Sampler<'_>) -> CallNews {
        let Context { host, cancel, .. } = self.cx;
        let mut news = host.request(RunCall);
        loop {
            let tick = async {
                match sampler.interval_ms() {
                    Some(interval) => host.sleep(interval).await,
                    None => std::future::pending().await,
                }
            };
            let reply = match cancel.guard(select(&mut news, pin!(tick))).await {
                Ok(Either::Left((reply, _))) => Some(reply.unwrap_or(CallNews::Ended)),
                Ok(Either::Right(_)) => None,
                Err(_) => Some(CallNews::Ended),
            };
            match reply {
                Some(CallNews::Waited) => {
                    news = host.request(RunCall);
                    sampler.start_again().await;
                }
                Some(ending) => return ending,
                None => sampler.sample().await,
            }
        }
    }

    async fn end(&self, call: Call, events: Vec<Event>) -> Result<(), Failure> {
        for event in &events {
            if let Event::Changed(patch) | Event::Unpinned(patch) = event {
                self.watcher.unkept.borrow_mut().push(patch.clone());
            }
        }
        Ok(self.recorder.end(&self.cx.host, call, events).await?)
    }

    async fn edit(&self, typed: &str) -> Result<(), Failure> {
        let Self { cx: Context { host, .. }, workspace, watcher, arrived_at, .. } = *self;
        let layout = workspace.layout;
        let named = absolute_path(typed, layout);
        let whole = match &named {
            Ok(named) => host.resolve(named).await?.path,
            Err(_) => typed.to_owned(),
        };
        let file = path::below(&layout.tree, &whole).filter(|file| !file.split('/').any(|name| name == ".git"));
        if file.is_none() && path::is_within(&layout.facts.temp_dir, &whole) && !whole.contains("/.git/") {
            return Ok(());
        }
        let is_early = watcher.may_have_news_of(host, &whole).await
            && host.before(Some(arrived_at + MAX_QUEUED_MS), watcher.settle()).await.is_none();
        let shown = layout.display(&whole);
        let call = self.recorder.begin(host, format!("An edit of {shown}")).await?;
        let edit = workspace.open_edit(file.unwrap_or_default());
        let mut sampler = Sampler::of_edit(workspace, file).await;
        let before = match file {
            Some(file) => host.before(Some(arrived_at + MAX_WAIT_MS), workspace.glance(file)).await,
            None if named.is_err() => Some(Err(Failure("its path is not a plain one".into()))),
            None => Some(Err(Failure("it is no file of the project".into()))),
        };
        let ending = self.run(&mut sampler).await;
        let call = self.recorder.note_end(call);

        let file = file.unwrap_or_default();
        let before = before.unwrap_or_else(|| Err(Failure("it could not be read in time".into())));
        let both = async { Ok::<_, Failure>((before?, workspace.glance(file).await?)) };
        let place = watcher.queue.join();
        let (both, ()) = join(both, self.give_way()).await;
        place.turn().await;
        let patch = async {
            let (before, after) = both?;
            if before == after {
                return Ok(Patch::default());
            }
            let (before, after) = join(workspace.version_of(before), workspace.version_of(after)).await;
            let before = self.recorder.version_since(call, file).map_or(before, Ok)?;
            let change = Some((file.to_owned(), (before, after?)));
            Ok::<_, Failure>(Patch(change.into_iter().filter(|(_, (before, after))| before != after).collect()))
        };
        let mut events = match patch.await {
            _ if ending == CallNews::NotRun => Vec::new(),
            Err(_) if ending == CallNews::Failed => Vec::new(),
            Ok(patch) => {
                workspace.close_edit(edit, &patch);
                events_of(sampler.split(&[patch]).await)
            }
            Err(why) => vec![Event::Missed(format!("{shown} was changed, and is not covered, because {why}."))],
        };
        if is_early && !events.is_empty() {
            events.push(Event::Note(format!(
                "What the call just before the edit did to {shown}, if anything, is not covered."
            )));
        }
        self.end(call, events).await?;
        drop(place);
        workspace.catch_up_on(file).await;
        Ok(())
    }

    async fn shell_command(&self, command: &str) -> Result<(), Failure> {
        let Layout { facts, tree, .. } = self.workspace.layout;
        let (safety, manifests) = (&Safety::default(), &Manifests::default());
        let found;
        let mut setting =
            Setting { cwd: &facts.cwd, home: &facts.home, tree, temp: &facts.temp_dir, safety, manifests };
        let mut verdict = shell::judge(command, &setting);
        // What a package script does is in its manifest.
        if verdict.runs_package_script {
            found = Manifests::near(&self.cx.host, tree, &facts.cwd).await;
            setting.manifests = &found;
            verdict = shell::judge(command, &setting);
        }
        let reach = Reach::of_command(&self.cx.host, &verdict).await;
        let what = format!("The command `{}`", text::one_line(&redact::text(command), 80));
        self.command(what, reach, verdict.writes_git, shell::parts(command, &setting)).await
    }

    async fn command(
        &self,
        what: String,
        mut reach: Reach,
        writes_git: bool,
        parts: Option<Parts>,
    ) -> Result<(), Failure> {
        let Self { cx: Context { host, cancel, .. }, workspace, watcher, arrived_at, .. } = *self;
        let looks_before = workspace.looks_so_far();
        let place = watcher.join_in_haste();
        host.before(Some(arrived_at + MAX_QUEUED_MS), place.turn()).await;
        let call = self.recorder.begin(host, what.clone()).await?;
        let targets: Vec<String> = reach.targets.iter().map(|target| target.path.clone()).collect();
        let parts = reach_of_each(host, parts.as_ref()).await;
        if !parts.is_empty() {
            reach.rewrites = parts.iter().any(|part| part.rewrites);
        }
        let history = &self.recorder.history.borrow().clone();
        let deadline = arrived_at + MAX_WAIT_MS;
        let (open, rest_of_look) =
            workspace.open_command(Command { reach, history, writes_git, looks_before, deadline }).await;
        let targets: Vec<&str> = targets.iter().map(String::as_str).collect();
        let mut sampler = Sampler::of_command(workspace, open.evidence(), parts).await;
        drop(place);
        let began_at = Rc::new(host.now());
        watcher.commands.borrow_mut().retain(|other| other.strong_count() > 0);
        watcher.commands.borrow_mut().push(Rc::downgrade(&began_at));

        let rest_of_call = async {
            let _until_journaled = began_at;
            if self.run(&mut sampler).await == CallNews::NotRun {
                drop(open);
                return self.end(call, Vec::new()).await;
            }
            let (ended_at, call) = (host.now(), self.recorder.note_end(call));
            let place = watcher.queue.join();
            join(sampler.finish(), self.give_way()).await;
            place.turn().await;
            let mut events = Vec::from_iter(open.limit().map(|(why, has_named)| {
                let covered = if has_named { "only in the files that it names" } else { "not at all" };
                Event::Note(format!("{what} is covered {covered}, because {why}."))
            }));
            events.extend(elsewhere(workspace.layout, &targets));
            match workspace.close_command(open).await {
                Ok(mut findings) => {
                    leave_out_later_saves(host, workspace.layout, &mut findings, &sampler, ended_at).await;
                    events.extend(events_of_command(findings, &sampler, self.recorder.has_news()).await);
                }
                Err(why) => events.push(Event::Note(format!("{what} is not covered, because {why}."))),
            }
            self.end(call, events).await
        };
        join(rest_of_call, cancel.guard(rest_of_look)).await.0
    }
}
