//! `/chalin status` and `/chalin trust`.

use crate::base::text;
use crate::features::agents::{Catalog, Scope};
use crate::features::guard::settings::{Safety, Threshold};
use crate::features::memory::engram::Standing;
use crate::features::memory::surface::open_memory;
use crate::features::routes::plan::gate::Policy;
use crate::features::routes::run::screens;
use crate::features::routes::surface::RoutesFeature;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project, offer_tools};
use crate::kernel::trust::Asking;
use crate::view::Screen;

pub async fn show_status(cx: &Context, _arguments: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::Never).await?;
    let Project { config, layout, .. } = &project;
    let catalog = project.part::<Catalog>();
    let state = match (config.enabled, config.features.routes) {
        (true, true) => "on",
        (false, true) => "off (/chalin on switches it on)",
        (_, false) => "off (features.routes is false)",
    };
    let asks = match config.group::<Safety>().approval_risk_threshold {
        Threshold::None => "threshold none: never asks".to_owned(),
        threshold => format!("asks at {threshold} risk and above"),
    };
    let approvals = [
        Some(asks),
        project.part::<Policy>().approved_up_to.map(|risk| format!("approved up to {risk} at start")),
        cx.feature::<RoutesFeature>().has_standing_approvals().then(|| "some routes approved for this session".into()),
    ];
    let in_scope = |scope: &Scope| catalog.all().iter().filter(|agent| agent.scope == *scope).count();
    let agents =
        Scope::ALL.iter().filter(|scope| in_scope(scope) > 0).map(|scope| format!("{} {scope}", in_scope(scope)));
    let standing = match open_memory(cx, &project).await {
        Some(memory) => memory.standing().await,
        None => Standing { store: "off".into(), problems: Vec::new() },
    };
    let fields = [
        ("Autonomy", config.autonomy.to_string()),
        ("Approval", text::list(approvals.into_iter().flatten())),
        ("Agents", text::list(agents)),
        ("Memory", standing.store),
        ("Project", layout.root.clone()),
        ("Trust", project.trust.explanation().into()),
    ];
    Ok(Screen::info(format!("Chalin {}: routing is {state}", env!("CARGO_PKG_VERSION")))
        .fields(fields)
        .list(
            "Running",
            cx.feature::<RoutesFeature>().live_runs().iter().map(|run| screens::summary(run, cx.host.now())),
        )
        .bullets("Not on this host", layout.facts.all_limits())
        .bullets("Commands that no agent may run", &config.group::<Safety>().deny_commands)
        .bullets("Ignored until trusted", &project.ignored)
        .bullets("Problems", project.diagnostics.iter().map(ToString::to_string).chain(standing.problems))
        .actions([("/chalin help", "lists the commands")]))
}

pub async fn decide_trust(cx: &Context, _arguments: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::Again).await?;
    offer_tools(cx, &project).await?;
    Ok(match project.ignored_note() {
        Some(note) => Screen::info(note).bullets("Ignored", &project.ignored),
        None if project.trust.applies() => {
            Screen::info(format!("This project's Chalin files apply, because {}.", project.trust.explanation()))
        }
        None => Screen::info(format!("There is nothing to decide: {}.", project.trust.explanation())),
    })
}
