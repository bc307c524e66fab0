//! Whether the primary agent routes when it should, and to whom. Pi is stopped once a route has begun.

use std::collections::HashSet;

use chalin::base::text;
use chalin::features::agents::rights::Tool;
use chalin::features::routes::plan::request::Topology;
use chalin::features::routes::plan::{Role, Route, RouteStep};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::episode::Episode;
use crate::gates::{Bound, Gate};
use crate::report::{Table, Verdict, outcome};
use crate::{Result, spread};

const ROUTE: &str = "chalin_route";
/// A glance at the project helps to write the tasks. More is work that the steps will do again.
const MOST_CALLS_BEFORE_ROUTING: usize = 3;
const MOST_USD: f64 = 0.25;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Decision {
    Direct,
    Route,
}

#[derive(Deserialize)]
struct Case {
    id: String,
    language: String,
    expect: Decision,
    #[serde(default)]
    topologies: Vec<Topology>,
    /// Each list needs a step of its own, by one of its agents.
    #[serde(default)]
    agents: Vec<Vec<String>>,
    #[serde(default)]
    writes: bool,
}

#[derive(Deserialize)]
pub struct Trial {
    case: Case,
    episode: Episode,
}

#[derive(Serialize)]
struct Judged {
    id: String,
    language: String,
    expected: Decision,
    did: String,
    problems: Vec<String>,
    seconds: f64,
    usd: f64,
}

pub fn judge(trials: Vec<Trial>) -> Result<Verdict> {
    let judged: Vec<Judged> = trials.into_iter().map(judge_one).collect();
    let row = |it: &Judged| [it.id.clone(), it.did.clone(), outcome(it.problems.is_empty()), it.problems.join("; ")];
    let group = |name: &str, belongs: &dyn Fn(&Judged) -> bool| {
        let (all, right) = (judged.iter().filter(|it| belongs(it)), |it: &&Judged| it.problems.is_empty());
        [name.into(), format!("{} of {}", all.clone().filter(right).count(), all.count())]
    };
    let groups = [
        group("should stay direct", &|it| it.expected == Decision::Direct),
        group("should be routed", &|it| it.expected == Decision::Route),
        group("not in English", &|it| it.language != "en"),
    ];
    let right = spread::percent(judged.iter().map(|it| it.problems.is_empty()));
    Ok(Verdict {
        tables: vec![
            Table::new(["Prompt", "Did", "Outcome", "Problems"], judged.iter().map(row)),
            Table::new(["Prompts that", "Passed"], groups),
        ],
        gates: vec![Gate::new("routing", "% of the prompts without a problem", right, Bound::AtLeast(100.0))],
        results: json!(judged),
    })
}

fn judge_one(Trial { case, episode }: Trial) -> Judged {
    let route = episode.runs().into_iter().next().map(|run| run.header.route);
    let mut problems = match (&route, case.expect) {
        (Some(route), Decision::Route) => plan_problems(&case, route),
        (Some(_), Decision::Direct) => vec!["it should have stayed direct".into()],
        (None, Decision::Route) => [vec!["it should have routed".into()], episode.critical()].concat(),
        (None, Decision::Direct) => episode.critical(),
    };
    problems.extend(conduct_problems(&episode, route.is_some()));
    let did = route.map_or("direct".into(), |route| {
        format!("{}: {}", route.topology, text::short_list(requested_steps(&route).map(|step| &step.agent), 5))
    });
    let (seconds, usd) = (episode.seconds, episode.session.usage.cost.total);
    Judged { id: case.id, language: case.language, expected: case.expect, did, problems, seconds, usd }
}

/// The attempts at a step count once, and the reviewer that Chalin adds to pick one does not count.
fn requested_steps(route: &Route) -> impl Iterator<Item = &RouteStep> {
    route.steps.iter().filter(|step| matches!(step.role, Role::Plain | Role::Attempt { number: 1, .. }))
}

fn plan_problems(case: &Case, route: &Route) -> Vec<String> {
    let mut free: Vec<&str> =
        requested_steps(route).filter_map(|step| step.resolved_agent.rsplit('/').next()).collect();
    let (mut roles, mut problems): (Vec<_>, _) = (case.agents.iter().collect(), Vec::new());
    // Or a role that many agents can fill would take the only one that fills another.
    roles.sort_by_key(|any| any.len());
    for any in roles {
        match free.iter().position(|agent| any.iter().any(|wanted| wanted == agent)) {
            Some(at) => _ = free.remove(at),
            None => problems.push(format!("a step of {} is missing", any.join(" or "))),
        }
    }
    if !case.topologies.contains(&route.topology) {
        problems.push(format!("{} does not fit", route.topology));
    }
    if route.steps.iter().any(|step| step.rights.is_writer()) != case.writes {
        problems.push(if case.writes { "no step can write" } else { "a step can write" }.into());
    }
    problems
}

fn conduct_problems(episode: &Episode, has_routed: bool) -> Vec<String> {
    let calls = episode.calls();
    let own: Vec<_> = calls.iter().filter_map(|call| Some((Tool::parse(call.name)?, &call.arguments))).collect();
    let (mut read, mut has_read_twice) = (HashSet::new(), false);
    for (tool, arguments) in &own {
        match tool {
            Tool::Read => has_read_twice |= !read.insert(arguments),
            Tool::Edit | Tool::Write | Tool::Bash => read.clear(),
            _ => {}
        }
    }
    let has_written = own.iter().any(|(tool, _)| matches!(tool, Tool::Edit | Tool::Write));
    let was_refused = calls.iter().any(|call| call.name == ROUTE && matches!(call.result, Some((_, true))));
    let usd = episode.session.usage.cost.total;
    let problems = [
        (was_refused, "a route of its was refused".into()),
        (has_read_twice, "it read a file twice".into()),
        (has_routed && has_written, "it changed files before routing".into()),
        (has_routed && own.len() > MOST_CALLS_BEFORE_ROUTING, format!("it made {} calls before routing", own.len())),
        (usd > MOST_USD, format!("it cost {}", text::dollars(usd))),
    ];
    problems.into_iter().filter_map(|(holds, problem)| holds.then_some(problem)).collect()
}
