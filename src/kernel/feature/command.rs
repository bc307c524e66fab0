//! Commands, the verbs of `/chalin`, and the completion of their arguments.

use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::context::{CallError, Context, Session};
use super::panel::OpenPanel;
use crate::base::text;
use crate::host::HostResult;
use crate::host::session::{Facility, Facts, GetFacts};
use crate::view::Screen;

const MAX_COMPLETIONS: usize = 50;

/// A word after a command or a verb, with its arguments and what it does.
pub type Usage = (&'static str, &'static str, &'static str);

/// What could be typed, each with its description.
pub type Candidates = Vec<(String, String)>;

type Handler<Output> = Box<dyn for<'a> Fn(&'a Context, &'a str) -> LocalBoxFuture<'a, HostResult<Output>>>;

fn handler<Given: Into<Output>, Output>(
    run: impl AsyncFn(&Context, &str) -> HostResult<Given> + Copy + 'static,
) -> Handler<Output> {
    Box::new(move |cx, typed| Box::pin(async move { run(cx, typed).await.map(Into::into) }))
}

/// A command of its own, such as `/consult`.
pub struct Command {
    pub spec: CommandSpec,
    pub usages: Vec<Usage>,
    run: Handler<Option<Screen>>,
    complete: Option<Handler<Vec<Completion>>>,
}

#[derive(Serialize, TS)]
pub struct CommandSpec {
    pub name: &'static str,
    pub description: &'static str,
}

impl Command {
    pub fn new<Shown: Into<Option<Screen>>>(
        name: &'static str,
        description: &'static str,
        run: impl AsyncFn(&Context, &str) -> HostResult<Shown> + Copy + 'static,
    ) -> Self {
        Self { spec: CommandSpec { name, description }, usages: Vec::new(), run: handler(run), complete: None }
    }

    /// They are completed, unless it has a completion of its own, and the reference lists them.
    pub fn with_usages(self, usages: &[Usage]) -> Self {
        Self { usages: usages.into(), ..self }
    }

    pub fn completed_by(
        self,
        complete: impl AsyncFn(&Context, &str) -> HostResult<Vec<Completion>> + Copy + 'static,
    ) -> Self {
        Self { complete: Some(handler(complete)), ..self }
    }
}

/// A word after `/chalin`.
pub struct Verb {
    /// The first is shown.
    pub names: &'static [&'static str],
    /// Empty, or starting with a space.
    pub arguments: &'static str,
    pub summary: &'static str,
    pub usages: &'static [Usage],
    /// What it opens when nothing follows it.
    pub panel: Option<OpenPanel>,
    run: Handler<Option<Screen>>,
    candidates: Option<Handler<Candidates>>,
    needs_argument: bool,
    facility: Option<Facility>,
}

impl Verb {
    pub fn new<Shown: Into<Option<Screen>>>(
        names: &'static [&'static str],
        arguments: &'static str,
        summary: &'static str,
        run: impl AsyncFn(&Context, &str) -> HostResult<Shown> + Copy + 'static,
    ) -> Self {
        let run = handler(run);
        Self {
            names,
            arguments,
            summary,
            usages: &[],
            panel: None,
            run,
            candidates: None,
            needs_argument: false,
            facility: None,
        }
    }

    /// A host without that facility neither lists the verb nor runs it.
    pub fn only_with(self, facility: Facility) -> Self {
        Self { facility: Some(facility), ..self }
    }

    /// What it needs and this host lacks.
    fn missing_facility(&self, facts: &Facts) -> Option<Facility> {
        self.facility.filter(|&facility| !facts.has(facility))
    }

    pub fn opening(self, panel: OpenPanel) -> Self {
        Self { panel: Some(panel), ..self }
    }

    /// Its usages are offered as completions, and the reference lists them.
    pub fn with_usages(self, usages: &'static [Usage]) -> Self {
        Self { usages, ..self }
    }

    pub fn completed_from(self, candidates: impl AsyncFn(&Context) -> HostResult<Candidates> + Copy + 'static) -> Self {
        let candidates: Handler<Candidates> = Box::new(move |cx, _| Box::pin(async move { candidates(cx).await }));
        Self { candidates: Some(candidates), ..self }
    }

    /// Its candidates are listed before a letter is typed. For any other verb, Enter must then send the command.
    pub fn needing_argument(self) -> Self {
        Self { needs_argument: true, ..self }
    }
}

#[derive(Deserialize, TS)]
pub struct CommandCall {
    name: String,
    /// All that was typed after the name.
    arguments: String,
}

#[derive(Serialize, TS)]
pub struct Completion {
    /// Takes the place of all the arguments.
    value: String,
    label: String,
    description: String,
}

impl CommandCall {
    fn command(&self, session: &Session) -> Result<Command, CallError> {
        let found = session.commands().find(|command| command.spec.name == self.name);
        found.ok_or_else(|| CallError::Unknown { kind: "command", name: self.name.clone() })
    }
}

