//! Which route files apply, and what those of a project would change.

use crate::base::text;
use crate::features::agents::Scope;
use crate::features::routes::saved::{Found, SavedRoute, SavedRoutes, Template};
use crate::host::Host;
use crate::kernel::feature::{Affected, Project, Survey};

const MAX_LISTED: usize = 6;

#[derive(Default)]
struct Surveyed {
    of_user: Vec<SavedRoute>,
    of_project: Vec<SavedRoute>,
    /// The names of the project's routes that are still as the user saved them, and so need no trust.
    own: Vec<String>,
}

pub async fn survey(host: &Host, survey: &mut Survey<'_>) {
    if !survey.may_be_on(|config| config.features.routes) {
        return survey.parts.insert(Surveyed::default());
    }
    let of_user = Found::read(host, survey.layout, Scope::User).await;
    let of_project = Found::read(host, survey.layout, Scope::Project).await;
    survey.diagnostics.extend(of_user.diagnostics.into_iter().chain(of_project.diagnostics));
    let without_project = SavedRoutes::new(of_user.routes.clone());
    let mut own = Vec::new();
    let mut lines = Vec::new();
    for SavedRoute { name, template, .. } in &of_project.routes {
        let Ok(template) = template else {
            // Even a broken file keeps another of its name from running.
            if without_project.get(name).is_some() {
                survey.fingerprint(Affected::Routes, format!("route {name}=\n"));
                lines.push((false, format!("a broken saved route, in place of {name}")));
            }
            continue;
        };
        if survey.record.own_routes.get(name) == Some(&template.hash) {
            own.push(name.clone());
            continue;
        }
        let replaced = without_project.get(name);
        // Its checks start programs, and under a known name it runs in place of what the user expects.
        let sensitive = match replaced {
            Some(_) => Some(template.hash.clone()),
            None => (!template.commands.is_empty()).then(|| template.commands.join("\0")),
        };
        if let Some(sensitive) = &sensitive {
            survey.fingerprint(Affected::Routes, format!("route {name}={sensitive}\n"));
        }
        lines.push((sensitive.is_none(), describe(name, template, replaced)));
    }
    lines.sort();
    let more = (lines.len() > MAX_LISTED).then(|| text::count(lines.len() - MAX_LISTED, "more saved route"));
    survey.would_change(Affected::Routes, lines.into_iter().take(MAX_LISTED).map(|(_, line)| line).chain(more));
    survey.parts.insert(Surveyed { of_user: of_user.routes, of_project: of_project.routes, own });
}

pub async fn apply_trust(host: &Host, project: &mut Project) {
    let Surveyed { of_user, mut of_project, own } = std::mem::take(project.parts.get_mut());
    if !project.ignored.is_empty() {
        of_project.retain(|route| own.contains(&route.name));
    }
    if !of_project.is_empty() {
        project.layout.renew_ignore_files(host).await;
    }
    project.parts.insert(SavedRoutes::new(of_user.into_iter().chain(of_project)));
}

fn describe(name: &str, template: &Template, replaced: Option<&SavedRoute>) -> String {
    let replaces = match replaced.map(|route| route.scope) {
        None => "",
        Some(Scope::BuiltIn) => ", in place of the built-in one",
        Some(_) => ", in place of your own",
    };
    let agents = text::one_line(&text::short_list(template.agents.iter().map(|(agent, _)| agent), 6), 120);
    let commands = text::short_list(template.commands.iter().map(|command| text::one_line(command, 80)), 3);
    let runs = if commands.is_empty() { commands } else { format!("; it runs {commands}") };
    format!("the saved route {name}{replaces} ({agents}{runs})")
}
