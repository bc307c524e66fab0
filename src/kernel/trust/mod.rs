//! Which of a project's own files may apply.
//!
//! Pi calls a clone trusted without asking when it holds only our files, so Pi's "yes" counts only
//! where a person gave it. We never write to Pi's store: that would also approve `.pi/extensions`.

mod record;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use futures::lock::Mutex;

pub use self::record::Record;
use crate::host::Host;
use crate::host::session::{GetTrust, HostTrust};
use crate::kernel::layout::Layout;
use crate::view::Screen;

/// What trusting the project would change.
pub struct Proposal {
    pub changes: Vec<String>,
    /// The hash of the sensitive settings. An answer holds for as long as this stays the same.
    pub fingerprint: String,
    /// The commands that stored work would run. A yes covers only those that it was given for. They are not in the
    /// fingerprint, because only some calls look at stored work.
    pub commands: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Asking {
    Never,
    /// Like `IfUnanswered`, but the caller may hold the question back if the files would do nothing yet.
    BeforePrompt,
    IfUnanswered,
    /// Like `IfUnanswered`, when someone has named a thing that raises no question by itself.
    OnDemand,
    Again,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    NothingToTrust,
    PiSaysNo,
    PiSaysYes,
    UserSaidYes,
    UserSaidNo,
    Unanswered,
    NobodyToAsk,
}

impl Verdict {
    pub fn applies(self) -> bool {
        matches!(self, Self::PiSaysYes | Self::UserSaidYes)
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::NothingToTrust => "the project has no Chalin files that need trust",
            Self::PiSaysNo => {
                "Pi does not trust this project (change that with Pi's /trust, or start Pi with --approve)"
            }
            Self::PiSaysYes => "you told Pi to trust this project",
            Self::UserSaidYes => "you trusted this project (/chalin trust asks again)",
            Self::UserSaidNo => "you chose not to trust this project (/chalin trust asks again)",
            Self::Unanswered => "you have not trusted this project as it is now (/chalin trust asks)",
            Self::NobodyToAsk => "the project is not trusted and there is no UI to ask in (start Pi with --approve)",
        }
    }
}

#[derive(Default)]
pub struct Gate {
    /// Verdicts by root and fingerprint that hold for this session only: a dismissed question, or
    /// an answer that could not be saved.
    unsaved: RefCell<HashMap<(String, String), Verdict>>,
    /// The commands that an unsaved yes covers, each with its root.
    unsaved_commands: RefCell<HashSet<(String, String)>>,
    /// Locked while the user is asked, so that calls that are made at once share one question.
    question: Mutex<()>,
}

impl Gate {
    pub async fn decide(
        &self,
        host: &Host,
        layout: &Layout,
        proposal: &Proposal,
        record: &Record,
        asking: Asking,
    ) -> Verdict {
        if proposal.changes.is_empty() {
            return Verdict::NothingToTrust;
        }
        // A host that cannot tell has said neither yes nor no.
        let pi = host.request(GetTrust { folder: layout.root.clone() }).await.ok();
        if let Some(verdict) = pi.and_then(|pi| verdict_of_pi(&pi, layout.root == layout.facts.cwd)) {
            return verdict;
        }
        let session_key = (layout.root.clone(), proposal.fingerprint.clone());
        let answer_in = |record: &Record| {
            let unsaved = self.unsaved.borrow().get(&session_key).copied();
            let is_covered = |command: &String| {
                record.knows_command(command)
                    || self.unsaved_commands.borrow().contains(&(layout.root.clone(), command.clone()))
            };
            let answer = unsaved.or(record.answer_to(&proposal.fingerprint).map(verdict_of_user));
            answer.filter(|verdict| !verdict.applies() || proposal.commands.iter().all(is_covered))
        };
        let earlier = answer_in(record);
        match (earlier, asking) {
            (Some(verdict), _) if asking != Asking::Again || !layout.facts.has_ui => return verdict,
            _ if !layout.facts.has_ui => return Verdict::NobodyToAsk,
            (_, Asking::Never) => return Verdict::Unanswered,
            _ => {}
        }

        let _asking = self.question.lock().await;
        if earlier.is_none()
            && let Some(meanwhile) = answer_in(&Record::load(host, layout).await.unwrap_or_default())
        {
            return meanwhile;
        }
        let choices = [("No, ignore these files", false), ("Yes, trust this project", true)];
        let Some(trusted) = host.ask(question(layout, proposal), &choices).await else {
            let verdict = earlier.unwrap_or(Verdict::Unanswered);
            self.unsaved.borrow_mut().insert(session_key, verdict);
            return verdict;
        };
        self.unsaved.borrow_mut().remove(&session_key);
        let commands = if trusted { proposal.commands.as_slice() } else { &[] };
        let saved = Record::update(host, layout, |record| {
            record.set_answer(trusted, &proposal.fingerprint);
            record.add_commands(commands);
        });
        if let Err(error) = saved.await {
            host.show(Screen::warning("Your answer holds for this session only.").text(error.to_string()));
            self.unsaved.borrow_mut().insert(session_key, verdict_of_user(trusted));
            self.unsaved_commands.borrow_mut().extend(commands.iter().map(|it| (layout.root.clone(), it.clone())));
        }
        verdict_of_user(trusted)
    }
}

fn verdict_of_user(trusted: bool) -> Verdict {
    if trusted { Verdict::UserSaidYes } else { Verdict::UserSaidNo }
}

/// Pi's own prompt is about the working folder, so it says nothing about a root further up.
fn verdict_of_pi(pi: &HostTrust, root_is_cwd: bool) -> Option<Verdict> {
    if !pi.cwd_trusted {
        return Some(Verdict::PiSaysNo);
    }
    let decided = pi.flag.or((root_is_cwd && pi.cwd_needed_decision).then_some(true)).or(pi.saved);
    decided.map(|trusted| if trusted { Verdict::PiSaysYes } else { Verdict::PiSaysNo })
}

fn question(layout: &Layout, proposal: &Proposal) -> Screen {
    Screen::warning(format!("Trust the Chalin files in {}?", layout.root))
        .bullets("They would change", &proposal.changes)
        .text("You are asked again if a setting that starts a program, names a server or loosens safety changes.")
}
