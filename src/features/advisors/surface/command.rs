//! `/consult`: asking for advice yourself, and seeing and changing the advisors' settings.

use serde_json::{Map, Value};

use super::consulting::{consult_for_user, consult_obstacle, may_trigger};
use crate::base::text;
use crate::features::advisors::settings::{ConsultConfig, ConsultMode, FORMAT};
use crate::features::advisors::{ConsultRequest, overview, personas};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::kernel::config::file::Links;
use crate::kernel::config::{Layer, file};
use crate::kernel::feature::{Context, Need, Project, offer_tools};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// Each with its arguments and what it does.
pub const VERBS: [(&str, &str, &str); 9] = [
    ("solo", " [question]", "Ask one advisor"),
    ("gut-check", " [question]", "Ask one cheap model for a few sentences"),
    ("council", " [question]", "Ask several advisors at once, and have their views weighed"),
    ("debate", " [question]", "Have an advocate and a critic argue, then get a verdict"),
    ("status", "", "Show who would answer, and the settings"),
    ("set", " <key> <value>", "Change one setting in your own bpx-consult.json"),
    ("unset", " <key>", "Take one setting out of it"),
    ("on", "", "Switch advisors on"),
    ("off", "", "Switch advisors off"),
];

fn with_help(screen: Screen) -> Screen {
    screen.actions(VERBS.map(|(verb, arguments, summary)| (format!("/consult {verb}{arguments}"), summary)))
}

pub async fn consult_command(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let (word, rest) = text::first_word(arguments);
    let verb = word.trim_end_matches([':', ',']).to_lowercase().replace("gutcheck", "gut-check");
    if let Some(mode) = ConsultMode::parse(&verb) {
        return ask_advisors(cx, mode, rest).await;
    }
    let project = cx.project(Need::Memory, Asking::Never).await?;
    Ok(Some(match (verb.as_str(), text::first_word(rest)) {
        ("" | "status", _) => consult_status(cx, &project).await?,
        ("on" | "off", _) => save_consult_setting(cx, &project, "enabled", (verb == "on").into()).await?,
        ("set", (key, value)) if !value.is_empty() => {
            let value = file::parse_value(value).unwrap_or_else(|| value.into());
            save_consult_setting(cx, &project, key, value).await?
        }
        ("unset", (key, "")) if !key.is_empty() => save_consult_setting(cx, &project, key, Value::Null).await?,
        ("set" | "unset", _) => Screen::error("Name one setting.").actions([
            ("/consult set modes.solo.model <provider>/<id>", "sets a text"),
            (r#"/consult set modes.council.members ["critic", "tester"]"#, "sets a list"),
            ("/consult unset modes.solo.model", "goes back to the default"),
        ]),
        ("help", _) => with_help(Screen::info("Advisors")),
        _ => {
            let suggestion = text::did_you_mean(word, VERBS.map(|(verb, ..)| verb));
            let screen = Screen::error(format!("There is no /consult {}.{suggestion}", text::one_line(word, 40)));
            with_help(screen.text("A question comes after a mode, as in /consult solo <question>."))
        }
    }))
}

async fn ask_advisors(cx: &Context, mode: ConsultMode, question: &str) -> HostResult<Option<Screen>> {
    let project = cx.project(Need::Memory, Asking::IfUnanswered).await?;
    if let Some(obstacle) = consult_obstacle(cx, &project).await {
        return Ok(Some(Screen::error(obstacle)));
    }
    let request = ConsultRequest { mode: Some(mode), question: Some(question.into()), ..Default::default() };
    // Without a UI, Pi exits when the command returns.
    consult_for_user(cx, &project, &request, project.layout.facts.has_ui).await;
    Ok(None)
}

async fn consult_status(cx: &Context, project: &Project) -> HostResult<Screen> {
    let config = project.part::<ConsultConfig>();
    let models = cx.host.request(ListModels).await?;
    let when_stuck = match config.triggers.when_stuck {
        0 => "off".into(),
        count => format!("after {count} failed or identical calls"),
    };
    let triggers = if may_trigger(cx, project).await {
        format!("whenStuck {when_stuck}, onDone {}, phrases on", if config.triggers.on_done { "on" } else { "off" })
    } else {
        "none, while advisors are off or the project is not trusted".into()
    };
    let or_none = |limit: u32| if limit == 0 { "no limit".into() } else { limit.to_string() };
    let budget = config.context_budget;
    let input = budget.max_input_tokens.map_or("64000 (8000 for a gut-check)".into(), or_none);
    let is_disabled = models.current.as_ref().is_some_and(|it| config.is_disabled_for(&it.key(), models.thinking));
    let per_turn = if is_disabled {
        "none for this model (disabledForModels)".into()
    } else {
        or_none(config.max_consults_per_turn)
    };
    let fields = [
        ("Default mode", config.default_mode.to_string()),
        ("Feedback", config.feedback_mode.to_string()),
        ("Triggers", triggers),
        ("Per prompt", per_turn),
        ("Tokens", format!("in: {input}; out: {}", budget.response_reserve_tokens)),
        ("Personas", text::list(personas::names(config))),
        ("Your file", project.layout.display(&project.layout.consult_file())),
    ];
    Ok(Screen::info(consult_obstacle(cx, project).await.unwrap_or("Advisors are on"))
        .fields(fields)
        .list("Seats", overview::seats(config, &models).iter().map(overview::Seat::item))
        .bullets("Ignored until trusted", &project.ignored)
        .bullets("Problems", &project.diagnostics)
        .actions([("/consult help", "lists the commands")]))
}

async fn save_consult_setting(cx: &Context, project: &Project, key: &str, value: Value) -> HostResult<Screen> {
    save_consult_settings(cx, project, &Map::from_iter([(key.into(), value)])).await
}

pub async fn save_consult_settings(
    cx: &Context,
    project: &Project,
    document: &Map<String, Value>,
) -> HostResult<Screen> {
    let path = project.layout.consult_file();
    let shown_path = project.layout.display(&path);
    let is_loose_list = document.values().filter_map(Value::as_str).any(|text| text.contains([',', ' ']));
    let (change, problems) = Layer::check(&FORMAT, "", document);
    let failure = Screen::error("Nothing was saved.");
    if !problems.is_empty() || change.settings().is_empty() {
        return Ok(failure.bullets("", problems.iter().map(|problem| &problem.message)));
    }
    if is_loose_list && change.settings().values().any(Value::is_array) {
        return Ok(failure.text(r#"Write a list in brackets, as in ["critic", "tester"]."#));
    }
    if let Err(error) = file::set(&cx.host, &path, Links::Follow, change.settings()).await {
        return Ok(failure.text(format!("{shown_path} was left as it is, because {error}. Fix that, and try again.")));
    }
    let project = cx.project(Need::Memory, Asking::Never).await?;
    offer_tools(cx, &project).await?;
    let in_force = serde_json::json!(project.part::<ConsultConfig>());
    let lines = change.settings().iter().map(|(key, value)| match key.iter().fold(&in_force, |it, name| &it[name]) {
        _ if value.is_null() => format!("{} is unset", key.join(".")),
        now if now != value && !now.is_array() => {
            format!("{} = {value}, but this project's file sets {now}", key.join("."))
        }
        _ => text::one_line(&format!("{} = {value}", key.join(".")), 200),
    });
    Ok(Screen::info(format!("Saved in {shown_path}")).bullets("", lines))
}
