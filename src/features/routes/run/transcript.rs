//! What one step was told, said and did, read back from its journal.

use super::event::{Event, RunEvent};
use super::history::Stored;
use super::journal::Line;
use crate::base::text;
use crate::features::guard::Refusal;
use crate::features::routes::step::{Ending, StepEvent};
use crate::view::{Format, Screen};

/// How much of one tool result is shown. The journal has all of it.
const RESULT_BYTES: usize = 2_000;

impl Stored {
    /// Every event of the run, with the position of its step.
    pub fn events(&self) -> impl Iterator<Item = (usize, &Event)> {
        self.lines.iter().filter_map(|line| match line {
            Line::Record(record) => Some((record.step, &record.event)),
            Line::Resumption(_) | Line::Mark(_) => None,
        })
    }

    fn events_of(&self, step: usize) -> impl Iterator<Item = &Event> {
        self.events().filter(move |(at, _)| *at == step).map(|(_, event)| event)
    }

    /// Adds a step's transcript to a screen.
    pub fn transcript(&self, step: usize, screen: Screen) -> Screen {
        let mut writer = TranscriptWriter::default();
        self.events_of(step).fold(screen, |screen, event| writer.add(screen, event, "Reply"))
    }
}

#[derive(Default)]
struct TranscriptWriter<'a> {
    /// The description of the call whose result comes next.
    call: Option<&'a str>,
    /// Why the call whose result comes next was refused.
    refusal: Option<&'a Refusal>,
}

impl<'a> TranscriptWriter<'a> {
    fn add(&mut self, screen: Screen, event: &'a Event, speaker: &str) -> Screen {
        match event {
            Event::Step(event) => self.add_step_event(screen, event, speaker),
            Event::Run(RunEvent::Resolver { event }) => self.add(screen, event, "The resolver"),
            Event::Run(RunEvent::TakenBack { problem, .. }) => screen.passage("It ends failed", Format::Plain, problem),
            Event::Run(RunEvent::Doubted { doubts }) => {
                doubts.iter().fold(screen, |screen, doubt| screen.passage("A doubt", Format::Plain, &doubt.describe()))
            }
            Event::Run(RunEvent::Rechecked(ending)) => add_ending(screen, ending),
            Event::Run(
                RunEvent::Waiting
                | RunEvent::LimitRaised { .. }
                | RunEvent::Recalled { .. }
                | RunEvent::Steered { .. }
                | RunEvent::Isolated { .. }
                | RunEvent::NotIsolated { .. }
                | RunEvent::Finished
                | RunEvent::Relocating { .. }
                | RunEvent::Merging { .. }
                | RunEvent::Conflict { .. }
                | RunEvent::Unmerged(_)
                | RunEvent::Warning { .. }
                | RunEvent::Moving { .. }
                | RunEvent::NotMoved
                | RunEvent::Undoing { .. }
                | RunEvent::SetAside { .. }
                | RunEvent::Examining
                | RunEvent::Recounted { .. }
                | RunEvent::FixRound { .. }
                | RunEvent::Accepted
                | RunEvent::Chosen { .. }
                | RunEvent::BeganOn { .. }
                | RunEvent::Holding { .. }
                | RunEvent::Held
                | RunEvent::Dropped
                | RunEvent::NotUndone
                | RunEvent::Undone { .. },
            ) => screen,
        }
    }

    fn add_step_event(&mut self, screen: Screen, event: &'a StepEvent, speaker: &str) -> Screen {
        match event {
            StepEvent::Started { opening, .. } => screen.passage("Briefing", Format::Plain, &opening.text()),
            StepEvent::Reply { message, .. } => screen.passage(speaker, Format::Markdown, &message.text()),
            StepEvent::Call { description, .. } => {
                *self = Self { call: Some(description), refusal: None };
                screen
            }
            StepEvent::Refused { description, refusal } => {
                *self = Self { call: Some(description), refusal: refusal.as_ref() };
                screen
            }
            StepEvent::Result { message, exit_code, .. } => {
                let Self { call, refusal } = std::mem::take(self);
                let name = call.unwrap_or(message.field("toolName"));
                let exit = exit_code.filter(|code| *code != 0).map(|code| format!(" (exit {code})"));
                let heading = format!("→ {}{}", text::one_line(name, 200), exit.unwrap_or_default());
                let output = refusal.map_or_else(|| message.text(), Refusal::for_person);
                let output = if output.trim().is_empty() { "(no output)" } else { &output };
                screen.passage(&heading, Format::Plain, &text::clip_middle(output, RESULT_BYTES))
            }
            StepEvent::Told { message, .. } | StepEvent::Rebudgeted { message: Some(message), .. } => {
                screen.passage("It is told", Format::Plain, &message.text())
            }
            StepEvent::Summarized { summary, .. } => {
                screen.passage("Its window is full, and it keeps these notes", Format::Markdown, &summary.text)
            }
            StepEvent::SentBack { message } => screen.passage("It is sent back", Format::Plain, &message.text()),
            StepEvent::Retry { cause, .. } => screen.passage("A request is sent again", Format::Plain, cause),
            StepEvent::PicturesLeftOut { note, .. } => screen.passage("It is told", Format::Plain, note),
            StepEvent::Exhausted { cause, fallback: Some(model) } => {
                screen.passage(&format!("It goes on with {model}"), Format::Plain, cause)
            }
            StepEvent::Checking { command } => screen.passage("Its work is checked", Format::Plain, command),
            StepEvent::Ended(ending) => add_ending(screen, ending),
            StepEvent::Rebudgeted { message: None, .. }
            | StepEvent::Exhausted { fallback: None, .. }
            | StepEvent::Continued
            | StepEvent::Queued { .. }
            | StepEvent::Sent
            | StepEvent::Wasted { .. }
            | StepEvent::Editing { .. }
            | StepEvent::Remembered { .. }
            | StepEvent::Changed { .. }
            | StepEvent::Unpinned { .. }
            | StepEvent::GitChanged { .. }
            | StepEvent::Unrecorded { .. }
            | StepEvent::Compared { .. }
            | StepEvent::Reached { .. }
            | StepEvent::Checked { .. }
            | StepEvent::Cited { .. } => screen,
        }
    }
}

fn add_ending(screen: Screen, ending: &Ending) -> Screen {
    let problem = ending.problem.as_deref().unwrap_or_default();
    screen.passage(&format!("It ends {}", ending.status), Format::Plain, problem)
}
