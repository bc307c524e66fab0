//! The one composer of the primary agent's system prompt: base, mode, profile, Chalin's guidance.
//!
//! No layer depends on the user's prompt, so an unchanged selection gives the same text on every
//! turn and the provider's cache holds. Pi does the rendering.

mod guidance;

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ts_rs::TS;

pub use self::guidance::guidance;
use crate::base::text;
use crate::features::agents::Agent;
use crate::features::prompts::modes::{Mode, Strategy};
use crate::host::primary::RenderPrompt;
use crate::host::{Host, HostResult};

#[derive(Default)]
pub struct Layers {
    pub mode: Option<Rc<Mode>>,
    pub profile: Option<Rc<Agent>>,
    pub guidance: Option<String>,
}

/// How the layers change Pi's prompt.
#[derive(Clone, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptEdits {
    /// In place of Pi's base.
    pub base: Option<String>,
    /// Named blocks at the end of the prompt, in this order.
    #[ts(type = "Record<string, string>")]
    pub sections: Map<String, Value>,
    /// The whole prompt.
    pub system_prompt: Option<String>,
}

pub const MODE_SECTION: &str = "mode";
pub const PROFILE_SECTION: &str = "profile";
const GUIDANCE_SECTION: &str = "chalin";

/// What a prompt says of an agent.
#[derive(Deserialize, TS)]
pub struct Persona {
    name: String,
    description: String,
    body: String,
}

impl Layers {
    pub fn compose(&self) -> PromptEdits {
        let profile = self.profile.as_ref().map(|agent| Persona {
            name: agent.name.clone(),
            description: agent.description.clone(),
            body: agent.body.clone(),
        });
        let mode = self.mode.as_ref().map(|mode| (mode.strategy, mode.text.as_str()));
        PromptEdits::of(mode, profile, self.guidance.clone())
    }
}

/// Our layers in a prompt that another extension has forced.
pub struct Merged {
    pub prompt: String,
    /// False if Pi's base was not to be found in it, so that ours was added in place of replacing it.
    pub is_as_meant: bool,
}

impl PromptEdits {
    pub fn of(mode: Option<(Strategy, &str)>, profile: Option<Persona>, guidance: Option<String>) -> Self {
        let mode_text = |wanted| mode.filter(|(strategy, _)| *strategy == wanted).map(|(_, text)| text.to_owned());
        if let Some(whole) = mode_text(Strategy::ReplaceFinal) {
            return Self { system_prompt: Some(whole), ..Self::default() };
        }
        let profile = profile.filter(|agent| !agent.body.is_empty()).map(|agent| {
            let values = [("name", &agent.name), ("description", &agent.description), ("body", &agent.body)];
            text::fill(include_str!("profile.md"), &values.map(|(name, value)| (name, value.as_str())))
        });
        let sections =
            [(MODE_SECTION, mode_text(Strategy::Append)), (PROFILE_SECTION, profile), (GUIDANCE_SECTION, guidance)];
        let sections = sections.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text?.into())));
        Self { base: mode_text(Strategy::ReplaceBase), sections: sections.collect(), system_prompt: None }
    }

    /// The prompt of a host that has only a base.
    pub fn applied_to(&self, base: String) -> String {
        let mut prompt = self.system_prompt.clone().or_else(|| self.base.clone()).unwrap_or(base);
        for (_, block) in self.blocks() {
            prompt.extend([if prompt.is_empty() { "" } else { "\n\n" }, &block]);
        }
        prompt
    }

    pub fn blocks(&self) -> impl Iterator<Item = (&str, String)> {
        self.sections.iter().map(|(name, text)| (name.as_str(), block(name, text.as_str().unwrap_or_default())))
    }

    /// The prompt, as long as no other extension adds to it.
    pub async fn render(&self, host: &Host) -> HostResult<String> {
        match &self.system_prompt {
            Some(whole) => Ok(whole.clone()),
            None => host.request(RenderPrompt { base: self.base.clone(), sections: self.sections.clone() }).await,
        }
    }

    /// Pi ignores a base and sections once the prompt is forced, so whatever it lacks is put in by hand.
    pub async fn merge_into(&self, host: &Host, forced: String) -> Merged {
        let mut merged = Merged { prompt: forced, is_as_meant: true };
        if let Some(whole) = &self.system_prompt {
            return Merged { prompt: whole.clone(), ..merged };
        }
        let mut blocks: Vec<String> = self.blocks().map(|(_, block)| block).collect();
        if let Some(base) = &self.base {
            match pi_base(host).await.filter(|old| merged.prompt.contains(old)) {
                // The new base may itself start with the old one.
                Some(old) if base.contains(&old) && merged.prompt.contains(base) => {}
                Some(old) => merged.prompt = merged.prompt.replacen(&old, base, 1),
                None if merged.prompt.contains(base) => {}
                None => {
                    blocks.insert(0, block(MODE_SECTION, base));
                    merged.is_as_meant = false;
                }
            }
        }
        for block in blocks {
            if !merged.prompt.contains(&block) {
                merged.prompt.extend(["\n\n", &block]);
            }
        }
        merged
    }
}

fn block(name: &str, text: &str) -> String {
    format!("<{name}>\n{text}\n</{name}>")
}

/// The part of Pi's prompt that another base would replace.
async fn pi_base(host: &Host) -> Option<String> {
    const PROBE: &str = "probe";
    let render =
        |base: Option<&str>| host.request(RenderPrompt { base: base.map(str::to_owned), sections: Map::new() });
    let (usual, probed) = (render(None).await.ok()?, render(Some(PROBE)).await.ok()?);
    usual.strip_suffix(probed.strip_prefix(PROBE)?).map(str::to_owned)
}
