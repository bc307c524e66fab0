//! The agents: what each may do and runs on, and changing that.

use std::rc::Rc;

use async_trait::async_trait;

use super::{Next, Place, Scene};
use crate::app::settings::destination;
use crate::base::text;
use crate::features::agents::{Agent, Scope};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::ui::Choice;
use crate::kernel::config::{Persistence, ThinkingChoice};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

pub(super) struct Agents;

/// One agent in full, by its file.
struct Profile(String);

fn with_keys(panel: Panel, target: Target) -> Panel {
    panel.key('m', "model", target).key('t', "thinking", target).key('r', "run", target)
}

impl Scene<'_> {
    /// Names can stand twice, and files cannot.
    fn agent(&self, file: &str) -> Option<&Rc<Agent>> {
        self.project.catalog.all().iter().find(|agent| agent.path == file)
    }

    async fn act_on_agent(&self, letter: char, file: &str) -> HostResult<Next> {
        let (Scene { call, project, .. }, Some(agent)) = (self, self.agent(file)) else { return Ok(Next::Stay) };
        let done = match letter {
            'm' | 't' => self.override_agent(agent, letter == 'm').await?,
            'e' => Some(call.edit_agent(project, agent).await?),
            'c' => match self.pick_scope().await {
                Some(scope) => Some(call.copy_agent(project, scope, agent).await?),
                None => None,
            },
            _ => {
                let Some(task) = self.line(&format!("What should {} do?", agent.name)).await else {
                    return Ok(Next::Stay);
                };
                return self.run(&agent.qualified_name(), &task).await;
            }
        };
        Ok(done.map_or(Next::Stay, Next::Tell))
    }

    async fn override_agent(&self, agent: &Agent, is_model: bool) -> HostResult<Option<Screen>> {
        let Scene { call, project, .. } = self;
        let models = call.host.request(ListModels).await?;
        let now = agent.choose_model(&project.config, &project.environment, &models, &mut Vec::new());
        let what = if is_model { "model" } else { "thinking" };
        let value = if is_model {
            self.pick_model(&format!("Model for {}", agent.name), &now.map(|it| it.model.key()).unwrap_or_default())
                .await?
        } else {
            let now = now.map_or("", |it| it.thinking.name());
            self.pick_word(&format!("Thinking level for {}", agent.name), ThinkingChoice::NAMES, now).await
        };
        let Some(value) = value else { return Ok(None) };
        let usual = project.config.agents.persistence_for(agent.scope.name());
        let choice = |target: &Persistence| {
            (
                Choice::new(
                    target.name(),
                    &format!("Saved {}", destination(&project.layout, *target)),
                    *target == usual,
                ),
                *target,
            )
        };
        match call.host.pick("Where should that apply?", Persistence::ALL.iter().map(choice).collect()).await {
            Some(target) => call.override_agent(target, agent, what, value).await.map(Some),
            None => Ok(None),
        }
    }

    async fn pick_scope(&self) -> Option<Scope> {
        let choices =
            [(Scope::User, "For all your projects"), (Scope::Project, "For this project, to share with others")];
        let choices = choices.map(|(scope, meaning)| (Choice::new(scope.name(), meaning, false), scope));
        self.call.host.pick("Whose agent is it?", choices.into()).await
    }
}

#[async_trait(?Send)]
impl Place for Agents {
    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let project = scene.project;
        let row = |agent: &Rc<Agent>| {
            let (mark, rights) = match (project.catalog.shadowed_by(agent), agent.rights.is_writer()) {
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
        let all = project.catalog.all();
        let summary = [text::count(all.len(), "agent")].into_iter().chain(project.ignored_note());
        let panel =
            Panel::list("Agents", all.iter().map(row), "prompt", "").summary(summary.collect::<Vec<_>>().join(". "));
        Ok(with_keys(panel, Target::Row).key('e', "edit", Target::Row).key('c', "copy to edit", Target::Row).key(
            'n',
            "new",
            Target::Panel,
        ))
    }

    async fn preview(&self, scene: &Scene<'_>, row: &str) -> HostResult<Screen> {
        let Some(agent) = scene.agent(row) else { return Ok(Screen::info("")) };
        scene.call.agent_detail(scene.project, agent).await
    }

    async fn open(&mut self, _scene: &Scene<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::open(Profile(row.into())))
    }

    async fn press(&mut self, scene: &Scene<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        if let Some(row) = rows.first() {
            return scene.act_on_agent(letter, row).await;
        }
        let Some(name) = scene.line("Name of the new agent").await else { return Ok(Next::Stay) };
        let Some(scope) = scene.pick_scope().await else { return Ok(Next::Stay) };
        scene.call.new_agent(scene.project, scope, &name).await.map(Next::Tell)
    }
}

#[async_trait(?Send)]
impl Place for Profile {
    fn subject(&self) -> &str {
        &self.0
    }

    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel> {
        let Some(agent) = scene.agent(&self.0) else {
            return Ok(Panel::page("Agent", Screen::warning("Its file is gone, or no longer applies.")));
        };
        let screen =
            scene.call.agent_detail(scene.project, agent).await?.passage("Prompt", Format::Markdown, &agent.body);
        let (letter, label) = if agent.scope == Scope::BuiltIn { ('c', "copy to edit") } else { ('e', "edit") };
        Ok(with_keys(Panel::page(&agent.name, screen), Target::Panel).key(letter, label, Target::Panel))
    }

    async fn press(&mut self, scene: &Scene<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        scene.act_on_agent(letter, &self.0).await
    }
}
