//! The settings, each with where it comes from. The tab says where a change is saved.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::config::FORMAT;
use super::doctor::examine;
use crate::base::text;
use crate::host::HostResult;
use crate::kernel::config::Persistence;
use crate::kernel::config::setting::{Kind, Setting, shown};
use crate::kernel::feature::{
    Next, PanelContext, PanelView, ask_value, destination, document, open_panel_of, panel_command, save_settings,
    setting_in, settings_on_host, sources_of,
};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Mark, Screen};

const TARGETS: [(Persistence, &str); 3] =
    [(Persistence::User, "For you"), (Persistence::Project, "This project"), (Persistence::Session, "This session")];

/// In the order in which they are shown, each with the start of its settings' names.
const GROUPS: [(&str, &[&str]); 9] = [
    ("Routing", &["enabled", "autonomy", "safety.approval"]),
    ("Budgets", &["budget."]),
    ("Features", &["features."]),
    ("Memory", &["memory.provider", "memory.auto"]),
    ("Agents", &["agents."]),
    ("Commands", &["safety."]),
    ("Runs", &["routes.", "worktrees."]),
    ("Web", &["web."]),
    ("Memory's services", &[""]),
];

/// For the settings that most people change. The others go by their keys.
const LABELS: [(&str, &str); 8] = [
    ("enabled", "Routing"),
    ("autonomy", "Autonomy"),
    ("safety.approvalRiskThreshold", "Ask from risk"),
    ("budget.maxUsd", "Dollars for a run"),
    ("budget.maxTokens", "Tokens for a run"),
    ("budget.stepScale", "Step limits, times"),
    ("memory.provider", "Store"),
    ("memory.autoRecall", "Recall on prompts"),
];

/// Each with its id, which no setting has, its label and what it does.
const CHORES: [(&str, &str, &str); 5] = [
    ("/web", "Web cache", "Refresh or drop what came from the web"),
    ("/agents", "Agents' models", "Give an agent a model or a thinking level"),
    ("/clean", "Clean up", "Remove finished runs and caches older than 14 days, after asking"),
    ("/trust", "Trust", "Decide again whether this project's Chalin files apply"),
    ("/doctor", "Doctor", "Check the set-up, and say how to fix what is wrong"),
];

pub struct Settings;

fn group_of(name: &str) -> (usize, usize) {
    let rank =
        |(at, (_, starts)): (usize, &(&str, &[&str]))| Some((at, starts.iter().position(|it| name.starts_with(it))?));
    GROUPS.iter().enumerate().find_map(rank).unwrap_or_default()
}

fn chosen_target(ui: &PanelContext<'_>) -> Persistence {
    TARGETS[ui.tab % TARGETS.len()].0
}

/// Finds a setting by its dotted name, and gives its value in force too.
fn setting_named(ui: &PanelContext<'_>, name: &str) -> Option<(Setting, Value)> {
    let values = json!(ui.project.config);
    let setting = Setting::all(&FORMAT, &values).into_iter().find(|setting| setting.name() == name)?;
    let value = setting.value_in(&values).clone();
    Some((setting, value))
}

async fn save_setting(ui: &PanelContext<'_>, setting: &Setting, value: Value) -> HostResult<Next> {
    save_settings(ui.cx, chosen_target(ui), &document(&setting.key, value)).await.map(Next::Tell)
}

#[async_trait(?Send)]
impl PanelView for Settings {
    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let PanelContext { cx, project, .. } = ui;
        let values = json!(project.config);
        let mut settings = settings_on_host(cx, project);
        settings.sort_by_key(|setting| group_of(&setting.name()));
        let rows = settings.iter().map(|setting| {
            let source = sources_of(cx, project, &setting.key).first().map(|(source, _)| format!(" ({source})"));
            let name = setting.name();
            let label = LABELS.iter().find(|(key, _)| *key == name).map_or(name.as_str(), |(_, label)| label);
            Row::new(&name, Mark::Plain, label.trim_start_matches("features.").trim_start_matches("memory."))
                .group(GROUPS[group_of(&name).0].0)
                .cell(text::one_line(&shown(setting.value_in(&values)), 24) + &source.unwrap_or_default())
                .only_if(setting_in(cx, project, chosen_target(ui), &setting.key).is_some(), "u")
        });
        let chores = CHORES.into_iter().filter(|(id, ..)| *id != "/web" || !project.layout.facts.lacks_network);
        let chores =
            chores.map(|(id, label, _)| Row::new(id, Mark::Plain, label).group("Maintenance").only_if(false, "u"));
        Ok(Panel::list("Settings", rows.chain(chores), "change", "")
            .tabs(TARGETS.map(|(_, label)| label), ui.tab)
            .same_rows_in_each_tab()
            .summary(format!("A change is saved {}.", destination(&project.layout, chosen_target(ui))))
            .key('u', "unset", Target::Row))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        let Some((setting, _)) = setting_named(ui, row) else {
            return Ok(Screen::info("").text(CHORES.iter().find(|(id, ..)| *id == row).map_or("", |(.., does)| does)));
        };
        let (project, defaults) = (ui.project, json!(FORMAT.defaults()));
        let mut sources = sources_of(ui.cx, project, &setting.key);
        let in_project = project.settings.in_project(&setting.key);
        if !sources.iter().any(|(source, _)| *source == "project") {
            sources.extend(in_project.map(|value| ("project, not trusted", value.clone())));
        }
        sources.push(("by default", setting.value_in(&defaults).clone()));
        let adds_up = if setting.kind == Kind::List { " The lists of all sources add up." } else { "" };
        Ok(Screen::info(setting.name())
            .text(format!("{}{adds_up}", setting.description).trim())
            .fields(sources.iter().map(|(source, value)| (*source, shown(value)))))
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        let Some((setting, in_force)) = setting_named(ui, row) else {
            return match row {
                "/agents" => Ok(open_panel_of(ui, "agents")),
                "/web" => Ok(open_panel_of(ui, "web")),
                "/doctor" => Ok(Next::page("Doctor", examine(ui.cx).await?)),
                _ => panel_command(ui, row.trim_start_matches('/')).await,
            };
        };
        let own = setting_in(ui.cx, ui.project, chosen_target(ui), &setting.key);
        // Lists add up, so one must not start with the entries of another source.
        let has_source = !sources_of(ui.cx, ui.project, &setting.key).is_empty();
        let current = own.unwrap_or(if setting.kind == Kind::List && has_source { Value::Null } else { in_force });
        match ask_value(ui, &setting, &current).await? {
            Some(value) => save_setting(ui, &setting, value).await,
            None => Ok(Next::Stay),
        }
    }

    async fn press(&mut self, ui: &PanelContext<'_>, _letter: char, rows: &[String]) -> HostResult<Next> {
        match rows.first().and_then(|row| setting_named(ui, row)) {
            Some((setting, _)) => save_setting(ui, &setting, Value::Null).await,
            None => Ok(Next::Stay),
        }
    }
}