pub async fn run_command(cx: &Context, call: CommandCall) -> Result<(), CallError> {
    let command = call.command(&cx.session)?;
    if let Some(screen) = (command.run)(cx, call.arguments.trim()).await? {
        cx.host.show(screen);
    }
    Ok(())
}

pub async fn complete_command(cx: &Context, call: CommandCall) -> Result<Vec<Completion>, CallError> {
    let (command, typed) = (call.command(&cx.session)?, call.arguments.trim_start());
    Ok(match &command.complete {
        Some(complete) => complete(cx, typed).await?,
        None => completions("", typed, command.usages.iter().map(candidate)),
    })
}

/// The space after a word with arguments leads on to their completion.
fn candidate((word, arguments, summary): &Usage) -> (String, String) {
    (format!("{word}{}", if arguments.is_empty() { "" } else { " " }), summary.to_string())
}

fn verbs_on_host(session: &Session, facts: &Facts) -> Vec<Verb> {
    session.verbs().filter(|verb| verb.missing_facility(facts).is_none()).collect()
}

pub fn with_verbs_listed(session: &Session, facts: &Facts, screen: Screen) -> Screen {
    let verbs = verbs_on_host(session, facts);
    screen.actions(verbs.iter().map(|verb| (format!("/chalin {}{}", verb.names[0], verb.arguments), verb.summary)))
}

/// Does what `/chalin` does with these arguments, without opening a panel.
pub async fn run_verb(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let (word, rest) = text::first_word(arguments);
    if let Some(verb) = cx.session.verb(word) {
        return match refusal(cx, &verb).await? {
            Some(refusal) => Ok(Some(refusal)),
            None => (verb.run)(cx, rest).await,
        };
    }
    let facts = cx.host.request(GetFacts).await?;
    let names: Vec<&str> = verbs_on_host(&cx.session, &facts).iter().map(|verb| verb.names[0]).collect();
    let suggestion = text::did_you_mean(word, names);
    let screen = Screen::error(format!("There is no /chalin {}.{suggestion}", text::one_line(word, 40)));
    Ok(Some(with_verbs_listed(&cx.session, &facts, screen)))
}

/// The panel that `/chalin` opens with these arguments.
pub async fn panel_of_verb(cx: &Context, arguments: &str) -> HostResult<Option<OpenPanel>> {
    match cx.session.verb(arguments) {
        Some(verb) if refusal(cx, &verb).await?.is_none() => Ok(verb.panel),
        _ => Ok(None),
    }
}

/// Why the verb cannot work on this host.
async fn refusal(cx: &Context, verb: &Verb) -> HostResult<Option<Screen>> {
    if verb.facility.is_none() {
        return Ok(None);
    }
    let missing = verb.missing_facility(&cx.host.request(GetFacts).await?);
    let name = verb.names[0];
    Ok(missing.map(|it| Screen::error(format!("There is no /chalin {name} here: this host gives Chalin no {it}."))))
}

pub async fn complete_verb(cx: &Context, typed: &str) -> HostResult<Vec<Completion>> {
    let Some((word, partial)) = typed.split_once(' ') else {
        let verbs = verbs_on_host(&cx.session, &cx.host.request(GetFacts).await?);
        let verbs = verbs.iter().map(|verb| candidate(&(verb.names[0], verb.arguments, verb.summary)));
        return Ok(completions("", typed, verbs));
    };
    let Some(verb) = cx.session.verb(word).filter(|verb| verb.needs_argument || !partial.trim().is_empty()) else {
        return Ok(Vec::new());
    };
    if refusal(cx, &verb).await?.is_some() {
        return Ok(Vec::new());
    }
    let candidates = match &verb.candidates {
        Some(candidates) => candidates(cx, partial).await?,
        None => verb.usages.iter().map(|(name, _, summary)| (format!("{name} "), summary.to_string())).collect(),
    };
    Ok(completions(&format!("{word} "), partial, candidates.into_iter()))
}

/// Nothing is offered once a word is typed in full, so that Enter sends the command.
pub fn completions(before: &str, partial: &str, candidates: impl Iterator<Item = (String, String)>) -> Vec<Completion> {
    let partial = partial.trim_start().to_lowercase();
    let matching: Vec<_> =
        candidates.filter(|(value, _)| value.to_lowercase().starts_with(&partial)).take(MAX_COMPLETIONS).collect();
    if matching.iter().any(|(value, _)| value.trim_end().to_lowercase() == partial.trim_end()) {
        return Vec::new();
    }
    let completion = |(value, description): (String, String)| Completion {
        label: text::printable(value.trim_end()),
        value: text::printable(&format!("{before}{value}")),
        description: text::printable(&text::one_line(&description, 80)),
    };
    matching.into_iter().map(completion).collect()
}
