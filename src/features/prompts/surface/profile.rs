//! `/agent`.

use std::rc::Rc;

use super::prompting::{apply_selection, profiles_obstacle, wait_until_idle};
use crate::base::text;
use crate::features::agents::surface::with_agents_named;
use crate::features::agents::{Agent, Catalog};
use crate::features::prompts::profiles::{Active, State, Switch};
use crate::host::HostResult;
use crate::host::primary::{Configure, Primary};
use crate::host::ui::Choice;
use crate::kernel::feature::{Completion, Context, Need, Project, completions};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

pub const VERBS: [(&str, &str); 3] = [
    ("show", "Show the active profile"),
    ("clear", "Drop the profile, and restore the model and thinking level"),
    ("reset", "Drop the profile, and restore the tools too"),
];

fn settings(primary: &Primary) -> [(&'static str, String); 3] {
    let tools =
        if primary.active_tools.is_empty() { "none".into() } else { text::short_list(&primary.active_tools, 30) };
    [("Model", primary.model.clone()), ("Thinking", primary.thinking.to_string()), ("Tools", tools)]
}

fn report(title: String, switch: &Switch) -> Screen {
    let fields = settings(&switch.before).into_iter().zip(settings(&switch.after));
    let fields = fields.map(|((label, before), (_, after))| {
        (label, if before == after { format!("{after} (unchanged)") } else { after })
    });
    Screen::info(title).fields(fields).bullets("Warnings", &switch.warnings)
}

pub async fn profile_command(cx: &Context, typed: &str) -> HostResult<Option<Screen>> {
    let project = cx.project(Need::Memory, Asking::IfUnanswered).await?;
    if let Some(obstacle) = profiles_obstacle(cx, &project).await {
        return Ok(Some(Screen::error(obstacle)));
    }
    let is_verb = VERBS.iter().any(|(verb, _)| verb.eq_ignore_ascii_case(typed));
    let project = if is_verb { project } else { with_agents_named(cx, project, &[typed.trim_matches('"')]).await? };
    // Half a run on another model, or without the tools that it counts on, would help nobody.
    if !typed.eq_ignore_ascii_case("show") {
        wait_until_idle(cx, "The profile can change").await?;
    }
    let active = apply_selection(cx, &project).await?.profile;
    let state = State::load(&cx.host).await;
    let screen = match typed.to_lowercase().as_str() {
        "" if !project.layout.facts.has_ui => list(&project, active.as_ref()),
        "" => match pick_profile(cx, &project, active.as_ref()).await {
            Some(Some(agent)) => put_on(cx, &state, &agent).await?,
            Some(None) => take_off(cx, &state, false).await?,
            None => return Ok(None),
        },
        "show" => show_profile(cx, &project, &state, active.as_deref()).await?,
        verb @ ("clear" | "reset") => take_off(cx, &state, verb == "reset").await?,
        _ => match find(&project, typed.trim_matches('"')) {
            Ok(agent) => put_on(cx, &state, agent).await?,
            Err(screen) => screen,
        },
    };
    apply_selection(cx, &project).await.map(|_| Some(screen))
}

async fn pick_profile(cx: &Context, project: &Project, active: Option<&Rc<Agent>>) -> Option<Option<Rc<Agent>>> {
    let catalog = project.part::<Catalog>();
    let choice = |agent: &Rc<Agent>| {
        // Only its path tells an agent from another of its name.
        let has_twin = catalog.shadowed_by(agent).is_some() || catalog.namesakes(&agent.name).len() > 1;
        let source = if has_twin { agent.source_in(&project.layout) } else { agent.scope.to_string() };
        // pi-agent-selector knew it by its file's name.
        let is_renamed = !has_twin && !agent.stem.eq_ignore_ascii_case(&agent.name);
        let source = if is_renamed { format!("{source}/{}", agent.stem) } else { source };
        let is_active = active.is_some_and(|active| Rc::ptr_eq(active, agent));
        (Choice::new(&agent.name, &format!("{source} · {}", agent.description), is_active), Some(agent.clone()))
    };
    let clear = (Choice::new("(clear)", "No profile", false), None);
    cx.host.pick("Choose a profile", catalog.all().iter().map(choice).chain([clear]).collect()).await
}

async fn put_on(cx: &Context, state: &State, agent: &Agent) -> HostResult<Screen> {
    let switch = state.activate(&cx.host, agent).await?;
    Ok(report(format!("Profile: {}, from your next prompt on.", agent.qualified_name()), &switch))
}

async fn take_off(cx: &Context, state: &State, restores_tools: bool) -> HostResult<Screen> {
    let limits_tools = |state: &State| state.tools.is_some();
    let hint = |screen: Screen| {
        screen.text("The tools stay as the profile set them.").actions([("/agent reset", "restores them too")])
    };
    if state.active.is_none() && !(restores_tools && limits_tools(state)) {
        let screen = Screen::info("No profile is active.");
        return Ok(if limits_tools(state) { hint(screen) } else { screen });
    }
    let switch = state.clear(&cx.host, restores_tools).await?;
    let title = state
        .active
        .as_ref()
        .map_or("The tools are restored.".into(), |it| format!("The profile {} is cleared.", it.name));
    Ok(if limits_tools(&switch.state) { hint(report(title, &switch)) } else { report(title, &switch) })
}

async fn show_profile(cx: &Context, project: &Project, state: &State, active: Option<&Agent>) -> HostResult<Screen> {
    const LINES: usize = 10;
    const CHARACTERS: usize = 500;
    let now = settings(&cx.host.request(Configure::default()).await?);
    let Some(agent) = active else {
        let unreadable =
            |it: &Active| format!("The file of the profile {} cannot be read, and its limits on tools stay.", it.name);
        return Ok(Screen::info(state.active.as_ref().map_or("No profile is active.".into(), unreadable))
            .fields(now)
            .actions([("/agent", "picks one")]));
    };
    let start: String = agent.body.split_inclusive('\n').take(LINES).flat_map(str::chars).take(CHARACTERS).collect();
    let about =
        [("Source", agent.source_in(&project.layout)), ("Description", text::one_line(&agent.description, 300))];
    Ok(Screen::info(format!("Profile: {}", agent.qualified_name()))
        .fields(about.into_iter().chain(now))
        .text(if start.len() < agent.body.len() { format!("{}…", start.trim_end()) } else { start })
        .actions([("/mode-preview", "shows the whole system prompt")]))
}

/// With nothing typed, Enter must open the picker and not take the first name.
pub async fn complete_profile(cx: &Context, typed: &str) -> HostResult<Vec<Completion>> {
    if typed.is_empty() {
        return Ok(Vec::new());
    }
    let project = cx.project(Need::Agents, Asking::Never).await?;
    let agents =
        project.part::<Catalog>().reachable().map(|(name, agent)| (name.to_owned(), agent.description.clone()));
    Ok(completions("", typed, VERBS.iter().map(|&(verb, summary)| (verb.into(), summary.into())).chain(agents)))
}

fn find<'a>(project: &'a Project, name: &str) -> Result<&'a Agent, Screen> {
    let unknown = |error| {
        let screen = project.ignored_note().into_iter().fold(Screen::error(format!("{error}")), Screen::text);
        screen.actions([("/agent", "lists them"), ("/agent clear", "drops the profile")])
    };
    let agent = project.part::<Catalog>().find(name).map_err(unknown)?;
    match project.part::<Catalog>().namesakes(name) {
        twins if twins.len() > 1 => {
            Err(Screen::error(format!("{} files answer to \"{name}\", so none was activated.", twins.len()))
                .bullets("", twins.iter().map(|twin| twin.source_in(&project.layout)))
                .text("Rename one, or choose with /agent."))
        }
        _ => Ok(agent),
    }
}

fn list(project: &Project, active: Option<&Rc<Agent>>) -> Screen {
    let items = project.part::<Catalog>().reachable().map(|(name, agent)| {
        let mark = if active.is_some_and(|active| Rc::ptr_eq(active, agent)) { Mark::Active } else { Mark::Plain };
        Item::new(mark, format!("{name}: {}", text::one_line(&agent.description, 100)))
    });
    let verbs = VERBS.map(|(verb, summary)| (format!("/agent {verb}"), summary));
    Screen::info("Profiles")
        .list("", items)
        .actions([("/agent <name>".into(), "Activate one")].into_iter().chain(verbs))
}
