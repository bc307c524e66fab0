//! The advisors: who sits where, the personas, and when they are asked.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{Next, Place, Scene};
use crate::app::commands::agent_files::is_plain_name;
use crate::app::settings::document;
use crate::base::text;
use crate::features::advisors::overview::{self, Seat};
use crate::features::advisors::personas::{self, Persona};
use crate::host::HostResult;
use crate::host::models::{ListModels, Thinking};
use crate::kernel::config::consult::{ConsultConfig, Stance};
use crate::kernel::config::setting::{Setting, shown};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

const TABS: [&str; 3] = ["Seats", "Personas", "Settings"];
const SEATS: usize = 0;
const PERSONAS: usize = 1;

/// Those that the other tabs do not cover, by group.
const SETTINGS: [(&str, &str); 4] = [
    ("General", "enabled defaultMode feedbackMode maxConsultsPerTurn disabledForModels"),
    ("Triggers", "triggers.whenStuck triggers.onDone"),
    (
        "Modes",
        "modes.solo.terse modes.solo.feedbackMode modes.gutCheck.feedbackMode modes.council.parallel \
         modes.council.feedbackMode modes.debate.rounds modes.debate.feedbackMode",
    ),
    ("Context", "contextBudget.maxInputTokens contextBudget.responseReserveTokens"),
];

pub(super) struct Advisors;

/// The same wherever the row moves to.
fn id_of(seat: &Seat) -> String {
    format!("{}/{}", seat.role, seat.label())
}

impl Scene<'_> {
    async fn seats(&self) -> HostResult<Vec<Seat>> {
        let models = self.call.host.request(ListModels).await?;
        let list = if self.tab == SEATS { overview::seats } else { overview::personas };
        Ok(list(&self.project.consult, &models))
    }

    async fn seat(&self, row: &str) -> HostResult<Option<Seat>> {
        Ok(self.seats().await?.into_iter().find(|seat| id_of(seat) == row))
    }

    fn consult_setting(&self, name: &str) -> Option<(Setting, Value)> {
        let values = json!(self.project.consult);
        let setting = Setting::all::<ConsultConfig>(&values).into_iter().find(|setting| setting.name() == name)?;
        let value = setting.value_in(&values).clone();
        Some((setting, value))
    }

    async fn save_consult(&self, key: &[impl AsRef<str>], value: Option<Value>) -> HostResult<Next> {
        let Some(value) = value else { return Ok(Next::Stay) };
        self.call.save_consult_settings(self.project, &document(key, value)).await.map(Next::Tell)
    }

    async fn change_seat(&self, seat: &Seat, letter: char) -> HostResult<Next> {
        let (config, label) = (&self.project.consult, seat.label());
        let persona = seat.persona.as_deref().and_then(|name| Persona::find(config, name).ok());
        let (name, value) = match (letter, &persona) {
            ('m', _) => {
                let name = if seat.persona.is_some() { "defaultModel" } else { "model" };
                let model = self.pick_model(&format!("Model for {label}"), &seat.model).await?;
                // A back end would answer in the model's place.
                let has_backend = seat.key.iter().fold(&json!(config), |it, key| &it[key])["backend"].is_object();
                let change = |model: Value| match has_backend && !model.is_null() {
                    true => json!({ name: model, "backend": { "type": "inline" } }),
                    false => json!({ name: model }),
                };
                return self.save_consult(&seat.key, model.map(change)).await;
            }
            ('t', _) => {
                ("thinkingLevel", self.pick_word(&format!("Thinking level for {label}"), Thinking::NAMES, "").await)
            }
            ('s', Some(it)) => {
                ("stance", self.pick_word(&format!("Stance of {label}"), Stance::NAMES, it.stance.name()).await)
            }
            ('e', _) => {
                let prompt = persona.as_ref().map_or("", |persona| persona.instructions()[0]).trim();
                let edited = self.call.host.edit(&format!("Prompt of {label}"), prompt.into()).await;
                ("systemPrompt", edited.filter(|text| text.trim() != prompt).map(Value::from))
            }
            ('c', _) => {
                let (mut members, key) =
                    (config.modes.council.members.clone(), seat.persona.clone().unwrap_or_default());
                match members.iter().position(|member| member.eq_ignore_ascii_case(&key)) {
                    Some(at) => drop(members.remove(at)),
                    None => members.push(key),
                }
                return self.save_consult(&["modes", "council", "members"], Some(members.into())).await;
            }
            ('p', _) => {
                let now = seat.persona.as_deref().unwrap_or_default();
                let chosen =
                    self.pick_word(&format!("The debate's {}", seat.role), &personas::names(config), now).await;
                return self.save_consult(&["modes", "debate", seat.role], chosen).await;
            }
            _ => return Ok(Next::Stay),
        };
        self.save_consult(&seat.key, value.map(|value| json!({ name: value }))).await
    }

    async fn new_persona(&self) -> HostResult<Next> {
        let Some(name) = self.line("Name of the new persona").await else { return Ok(Next::Stay) };
        if !is_plain_name(&name) || Persona::find(&self.project.consult, &name).is_ok() {
            return Ok(Next::Tell(Screen::error(
                "It needs a name of its own, of letters, digits, dashes and underscores.",
            )));
        }
        let prompt = self.call.host.edit(&format!("What does {name} look for?"), String::new()).await;
        let prompt = prompt.filter(|text| !text.trim().is_empty()).map(Value::from);
        self.save_consult(&["personas", &name, "systemPrompt"], prompt).await
    }
}

