//! `/chalin` itself, and those of its verbs that belong to no one feature.

use async_trait::async_trait;

use super::{doctor, home, settings, settings_panel, status, switch};
use crate::base::text;
use crate::features::guard::settings::{Safety, Threshold};
use crate::features::memory;
use crate::host::HostResult;
use crate::host::session::{Facts, GetFacts};
use crate::kernel::feature::{
    Command, Context, Feature, HomeEntry, Project, Session, Verb, complete_verb, panel_of_verb, panel_or, run_verb,
    with_verbs_listed,
};
use crate::view::Screen;

/// The command, and the verbs that open its list.
pub struct Overview;

/// The verbs that close the list.
pub struct Maintenance;

impl Feature for Overview {
    fn commands(&self) -> Vec<Command> {
        let description = "Open the panel, or: settings, agents, activity, memory, run, resume, undo, help";
        vec![Command::new("chalin", description, chalin_command).completed_by(complete_verb)]
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(&["panel", ""], "", "Show what needs you, and each part (or just /chalin)", status::show_status)
                .opening(|| Box::<home::Home>::default()),
            Verb::new(&["status"], "", "Show the settings in force, and any problems", status::show_status),
            Verb::new(&["settings"], " [set|unset …]", "See and change the settings", settings::settings_command)
                .opening(|| Box::new(settings_panel::Settings)),
        ]
    }
}

#[async_trait(?Send)]
impl Feature for Maintenance {
    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(&["doctor"], "", "Check the set-up, and say how to fix what is wrong", async |cx, _| {
                doctor::examine(cx).await
            }),
            Verb::new(&["trust"], "", "Decide again whether this project's Chalin files apply", status::decide_trust),
            Verb::new(&["on"], "", "Let the primary agent route in this project", async |cx, _| {
                switch::switch_routing(cx, true).await
            }),
            Verb::new(&["off"], "", "Stop the primary agent from routing in this project", async |cx, _| {
                switch::switch_routing(cx, false).await
            }),
            Verb::new(&["help"], "", "List these commands", async |cx, _| {
                Ok(help(&cx.session, &cx.host.request(GetFacts).await?))
            }),
        ]
    }

    async fn home_entry(&self, _cx: &Context, project: &Project) -> Option<HomeEntry> {
        let asks = match project.config.group::<Safety>().approval_risk_threshold {
            Threshold::None => "never asks".into(),
            threshold => format!("asks at {threshold} risk"),
        };
        let state = format!("{asks}, {} a run", text::dollars(project.config.budget.max_usd));
        Some(HomeEntry::new("Settings", 's', || Box::new(settings_panel::Settings), state))
    }
}

async fn chalin_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let panel = panel_of_verb(cx, arguments).await?;
    panel_or(cx, panel, run_verb(cx, arguments)).await
}

pub fn help(session: &Session, facts: &Facts) -> Screen {
    let others = session.commands().map(|command| command.spec).filter(|spec| spec.name != "chalin");
    let memory =
        memory::surface::verbs_on_host(facts).map(|(verb, _, summary)| (format!("/chalin memory {verb}"), summary));
    with_verbs_listed(session, facts, Screen::info("Chalin's commands"))
        .actions(memory)
        .actions(others.map(|spec| (format!("/{}", spec.name), spec.description)))
}
