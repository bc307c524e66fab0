//! Routes that are kept as files: the built-in ones, the user's and the project's.
//!
//! A saved route is only a request. It is checked, staffed and gated like any other each time it runs.

mod file;
mod folders;
mod keeping;

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use self::file::Problem;
pub use self::file::{Template, parse};
pub use self::folders::{Found, folder_of, is_route_name};
pub use self::keeping::{document_to_keep, lacks_a_secret, request_of};
use crate::base::{json, text};
use crate::features::agents::Scope;
use crate::features::routes::plan::request::RouteRequest;

/// In a task, it stands for what the user typed.
const HOLE: &str = "{task}";

const BUILT_IN: [(&str, &str); 3] = [
    ("review", include_str!("../../../../routes/review.json")),
    ("fix", include_str!("../../../../routes/fix.json")),
    ("best-of", include_str!("../../../../routes/best-of.json")),
];

thread_local! {
    static BUILT_IN_ROUTES: [SavedRoute; 3] = BUILT_IN.map(|(name, text)| SavedRoute {
        name: name.into(),
        scope: Scope::BuiltIn,
        path: format!("built-in/{name}"),
        template: file::parse(text).map(|(template, _)| Rc::new(template)),
    });
}

#[derive(Clone)]
pub struct SavedRoute {
    /// The file's name in lower case, without its ending.
    pub name: String,
    pub scope: Scope,
    pub path: String,
    /// A broken file keeps its name, so that no other route runs in its place.
    pub template: Result<Rc<Template>, Problem>,
}

/// The routes that a name leads to. The project's win over the user's, and those over the built-in ones.
pub struct SavedRoutes(BTreeMap<String, SavedRoute>);

impl SavedRoutes {
    /// Of two files with one name, the later counts.
    pub fn new(files: impl IntoIterator<Item = SavedRoute>) -> Self {
        let all = BUILT_IN_ROUTES.with(Clone::clone).into_iter().chain(files);
        Self(all.map(|route| (route.name.clone(), route)).collect())
    }

    pub fn get(&self, name: &str) -> Option<&SavedRoute> {
        self.0.get(&name.trim().to_lowercase())
    }

    pub fn all(&self) -> impl Iterator<Item = &SavedRoute> {
        self.0.values()
    }

    /// Those that can be run, the built-in ones first.
    pub fn usable(&self) -> Vec<(&str, &Template)> {
        let mut routes: Vec<&SavedRoute> = self.all().collect();
        routes.sort_by_key(|route| route.scope != Scope::BuiltIn);
        routes.into_iter().filter_map(|route| Some((route.name.as_str(), route.template.as_deref().ok()?))).collect()
    }

    pub fn explain_unknown(&self, name: &str) -> String {
        let names: Vec<&str> = self.usable().into_iter().map(|(name, _)| name).collect();
        let suggestion = text::did_you_mean(name, names.iter().copied());
        let name = text::one_line(name, 64);
        format!("There is no saved route \"{name}\".{suggestion} Saved routes: {}.", text::short_list(names, 60))
    }
}

impl Template {
    /// The request, with what the user typed in its tasks. Those words never reach a command or any other field.
    pub fn filled(&self, typed: &str) -> serde_json::Result<RouteRequest> {
        let typed = typed.trim();
        let mut request: RouteRequest = json::read(&self.parameters)?;
        let has_hole = request.task.contains(HOLE);
        let staged = request.stages.iter_mut().flat_map(|stage| &mut stage.tasks);
        for task in request.steps.iter_mut().chain(staged).map(|step| &mut step.task).chain([&mut request.task]) {
            *task = task.replace(HOLE, typed);
        }
        if !has_hole && !typed.is_empty() {
            request.task = format!("{}\n\n{typed}", request.task.trim_end());
        }
        Ok(request)
    }

    /// The same, with the other parameters of a call. One that has its default value says nothing, and the risk only rises.
    pub fn filled_by(&self, call: RouteRequest) -> serde_json::Result<RouteRequest> {
        let mut own = self.filled(&call.task)?;
        own.risk = own.risk.max(call.risk);
        let mut merged = own.written();
        if let Value::Object(given) = call.written() {
            let is_of_plan = |name: &str| ["task", "topology", "risk"].contains(&name);
            given.into_iter().filter(|(name, _)| !is_of_plan(name)).for_each(|(name, value)| merged[name] = value);
        }
        Ok(RouteRequest { unknown: call.unknown, ..json::take(merged)? })
    }

    /// The words that follow its name in a command.
    pub fn usage(&self) -> &'static str {
        if self.needs_task { "<task>" } else { "[task]" }
    }
}
