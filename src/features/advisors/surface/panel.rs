//! The advisors: who sits where, the personas, and when they are asked.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::command::save_consult_settings;
use super::consulting::consult_obstacle;
use crate::base::text;
use crate::features::advisors::overview::Seat;
use crate::features::advisors::personas::Persona;
use crate::features::advisors::settings::{ConsultConfig, FORMAT, Stance};
use crate::features::advisors::{overview, personas};
use crate::features::agents::surface::is_plain_name;
use crate::host::HostResult;
use crate::host::models::{ListModels, Thinking};
use crate::kernel::config::Stack;
use crate::kernel::config::setting::{Setting, shown};
use crate::kernel::feature::{Next, PanelContext, PanelView, ask_line, ask_value, document, pick_model, pick_word};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

const TABS: [&str; 3] = ["Seats", "Personas", "Settings"];
const SEATS: usize = 0;
const PERSONAS: usize = 1;

/// The settings that the other tabs do not cover, by group.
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

pub struct Advisors;

/// A seat's row id, which stays the same wherever the row moves to.
fn id_of(seat: &Seat) -> String {
    format!("{}/{}", seat.role, seat.label())
}

async fn seats_of_tab(ui: &PanelContext<'_>) -> HostResult<Vec<Seat>> {
    let models = ui.cx.host.request(ListModels).await?;
    let list = if ui.tab == SEATS { overview::seats } else { overview::personas };
    Ok(list(ui.project.part::<ConsultConfig>(), &models))
}

async fn seat_of_row(ui: &PanelContext<'_>, row: &str) -> HostResult<Option<Seat>> {
    Ok(seats_of_tab(ui).await?.into_iter().find(|seat| id_of(seat) == row))
}

fn consult_setting(ui: &PanelContext<'_>, name: &str) -> Option<(Setting, Value)> {
    let values = json!(ui.project.part::<ConsultConfig>());
    let setting = Setting::all(&FORMAT, &values).into_iter().find(|setting| setting.name() == name)?;
    let value = setting.value_in(&values).clone();
    Some((setting, value))
}

async fn save_consult(ui: &PanelContext<'_>, key: &[impl AsRef<str>], value: Option<Value>) -> HostResult<Next> {
    let Some(value) = value else { return Ok(Next::Stay) };
    save_consult_settings(ui.cx, ui.project, &document(key, value)).await.map(Next::Tell)
}

async fn change_seat(ui: &PanelContext<'_>, seat: &Seat, letter: char) -> HostResult<Next> {
    let (config, label) = (ui.project.part::<ConsultConfig>(), seat.label());
    let persona = seat.persona.as_deref().and_then(|name| Persona::find(config, name).ok());
    let (name, value) = match (letter, &persona) {
        ('m', _) => {
            let name = if seat.persona.is_some() { "defaultModel" } else { "model" };
            let model = pick_model(ui, &format!("Model for {label}"), &seat.model).await?;
            // A back end would answer in the model's place.
            let has_backend = seat.key.iter().fold(&json!(config), |it, key| &it[key])["backend"].is_object();
            let change = |model: Value| match has_backend && !model.is_null() {
                true => json!({ name: model, "backend": { "type": "inline" } }),
                false => json!({ name: model }),
            };
            return save_consult(ui, &seat.key, model.map(change)).await;
        }
        ('t', _) => ("thinkingLevel", pick_word(ui, &format!("Thinking level for {label}"), Thinking::NAMES, "").await),
        ('s', Some(it)) => {
            ("stance", pick_word(ui, &format!("Stance of {label}"), Stance::NAMES, it.stance.name()).await)
        }
        ('e', _) => {
            let prompt = persona.as_ref().map_or("", |persona| persona.instructions()[0]).trim();
            let edited = ui.cx.host.edit(&format!("Prompt of {label}"), prompt.into()).await;
            ("systemPrompt", edited.filter(|text| text.trim() != prompt).map(Value::from))
        }
        ('c', _) => {
            let (mut members, key) = (config.modes.council.members.clone(), seat.persona.clone().unwrap_or_default());
            match members.iter().position(|member| member.eq_ignore_ascii_case(&key)) {
                Some(at) => drop(members.remove(at)),
                None => members.push(key),
            }
            return save_consult(ui, &["modes", "council", "members"], Some(members.into())).await;
        }
        ('p', _) => {
            let now = seat.persona.as_deref().unwrap_or_default();
            let chosen = pick_word(ui, &format!("The debate's {}", seat.role), &personas::names(config), now).await;
            return save_consult(ui, &["modes", "debate", seat.role], chosen).await;
        }
        _ => return Ok(Next::Stay),
    };
    save_consult(ui, &seat.key, value.map(|value| json!({ name: value }))).await
}

