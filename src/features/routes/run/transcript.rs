//! What one step was told, said and did, read back from its journal.

use super::history::Stored;
use super::journal::Line;
use crate::base::text;
use crate::features::routes::step::Event;
use crate::features::workspace::patch::Patches;
use crate::view::{Format, Screen};

/// The journal has each in full.
const RESULT_BYTES: usize = 2_000;

impl Stored {
    /// Each with the position of its step.
    pub fn events(&self) -> impl Iterator<Item = (usize, &Event)> {
        self.lines.iter().filter_map(|line| match line {
            Line::Record(record) => Some((record.step, &record.event)),
            Line::Resumption(_) | Line::Mark(_) => None,
        })
    }

    fn events_of(&self, step: usize) -> impl Iterator<Item = &Event> {
        self.events().filter(move |(at, _)| *at == step).map(|(_, event)| event)
    }

    /// Adds it to a screen.
    pub fn transcript(&self, step: usize, screen: Screen) -> Screen {
        let mut call = "";
        self.events_of(step).fold(screen, |screen, event| {
            let (event, speaker) = match event {
                Event::Resolver { event } => (event.as_ref(), "The resolver"),
                event => (event, "Reply"),
            };
            match event {
                Event::Started { opening, .. } => screen.passage("Briefing", Format::Plain, &opening.text()),
                Event::Reply { message, .. } => screen.passage(speaker, Format::Markdown, &message.text()),
                Event::Call { description, .. } => {
                    call = description;
                    screen
                }
                Event::Result { message, exit_code, .. } => {
                    let name = if call.is_empty() { message.field("toolName") } else { std::mem::take(&mut call) };
                    let exit = exit_code.filter(|code| *code != 0).map(|code| format!(" (exit {code})"));
                    let heading = format!("→ {}{}", text::one_line(name, 200), exit.unwrap_or_default());
                    let output = Some(message.text()).filter(|output| !output.trim().is_empty());
                    let output = output.unwrap_or("(no output)".into());
                    screen.passage(&heading, Format::Plain, &text::clip_middle(&output, RESULT_BYTES))
                }
                Event::Told { message, .. } | Event::Rebudgeted { message: Some(message), .. } => {
                    screen.passage("It is told", Format::Plain, &message.text())
                }
                Event::SentBack { message } => screen.passage("It is sent back", Format::Plain, &message.text()),
                Event::Retry { cause, .. } => screen.passage("A request is sent again", Format::Plain, cause),
                Event::PicturesLeftOut { note, .. } => screen.passage("It is told", Format::Plain, note),
                Event::Exhausted { cause, fallback: Some(model) } => {
                    screen.passage(&format!("It goes on with {model}"), Format::Plain, cause)
                }
                Event::Checking { command } => screen.passage("Its work is checked", Format::Plain, command),
                Event::TakenBack { problem, .. } => screen.passage("It ends failed", Format::Plain, problem),
                Event::Ended(ending) | Event::Rechecked(ending) => {
                    let problem = ending.problem.as_deref().unwrap_or_default();
                    screen.passage(&format!("It ends {}", ending.status), Format::Plain, problem)
                }
                _ => screen,
            }
        })
    }

    /// What it has changed in the main tree.
    pub fn patches_of(&self, step: usize) -> Patches {
        let mut patches = Patches::default();
        for event in self.events_of(step) {
            match event {
                Event::Changed { patch } => patches.add(patch),
                Event::TakenBack { .. } => patches = Patches::default(),
                _ => {}
            }
        }
        patches
    }
}
