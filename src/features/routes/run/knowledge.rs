//! What a step is given to know besides its task: the user's request, the conversation, skills and memory.

use super::Run;
use super::event::RunEvent;
use crate::base::{path, text};
use crate::features::agents::rights::{Capability, Tool};
use crate::features::agents::{Agent, without_frontmatter};
use crate::features::memory::proving;
use crate::features::routes::step::StepContext;
use crate::features::routes::step::briefing::section;
use crate::host::message::Block;
use crate::host::session::Skill;

const MAX_SKILL_BYTES: u64 = 200_000;

impl Run<'_> {
    /// The conversation, for a step that gets it, and else the messages that led up to the user's latest one.
    pub(super) async fn lead_up<O>(&self, at: usize, reader: &StepContext<'_, O>) -> Option<Block> {
        let excerpt = self.journal.state.borrow().header.excerpt.clone();
        let (heading, mut body) = if self.route.steps[at].gets_conversation() && !excerpt.conversation.is_empty() {
            let body = text::fill(include_str!("prompts/conversation.md"), &[("conversation", &excerpt.conversation)]);
            ("The conversation so far", body)
        } else {
            ("What the user said before, oldest first", excerpt.earlier_messages.join("\n\n---\n\n"))
        };
        if !body.is_empty() {
            reader.withhold_from(&mut body).await;
        }
        section(heading, &body)
    }

    /// The pictures of the user's request, and a note on those that the step cannot be given.
    pub(super) fn pictures(&self, at: usize) -> Vec<Block> {
        let excerpt = self.journal.state.borrow().header.excerpt.clone();
        let planned = &self.route.steps[at];
        let model = &planned.model.model;
        let (shown, cause) = match model.is_text_only {
            true => (&[][..], format!("{} takes no pictures", model.key())),
            false => (&excerpt.pictures[..], "there were too many, or they were too large".into()),
        };
        let left_out = excerpt.pictures.len() + excerpt.surplus_pictures - shown.len();
        let mut notes = Vec::from_iter((!shown.is_empty()).then(|| "They follow.".to_owned()));
        if left_out > 0 {
            let pictures = text::count(left_out, "picture");
            self.warn(at, format!("{} did not see {pictures} of the user's, because {cause}.", planned.label()));
            let values = [("pictures", pictures.as_str()), ("cause", &cause)];
            notes.push(text::fill(include_str!("prompts/pictures_left_out.md"), &values));
        }
        section("The pictures that the user attached", &notes.join(" ")).into_iter().chain(shown.to_vec()).collect()
    }

    /// The skills that the agent's file names, whole, and a list of the others for a step that can read them.
    pub(super) async fn skills(&self, at: usize, agent: &Agent) -> Vec<Block> {
        let planned = &self.route.steps[at];
        let (own, others): (Vec<&Skill>, Vec<&Skill>) =
            self.job.conversation.skills.iter().partition(|skill| agent.skills.contains(&skill.name));
        let mut blocks = Vec::new();
        for skill in own {
            match self.job.host.read_text(&skill.file_path, MAX_SKILL_BYTES).await {
                Ok(Some(file)) => {
                    let folder = path::parent(&skill.file_path).unwrap_or_default();
                    let heading = format!("Your skill {}, whose relative paths start at {folder}", skill.name);
                    blocks.extend(section(&heading, &without_frontmatter(&file)));
                }
                unread => {
                    let cause = unread.err().map_or("its file is gone".into(), |error| error.to_string());
                    self.warn(at, format!("{} lacks its skill {}, because {cause}.", planned.label(), skill.name));
                }
            }
        }
        let line = |skill: &&Skill| {
            format!("- {} ({}): {}", skill.name, skill.file_path, text::one_line(&skill.description, usize::MAX))
        };
        let listed: Vec<String> = others.iter().filter(|skill| !skill.disable_model_invocation).map(line).collect();
        if !listed.is_empty() && planned.rights.tools.contains(&Tool::Read) {
            let body = text::fill(include_str!("prompts/skills.md"), &[("skills", &listed.join("\n"))]);
            blocks.extend(section("Skills", &body));
        }
        blocks
    }

    pub(super) async fn recall(&self, at: usize) -> String {
        let planned = &self.route.steps[at];
        let may_recall = self.route.needs_memory && planned.rights.capabilities.contains(&Capability::MemoryRead);
        let (true, Some(memory)) = (may_recall, self.job.memory) else { return String::new() };
        let mut recalled = memory.recall_for_step(&planned.task, &self.route.task).await;
        let can_read = planned.rights.tools.contains(&Tool::Read);
        let stale = if can_read { memory.provable(&recalled.hits).await } else { Vec::new() };
        if !stale.is_empty() {
            recalled.text = format!("{}\n\n{}", recalled.text.trim_end(), proving::REQUEST);
        }
        if !recalled.hits.is_empty() {
            let ids = recalled.hits.iter().map(|hit| hit.record.id.clone()).collect();
            self.journal.of_step(at).note(RunEvent::Recalled { ids, stale });
        }
        if recalled.has_failed {
            for text in recalled.notes {
                self.warn(at, text);
            }
        }
        recalled.text
    }
}
