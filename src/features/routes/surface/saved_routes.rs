//! Running a saved route: `/chalin route`, and `saved` in a call of `chalin_route`.

use serde_json::Value;

use super::commands::{project_to_run, start_for_user};
use crate::base::{json, text};
use crate::features::agents::surface::with_agents_named;
use crate::features::agents::{Catalog, Scope};
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::saved::{SavedRoute, SavedRoutes, Template};
use crate::host::HostResult;
use crate::kernel::feature::{CallError, Candidates, Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

/// What the user may change about a stored plan as they start it.
#[derive(Default)]
pub struct StartOptions {
    background: Option<bool>,
    holds: bool,
}

impl StartOptions {
    /// Takes them off the start of `typed`, and returns the rest.
    fn read<'a>(&mut self, mut typed: &'a str) -> &'a str {
        loop {
            let (word, rest) = text::first_word(typed);
            match word {
                "--background" => self.background = Some(true),
                "--foreground" => self.background = Some(false),
                "--hold" => self.holds = true,
                _ => return typed,
            }
            typed = rest;
        }
    }

    /// The first word and the rest, without the options that stand before or after that word.
    pub fn split(typed: &str) -> Result<(Self, &str, &str), Screen> {
        let mut options = Self::default();
        let (word, rest) = text::first_word(options.read(typed));
        if word.starts_with("--") {
            let word = text::one_line(word, 40);
            return Err(Screen::error(format!(
                "There is no option {word}. Options: --background, --foreground, --hold."
            )));
        }
        let rest = options.read(rest);
        Ok((options, word, rest))
    }

    /// Starts the request as a command of the user's. `lead` tells the primary agent what they did.
    pub async fn start(
        self,
        cx: &Context,
        project: Project,
        mut request: RouteRequest,
        user_message: String,
        lead: String,
    ) -> HostResult<Option<Screen>> {
        request.background = self.background.unwrap_or(request.background);
        request.hold |= self.holds;
        start_for_user(cx, project, request, user_message, &lead).await
    }
}

pub async fn route_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let (options, name, task) = match StartOptions::split(arguments) {
        Ok(split) => split,
        Err(screen) => return Ok(Some(screen)),
    };
    let project = match project_to_run(cx, Need::Artifacts).await? {
        Ok(project) if name.is_empty() => return Ok(Some(listing(&project))),
        Ok(project) => with_agents_of(cx, project, name).await?,
        Err(screen) => return Ok(Some(screen)),
    };
    let request = match runnable(&project, name) {
        Ok(template) if template.needs_task && task.is_empty() => {
            let screen = Screen::error(format!("The route {name} needs a task."));
            return Ok(Some(screen.actions([(format!("/chalin route {name} <task>"), template.description.as_str())])));
        }
        Ok(template) => template.filled(task).map_err(|error| error.to_string()),
        Err(why) => Err(why),
    };
    let on = if task.is_empty() { String::new() } else { format!(" on: {}", text::one_line(task, 500)) };
    match request {
        // The user's message before this command was about something else.
        Ok(request) => {
            options.start(cx, project, request, String::new(), format!("The user ran the route {name}{on}")).await
        }
        Err(why) => Ok(Some(Screen::error(why))),
    }
}

/// What a call of `chalin_route` asks for, or why its saved route cannot run.
pub fn request_of_call(project: &Project, arguments: &Value) -> Result<Result<RouteRequest, String>, CallError> {
    let mut arguments = arguments.clone();
    let saved = arguments.as_object_mut().and_then(|members| members.shift_remove("saved"));
    let name = match &saved {
        Some(Value::String(name)) if !name.trim().is_empty() => name.trim(),
        None | Some(Value::String(_)) => return Ok(Ok(json::take(arguments)?)),
        Some(_) => return Ok(Err("`saved` must be the name of one saved route.".into())),
    };
    if let Some(members) = arguments.as_object_mut() {
        members.entry("task").or_insert("".into());
        members.insert("topology".into(), "single".into());
    }
    let call: RouteRequest = json::take(arguments)?;
    Ok(match runnable(project, name) {
        Ok(_) if !call.steps.is_empty() || !call.stages.is_empty() => {
            Err("A saved route has its own steps. Give either `saved`, or `topology` and `steps`.".into())
        }
        Ok(template) if template.needs_task && call.task.trim().is_empty() => {
            Err(format!("The saved route {name} needs a `task`."))
        }
        Ok(template) => Ok(template.filled_by(call)?),
        Err(why) => Err(why),
    })
}

/// Raises the question of trust if this route names an agent that waits for it.
pub async fn with_agents_of(cx: &Context, project: Project, name: &str) -> HostResult<Project> {
    let template = project.part::<SavedRoutes>().get(name).and_then(|route| route.template.clone().ok());
    let agents: Vec<&str> = template.iter().flat_map(|it| &it.agents).map(|(agent, _)| agent.as_str()).collect();
    with_agents_named(cx, project, &agents).await
}

/// Agents are looked up only now, since a route of the user's may name one that only some projects have.
fn runnable<'a>(project: &'a Project, name: &str) -> Result<&'a Template, String> {
    let with_note = |why: String| format!("{why} {}", project.ignored_note().unwrap_or_default()).trim_end().to_owned();
    let routes = project.part::<SavedRoutes>();
    let route = routes.get(name).ok_or_else(|| with_note(routes.explain_unknown(name)))?;
    let file = project.layout.display(&route.path);
    let template = route.template.as_ref().map_err(|it| format!("{}: {}", it.place_in(&file), it.cause))?;
    for (agent, line) in &template.agents {
        project.part::<Catalog>().find(agent).map_err(|error| with_note(format!("{file}:{line}: {error}")))?;
    }
    Ok(template)
}

fn listing(project: &Project) -> Screen {
    let item = |route: &SavedRoute| {
        let file = if route.scope == Scope::BuiltIn { String::new() } else { project.layout.display(&route.path) };
        match &route.template {
            Ok(it) => Item::new(Mark::Plain, format!("{} {}: {}", route.name, it.usage(), it.description)).detail(file),
            Err(it) => Item::new(Mark::Attention, &route.name).detail(format!("{}: {}", it.place_in(&file), it.cause)),
        }
    };
    Screen::info("Saved routes")
        .list("", project.part::<SavedRoutes>().all().map(item))
        .bullets("", project.ignored_note())
        .actions([("/chalin route <name> [task]", "runs one"), ("/chalin save <name> [run]", "keeps a run's plan")])
}

pub async fn names(cx: &Context) -> HostResult<Candidates> {
    let project = cx.project(Need::Agents, Asking::Never).await?;
    let routes = project.part::<SavedRoutes>().usable().into_iter();
    Ok(routes.map(|(name, template)| (format!("{name} "), template.description.clone())).collect())
}