#[async_trait(?Send)]
impl Place for Advisors {
    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let Scene { call, project, .. } = scene;
        let seat_row = |seat: Seat| {
            let mark = if seat.problem.is_some() { Mark::Failed } else { Mark::Plain };
            let row = Row::new(id_of(&seat), mark, seat.label()).cell(&seat.voice);
            row.group(seat.group).cell(seat.stance).only_if(seat.group == "Debate", "p")
        };
        let panel = match scene.tab {
            SEATS | PERSONAS => {
                let rows = scene.seats().await?.into_iter().map(seat_row);
                let of_personas = scene.tab == PERSONAS;
                Panel::list("Advisors", rows, "model", "")
                    .key('t', "thinking", Target::Row)
                    .key_if(!of_personas, 'p', "persona", Target::Row)
                    .key_if(of_personas, 'c', "council on/off", Target::Row)
                    .key_if(of_personas, 's', "stance", Target::Row)
                    .key_if(of_personas, 'e', "prompt", Target::Row)
                    .key_if(of_personas, 'n', "new", Target::Panel)
            }
            _ => {
                let named = SETTINGS.iter().flat_map(|(group, names)| names.split(' ').map(move |name| (group, name)));
                let rows = named.filter_map(|(group, name)| {
                    let (setting, value) = scene.consult_setting(name)?;
                    let sources = project.consult_settings.sources_of(&setting.key, project.trust.applies());
                    let row = Row::new(name, Mark::Plain, name).group(group).cell(text::one_line(&shown(&value), 28));
                    let row = row.cell(sources.first().map_or("default", |(source, _)| source));
                    Some(row.only_if(project.consult_settings.in_user(&setting.key).is_some(), "u"))
                });
                Panel::list("Advisors", rows, "change", "").key('u', "unset", Target::Row)
            }
        };
        let saved = format!("A change is saved in {}.", project.layout.display(&project.layout.consult_file()));
        Ok(panel.tabs(TABS, scene.tab).summary(call.consult_obstacle(project).await.unwrap_or(&saved)))
    }

    async fn preview(&self, scene: &Scene<'_>, row: &str) -> HostResult<Screen> {
        if let Some((setting, value)) = scene.consult_setting(row) {
            let default = shown(setting.value_in(&json!(ConsultConfig::default())));
            return Ok(Screen::info(row)
                .text(&setting.description)
                .fields([("now", shown(&value)), ("default", default)]));
        }
        let Some(seat) = scene.seat(row).await? else { return Ok(Screen::info("")) };
        let persona = seat.persona.as_deref().and_then(|name| Persona::find(&scene.project.consult, name).ok());
        let screen = Screen::info(format!("{}: {}", seat.label(), seat.voice)).bullets("", &seat.problem);
        Ok(screen.passage("", Format::Plain, persona.as_ref().map_or(seat.purpose, |it| it.instructions()[0])))
    }

    async fn open(&mut self, scene: &Scene<'_>, row: &str) -> HostResult<Next> {
        match scene.consult_setting(row) {
            Some((setting, value)) => scene.save_consult(&setting.key, scene.ask_value(&setting, &value).await?).await,
            None => self.press(scene, 'm', &[row.into()]).await,
        }
    }

    async fn press(&mut self, scene: &Scene<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        let Some(row) = rows.first() else { return scene.new_persona().await };
        match scene.seat(row).await? {
            Some(seat) => scene.change_seat(&seat, letter).await,
            None => scene.save_consult(&[row], Some(Value::Null)).await,
        }
    }
}
