//! The agents: what each may do and runs on, and changing that.

use std::rc::Rc;

use async_trait::async_trait;

use super::editing::{copy_agent, edit_agent, new_agent, override_agent};
use super::listing::agent_detail;
use crate::base::text;
use crate::features::agents::settings::{AgentsConfig, ThinkingChoice};
use crate::features::agents::{Agent, Catalog, Scope};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::ui::Choice;
use crate::kernel::config::Persistence;
use crate::kernel::feature::{
    Next, PanelContext, PanelView, ask_line, destination, open_panel_of, panel_command, pick_model, pick_word,
};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

pub struct Agents;

/// One agent in full, by its file.
struct Detail(String);

fn with_keys(panel: Panel, target: Target) -> Panel {
    panel.key('m', "model", target).key('t', "thinking", target).key('r', "run", target)
}

/// Names can stand twice, and files cannot.
fn agent_by_file<'a>(ui: &PanelContext<'a>, file: &str) -> Option<&'a Rc<Agent>> {
    ui.project.part::<Catalog>().all().iter().find(|agent| agent.path == file)
}

async fn act_on_agent(ui: &PanelContext<'_>, letter: char, file: &str) -> HostResult<Next> {
    let (PanelContext { cx, project, .. }, Some(agent)) = (ui, agent_by_file(ui, file)) else { return Ok(Next::Stay) };
    let done = match letter {
        'm' | 't' => pick_override(ui, agent, letter == 'm').await?,
        'e' => Some(edit_agent(cx, project, agent).await?),
        'c' => match pick_scope(ui).await {
            Some(scope) => Some(copy_agent(cx, project, scope, agent).await?),
            None => None,
        },
        _ => {
            let Some(task) = ask_line(ui, &format!("What should {} do?", agent.name)).await else {
                return Ok(Next::Stay);
            };
            return run_and_watch(ui, &agent.qualified_name(), &task).await;
        }
    };
    Ok(done.map_or(Next::Stay, Next::Tell))
}

async fn pick_override(ui: &PanelContext<'_>, agent: &Agent, is_model: bool) -> HostResult<Option<Screen>> {
    let PanelContext { cx, project, .. } = ui;
    let models = cx.host.request(ListModels).await?;
    let now = agent.choose_model(&project.config, &project.environment, &models, &mut Vec::new());
    let what = if is_model { "model" } else { "thinking" };
    let value = if is_model {
        pick_model(ui, &format!("Model for {}", agent.name), &now.map(|it| it.model.key()).unwrap_or_default()).await?
    } else {
        let now = now.map_or("", |it| it.thinking.name());
        pick_word(ui, &format!("Thinking level for {}", agent.name), ThinkingChoice::NAMES, now).await
    };
    let Some(value) = value else { return Ok(None) };
    let usual = project.config.group::<AgentsConfig>().persistence_for(agent.scope.name());
    let choice = |target: &Persistence| {
        (
            Choice::new(target.name(), &format!("Saved {}", destination(&project.layout, *target)), *target == usual),
            *target,
        )
    };
    match cx.host.pick("Where should that apply?", Persistence::ALL.iter().map(choice).collect()).await {
        Some(target) => override_agent(cx, target, agent, what, value).await.map(Some),
        None => Ok(None),
    }
}

async fn pick_scope(ui: &PanelContext<'_>) -> Option<Scope> {
    let choices = [(Scope::User, "For all your projects"), (Scope::Project, "For this project, to share with others")];
    let choices = choices.map(|(scope, meaning)| (Choice::new(scope.name(), meaning, false), scope));
    ui.cx.host.pick("Whose agent is it?", choices.into()).await
}

#[async_trait(?Send)]
impl PanelView for Agents {
    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let project = ui.project;
        let row = |agent: &Rc<Agent>| {
            let (mark, rights) = match (project.part::<Catalog>().shadowed_by(agent), agent.rights.is_writer()) {
                (Some(_), _) => (Mark::Skipped, "shadowed"),
                (None, is_writer) => (
                    if agent.warnings.is_empty() { Mark::Plain } else { Mark::Attention },
                    if is_writer { "writes" } else { "reads" },
                ),
            };
            Row::new(&agent.path, mark, &agent.name)
                .group(agent.scope.name())
                .cell(rights)
                .cell(&agent.description)
                .only_if(agent.scope == Scope::BuiltIn, "c")
                .only_if(agent.scope != Scope::BuiltIn, "e")
        };
        let all = project.part::<Catalog>().all();
        let summary = [text::count(all.len(), "agent")].into_iter().chain(project.ignored_note());
        let panel =
            Panel::list("Agents", all.iter().map(row), "prompt", "").summary(summary.collect::<Vec<_>>().join(". "));
        Ok(with_keys(panel, Target::Row).key('e', "edit", Target::Row).key('c', "copy to edit", Target::Row).key(
            'n',
            "new",
            Target::Panel,
        ))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        let Some(agent) = agent_by_file(ui, row) else { return Ok(Screen::info("")) };
        agent_detail(ui.cx, ui.project, agent).await
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::open(Detail(row.into())))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        if let Some(row) = rows.first() {
            return act_on_agent(ui, letter, row).await;
        }
        let Some(name) = ask_line(ui, "Name of the new agent").await else { return Ok(Next::Stay) };
        let Some(scope) = pick_scope(ui).await else { return Ok(Next::Stay) };
        new_agent(ui.cx, ui.project, scope, &name).await.map(Next::Tell)
    }
}

#[async_trait(?Send)]
impl PanelView for Detail {
    fn subject(&self) -> &str {
        &self.0
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let Some(agent) = agent_by_file(ui, &self.0) else {
            return Ok(Panel::page("Agent", Screen::warning("Its file is gone, or no longer applies.")));
        };
        let screen = agent_detail(ui.cx, ui.project, agent).await?.passage("Prompt", Format::Markdown, &agent.body);
        let (letter, label) = if agent.scope == Scope::BuiltIn { ('c', "copy to edit") } else { ('e', "edit") };
        Ok(with_keys(Panel::page(&agent.name, screen), Target::Panel).key(letter, label, Target::Panel))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        act_on_agent(ui, letter, &self.0).await
    }
}

/// Starts one agent, and shows it at work.
pub async fn run_and_watch(ui: &PanelContext<'_>, agent: &str, task: &str) -> HostResult<Next> {
    Ok(match panel_command(ui, &format!("run {} {task}", text::as_argument(agent))).await? {
        Next::Stay => open_panel_of(ui, "activity"),
        refused => refused,
    })
}