async fn new_persona(ui: &PanelContext<'_>) -> HostResult<Next> {
    let Some(name) = ask_line(ui, "Name of the new persona").await else { return Ok(Next::Stay) };
    if !is_plain_name(&name) || Persona::find(ui.project.part::<ConsultConfig>(), &name).is_ok() {
        return Ok(Next::Tell(Screen::error(
            "It needs a name of its own, of letters, digits, dashes and underscores.",
        )));
    }
    let prompt = ui.cx.host.edit(&format!("What does {name} look for?"), String::new()).await;
    let prompt = prompt.filter(|text| !text.trim().is_empty()).map(Value::from);
    save_consult(ui, &["personas", &name, "systemPrompt"], prompt).await
}

#[async_trait(?Send)]
impl PanelView for Advisors {
    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let PanelContext { cx, project, .. } = ui;
        let seat_row = |seat: Seat| {
            let mark = if seat.problem.is_some() { Mark::Failed } else { Mark::Plain };
            let row = Row::new(id_of(&seat), mark, seat.label()).cell(&seat.responder);
            row.group(seat.group).cell(seat.stance).only_if(seat.group == "Debate", "p")
        };
        let panel = match ui.tab {
            SEATS | PERSONAS => {
                let rows = seats_of_tab(ui).await?.into_iter().map(seat_row);
                let of_personas = ui.tab == PERSONAS;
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
                    let (setting, value) = consult_setting(ui, name)?;
                    let sources =
                        project.part::<Stack<ConsultConfig>>().sources_of(&setting.key, project.trust.applies());
                    let row = Row::new(name, Mark::Plain, name).group(group).cell(text::one_line(&shown(&value), 28));
                    let row = row.cell(sources.first().map_or("default", |(source, _)| source));
                    Some(row.only_if(project.part::<Stack<ConsultConfig>>().in_user(&setting.key).is_some(), "u"))
                });
                Panel::list("Advisors", rows, "change", "").key('u', "unset", Target::Row)
            }
        };
        let saved = format!("A change is saved in {}.", project.layout.display(&project.layout.consult_file()));
        Ok(panel.tabs(TABS, ui.tab).summary(consult_obstacle(cx, project).await.unwrap_or(&saved)))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        if let Some((setting, value)) = consult_setting(ui, row) {
            let default = shown(setting.value_in(&json!(ConsultConfig::default())));
            return Ok(Screen::info(row)
                .text(&setting.description)
                .fields([("now", shown(&value)), ("default", default)]));
        }
        let Some(seat) = seat_of_row(ui, row).await? else { return Ok(Screen::info("")) };
        let persona =
            seat.persona.as_deref().and_then(|name| Persona::find(ui.project.part::<ConsultConfig>(), name).ok());
        let screen = Screen::info(format!("{}: {}", seat.label(), seat.responder)).bullets("", &seat.problem);
        Ok(screen.passage("", Format::Plain, persona.as_ref().map_or(seat.purpose, |it| it.instructions()[0])))
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        match consult_setting(ui, row) {
            Some((setting, value)) => save_consult(ui, &setting.key, ask_value(ui, &setting, &value).await?).await,
            None => self.press(ui, 'm', &[row.into()]).await,
        }
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        let Some(row) = rows.first() else { return new_persona(ui).await };
        match seat_of_row(ui, row).await? {
            Some(seat) => change_seat(ui, &seat, letter).await,
            None => save_consult(ui, &[row], Some(Value::Null)).await,
        }
    }
}
