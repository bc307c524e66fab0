//! Who takes part in a comparison, and with which share of its budget.

use super::super::routing::{explain, note_protection, resources};
use super::super::stored_runs::run_ids;
use super::original::Original;
use crate::base::text;
use crate::features::agents::Tier;
use crate::features::routes::plan::{Contender, Resources, Route, RouteError, Staff};
use crate::host::models::Models;
use crate::host::tools::{ListTools, Tools};
use crate::kernel::feature::{Context, Project};
use crate::kernel::model::{Amount, find_model};

const MAX_MODELS: usize = 6;
/// A shorter word would be a part of some run's id by chance.
const LEAST_ID_CHARS: usize = 4;

pub struct Entrant {
    pub name: String,
    pub route: Route,
    pub staff: Staff,
    pub tools: Tools,
}

pub struct Lineup {
    /// The plain agent, the route, and the route on each named model.
    pub entrants: Vec<Entrant>,
    pub budget: Amount,
    /// What each entrant may spend.
    pub share: Amount,
}

/// The run, which is empty if none is named, and the models.
pub async fn read_arguments(
    cx: &Context,
    project: &Project,
    models: &Models,
    mut typed: &str,
) -> Result<(String, Vec<String>), String> {
    let mut words: Vec<String> = Vec::new();
    while !typed.trim().is_empty() {
        let word;
        (word, typed) = text::first_argument(typed);
        words.push(word.into());
    }
    let ids = run_ids(cx, project).await;
    let is_model = |word: &str| Tier::parse(word).is_some() || find_model(word, models).is_some();
    let is_in_id = |word: &str| word.len() >= LEAST_ID_CHARS && ids.iter().any(|id| id.contains(word));
    let names_run =
        words.first().is_some_and(|word| !is_model(word) && (word.starts_with("chalin-") || is_in_id(word)));
    let run = if names_run { words.remove(0) } else { String::new() };
    if let Some(at) = words.iter().position(|word| !is_model(word)) {
        let keys: Vec<String> = models.available.iter().map(|model| model.key().to_string()).collect();
        let suggestion = text::did_you_mean(&words[at], keys.iter().map(String::as_str));
        let (what, advice) = match at == 0 && !names_run {
            true => ("neither a run nor a", " /chalin activity lists the runs."),
            false => ("no", ""),
        };
        return Err(format!(
            "\"{}\" is {what} model that you have credentials for.{suggestion} Name a model as provider/id, or as fast, balanced or strong.{advice}",
            text::one_line(&words[at], 120)
        ));
    }
    if words.len() > MAX_MODELS {
        return Err(format!("Name at most {MAX_MODELS} models, since all share one budget."));
    }
    Ok((run, words))
}

/// The run's plan, staffed anew. It gets the checks that the run had, since the approval or a feature may have added some.
fn same_route(original: &Original, resources: &Resources) -> Result<(Route, Staff), RouteError> {
    let (mut route, staff) = Route::new(original.request.clone(), resources)?;
    for step in &mut route.steps {
        if let Some(earlier) = original.run.header.route.steps.iter().find(|earlier| earlier.id == step.id) {
            step.verify.clone_from(&earlier.verify);
        }
    }
    route.note_unusual(&Vec::from_iter(0..route.steps.len()), resources);
    Ok((route, staff))
}

/// Each with its name. The route takes part once on the same models.
fn routes(
    original: &Original,
    named: &[String],
    resources: &Resources,
) -> Result<Vec<(String, Route, Staff)>, RouteError> {
    let (route, staff) = same_route(original, resources)?;
    let (plain, plains_staff) = route.as_plain_agent(resources)?;
    let mut routes = vec![("plain agent".to_owned(), plain, plains_staff), ("route".into(), route.clone(), staff)];
    let models_of = |route: &Route| route.steps.iter().map(|step| step.model.to_string()).collect::<Vec<_>>();
    for model in named {
        let mut route = route.clone();
        let staff = route.put_on_model(model, resources)?;
        if routes[1..].iter().all(|(_, other, _)| models_of(other) != models_of(&route)) {
            routes.push((format!("route on {}", text::one_line(model, 60)), route, staff));
        }
    }
    Ok(routes)
}

impl Lineup {
    /// The error is a sentence.
    pub async fn new(
        cx: &Context,
        project: &Project,
        models: &Models,
        original: &Original,
        named_models: &[String],
    ) -> Result<Self, String> {
        let tools = cx.host.request(ListTools).await.map_err(|error| error.to_string())?;
        let routes = routes(original, named_models, &resources(project, models, &tools));
        let routes = routes.map_err(|error| explain(project, &error))?;
        let budget = Amount::from(project.config.budget);
        // What one leaves over is not passed on, or the order would decide who can finish.
        let share = Amount { usd: budget.usd / routes.len() as f64, tokens: budget.tokens / routes.len() as u64 };
        let mut entrants = Vec::new();
        for (at, (name, mut route, staff)) in routes.into_iter().enumerate() {
            if let Some((step, cause)) = route.steps.iter().find_map(|step| Some((step, step.why_not_isolated()?))) {
                return Err(format!("{} would have to work in your files, because {cause}.", step.label()));
            }
            let contender = Contender {
                of: original.run.header.id.clone(),
                name: name.clone(),
                start: original.start.clone(),
                is_plain: at == 0,
            };
            route.enter_comparison(contender, share);
            route.reason = format!("The {name} in a comparison of run {}", original.run.header.id);
            note_protection(cx, project, &mut route, &tools).await?;
            entrants.push(Entrant { name, route, staff, tools: tools.clone() });
        }
        Ok(Self { entrants, budget, share })
    }
}
