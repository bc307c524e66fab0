//! Advisors: other models, programs and tools that read the primary agent's conversation and give
//! their opinion. They may read files, but change nothing, and whatever one of them has said is returned, come what may.

mod advice;
mod breaker;
mod choice_output;
mod cli;
mod consultation;
mod council;
mod debate;
mod default_seat;
pub mod details;
mod health;
mod investigation;
mod options;
mod output;
mod overview;
mod personas;
mod phrases;
mod reasoning;
mod release;
pub(crate) mod settings;
mod solo;
mod split;
mod staffing;
pub(crate) mod surface;
mod tool;
pub(crate) mod triggers;
mod verdict;

use std::cell::RefCell;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::advice::Advice;
use self::breaker::Breaker;
use self::consultation::Consultation;
use self::investigation::Investigation;
use self::options::Options;
use self::personas::{Persona, PersonaError};
use self::settings::{ConsultConfig, ConsultMode};
use self::staffing::Staffing;
use crate::base::text;
use crate::features::guard::Safeguards;
use crate::host::cancel::Cancel;
use crate::host::models::ListModels;
use crate::host::session::SessionMessage;
use crate::host::{Host, HostError};
use crate::kernel::config::Routes;
use crate::kernel::context::evidence::Evidence;
use crate::kernel::layout::Layout;
use crate::kernel::model::Door;

pub const TOOL: &str = "consult";

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConsultRequest {
    /// solo: one advisor. gut-check: a quick, cheap one. council: several. debate: two argue. The last two suit what is hard to undo
    #[schemars(with = "ConsultMode")]
    pub mode: Option<ConsultMode>,
    #[schemars(with = "String")]
    pub question: Option<String>,
    /// The advisor's point of view, such as critic, tester or security
    #[schemars(with = "String")]
    pub persona: Option<String>,
    /// For a choice: the alternatives, in a few words each
    #[schemars(with = "Vec<String>")]
    pub options: Option<Vec<String>>,
    /// Let advisors read files to check claims
    #[schemars(with = "bool")]
    pub investigate: Option<bool>,
    /// The user's prompt, for a consult that begins before Pi has added it to the conversation.
    #[serde(skip)]
    pub prompt: Option<String>,
}

impl ConsultRequest {
    pub fn question(&self) -> Option<&str> {
        given(&self.question)
    }

    pub fn persona(&self) -> Option<&str> {
        given(&self.persona)
    }
}

#[derive(Debug, thiserror::Error)]
enum ConsultError {
    #[error(transparent)]
    Persona(#[from] PersonaError),
    #[error("A council has 1 to {0} seats. Set modes.council.members in bpx-consult.json.")]
    Members(usize),
    #[error(
        "`options` takes 2 to {most} different texts of up to {characters} characters. Leave it out to ask for a verdict."
    )]
    Options { most: usize, characters: usize },
    #[error("There is nothing to advise on yet. Ask a question, or start the work first.")]
    NothingToAsk,
    #[error("The conversation or the models could not be read: {0}")]
    Host(#[from] HostError),
}

/// What all the consults of one Pi share.
#[derive(Default)]
pub struct Advisors {
    breaker: Breaker,
    live: RefCell<Vec<Cancel>>,
}

pub struct Job<'a> {
    pub host: &'a Host,
    pub cancel: &'a Cancel,
    pub door: &'a Door,
    pub config: &'a ConsultConfig,
    pub limits: Routes,
    pub layout: &'a Layout,
    pub safeguards: &'a Safeguards,
    /// Nothing unless the request asks for it. The error says why no seat can have tools.
    investigation: Option<Result<&'a Investigation<'a>, &'static str>>,
}

impl Advisors {
    pub async fn consult(&self, job: Job<'_>, request: &ConsultRequest) -> Advice {
        let mode = request.mode.unwrap_or(job.config.default_mode);
        self.live.borrow_mut().push(job.cancel.clone());
        let advice = self.hold(&job, mode, request).await;
        self.live.borrow_mut().retain(|cancel| !cancel.is_same(job.cancel));
        advice.unwrap_or_else(|error| Advice::refusal(mode.into(), error.to_string()))
    }

    /// Stops every consult, and says how many there were.
    pub fn stop_all(&self) -> usize {
        self.live.borrow().iter().map(Cancel::cancel).count()
    }

    async fn hold(&self, job: &Job<'_>, mode: ConsultMode, request: &ConsultRequest) -> Result<Advice, ConsultError> {
        let &Job { host, cancel, door, config, limits, layout, safeguards, investigation } = job;
        let options = Options::new(request.options.as_deref().unwrap_or_default())?;
        let persona = request.persona().map(|name| Persona::find(config, name)).transpose()?;
        let models = host.request(ListModels).await?;
        let staffing = Staffing::new(config, &models);
        let most_room = staffing.largest_window().min(config.context_budget.input_cap(mode).unwrap_or(usize::MAX));
        let mut messages = host.request(Evidence::request(most_room)).await?;
        let mut request = request.clone();
        // Before any cut, since half of a value is no longer known.
        let texts = messages.iter_mut().flat_map(SessionMessage::texts_mut);
        safeguards.learn_secrets(host, layout).await;
        safeguards.secrets.mask_all(host, layout, texts.chain(&mut request.prompt).chain(&mut request.question)).await;
        let mut evidence = Evidence::new(messages);
        request.prompt.iter().for_each(|prompt| evidence.end_with_prompt(prompt));
        let question = request.question().or(options.as_ref().map(|_| include_str!("prompts/choice_request.md")));
        if evidence.is_empty() && question.is_none() {
            return Err(ConsultError::NothingToAsk);
        }
        let consultation = Consultation {
            host,
            cancel,
            door,
            breaker: &self.breaker,
            config,
            limits,
            staffing,
            layout,
            secrets: &safeguards.secrets,
            mode,
            evidence: &evidence,
            request: question.unwrap_or(include_str!("prompts/default_request.md")),
            options: options.as_ref(),
            investigation,
            board: RefCell::default(),
            usage: RefCell::default(),
        };
        match mode {
            ConsultMode::Solo | ConsultMode::GutCheck => Ok(consultation.solo(persona).await),
            ConsultMode::Council => consultation.council(persona).await,
            ConsultMode::Debate => consultation.debate(persona).await,
        }
    }
}

/// Models often fill an optional parameter with an empty text.
fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// The message that brings advice to a primary agent that did not ask for it.
pub fn as_message(reason: &str, advice: &Advice) -> String {
    text::fill(include_str!("prompts/delivered.md"), &[("reason", reason), ("advice", &advice.text)])
}
