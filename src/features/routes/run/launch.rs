//! A run that is journaled and claimed, and about to be carried out: a new one, or one that is resumed.

use std::rc::Rc;

use futures::channel::mpsc;

use super::claim::{Claim, ClaimError};
use super::event::RunEvent;
use super::history::{CONTENDER_ENDING, Stored};
use super::journal::{EXTENSION, FOLDER, Header, Journal, Line, Record, Resumption, VERSION};
use super::replay::Replay;
use super::state::RunState;
use crate::base::ids::RunId;
use crate::base::text::base36;
use crate::features::routes::plan::Route;
use crate::features::routes::plan::gate::Approval;
use crate::features::routes::step::excerpt::SessionExcerpt;
use crate::host::Host;
use crate::host::files::WriteMode;
use crate::kernel::context::redact;
use crate::kernel::layout::{Layout, StateError};

pub struct Launch {
    pub(super) journal: Rc<Journal>,
    /// Wakes whenever the state has changed.
    pub(super) changed: mpsc::Receiver<()>,
    pub(super) replays: Vec<Replay>,
    pub(super) has_lost_secrets: bool,
    pub(super) claim: Claim,
}

/// How a stored run is to go on.
pub struct Continuation {
    pub route: Route,
    pub approval: Approval,
    /// The steps that are taken up.
    pub steps: Vec<usize>,
    /// What steps are told before they go on, each with its step's position.
    pub words: Vec<(usize, String)>,
    /// The same for Chalin's own notices, which later steps do not get.
    pub notices: Vec<(usize, String)>,
}

impl Launch {
    pub async fn begin(
        host: &Host,
        layout: &Layout,
        route: Route,
        approval: Approval,
        user_message: String,
        excerpt: Rc<SessionExcerpt>,
    ) -> Result<Self, ClaimError> {
        let at = host.now();
        let random = u64::from(host.random());
        let ending = if route.is_contender() { CONTENDER_ENDING } else { "" };
        let id = RunId::new(format!("chalin-{}-{}{ending}", base36(at, 8), base36(random % 36_u64.pow(4), 4)));
        let claim = Claim::take(host, layout, &id).await?;
        let path = layout.private_file(&format!("{FOLDER}/{id}{EXTENSION}"));
        let replays = Replay::of_steps(route.steps.len(), &[]);
        let process = layout.facts.process.clone();
        let header = Header {
            version: VERSION,
            id,
            at,
            process,
            route,
            approval,
            user_message,
            excerpt,
            folder: Some(layout.folder().into()),
            tree: Some(layout.tree.clone()),
        };
        // The primary agent is not to hear of a contender, even after a crash.
        if !header.route.is_contender() {
            claim.leave_note(host).await?;
        }
        write(host, layout, &path, redact::json_line(&header), WriteMode::Create).await?;
        let (journal, changed) = Journal::new(host, layout, RunState::new(header, path));
        Ok(Self { journal, changed, replays, has_lost_secrets: false, claim })
    }

    /// `stored` must have been read under the claim.
    pub async fn resume(
        host: &Host,
        layout: &Layout,
        claim: Claim,
        mut stored: Stored,
        continuation: Continuation,
    ) -> Result<Self, StateError> {
        let Continuation { route, approval, steps, words, notices } = continuation;
        let at = host.now();
        // A file in the project, which is pi-chalin's or tracked by git, stays as it is.
        let path = layout.private_file(&format!("{FOLDER}/{}{EXTENSION}", stored.header.id));
        let is_new = std::mem::replace(&mut stored.path, path.clone()) != path;
        let known = if is_new { 0 } else { stored.lines.len() };
        // The words are journaled before the resumption, so that a blocked step never goes on without its answer.
        for (texts, is_instruction) in [(words, true), (notices, false)] {
            let record = |(step, text)| Record { at, step, event: RunEvent::Steered { text, is_instruction }.into() };
            stored.lines.extend(texts.into_iter().map(record).map(Line::Record));
        }
        let process = layout.facts.process.clone();
        let tree = Some(layout.tree.clone());
        stored.lines.push(Line::Resumption(Box::new(Resumption {
            at,
            process,
            route,
            approval,
            resumed: steps,
            tree,
        })));

        // The last line may be torn.
        let (start, mode) = match is_new {
            true => (redact::json_line(&stored.header), WriteMode::Replace),
            false => ("\n".into(), WriteMode::Append),
        };
        let text = stored.lines[known..].iter().fold(start, |text, line| text + &redact::json_line(line));
        claim.leave_note(host).await?;
        write(host, layout, &stored.path, text, mode).await?;
        let (journal, changed) = Journal::new(host, layout, stored.state());
        let replays = Replay::of_steps(stored.header.route.steps.len(), &stored.lines);
        Ok(Self { journal, changed, replays, has_lost_secrets: stored.has_lost_secrets, claim })
    }

    pub fn state(&self) -> RunState {
        self.journal.state.borrow().clone()
    }
}

async fn write(host: &Host, layout: &Layout, path: &str, text: String, mode: WriteMode) -> Result<(), StateError> {
    host.write(path, text, mode)
        .await
        .map_err(|cause| StateError::Unwritable { path: layout.private_file(FOLDER), cause })
}
