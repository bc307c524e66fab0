//! `/chalin settings`.

use serde_json::{Value, json};

use crate::base::text;
use crate::host::HostResult;
use crate::kernel::config::setting::{Setting, shown};
use crate::kernel::config::{Persistence, file};
use crate::kernel::feature::{Context, Need, document, save_settings, settings_on_host, sources_of, target_in};
use crate::kernel::trust::Asking;
use crate::view::Screen;

pub const USAGE: [(&str, &str); 2] = [
    ("/chalin settings set <key> <value>", "changes one for you; add --project or --session before the key"),
    ("/chalin settings unset <key>", "takes one out"),
];

pub async fn settings_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let (verb, rest) = text::first_word(arguments);
    let (target, rest) = target_in(rest);
    let (key, value) = match (verb, text::first_word(rest)) {
        ("set", (key, value)) if !value.is_empty() => (key, file::parse_value(value).unwrap_or(value.into())),
        ("unset", (key, "")) if !key.is_empty() => (key, Value::Null),
        ("set" | "unset", _) => return Ok(Screen::error("Name one setting.").actions(USAGE)),
        _ => return list_settings(cx, arguments).await,
    };
    save_settings(cx, target.unwrap_or(Persistence::User), &document(&[key], value)).await
}

async fn list_settings(cx: &Context, wanted: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Agents, Asking::Never).await?;
    let values = json!(project.config);
    let line = |setting: Setting| {
        let source = sources_of(cx, &project, &setting.key).first().map_or("default", |(source, _)| source);
        (setting.name(), format!("{} ({source})", shown(setting.value_in(&values))))
    };
    let mut lines: Vec<_> = settings_on_host(cx, &project).into_iter().map(line).collect();
    lines.retain(|(name, _)| name.to_lowercase().contains(&wanted.to_lowercase()));
    let screen = match lines.is_empty() {
        true => Screen::error(format!("No setting has \"{}\" in its name.", text::one_line(wanted, 60))),
        false => Screen::info("Settings in force"),
    };
    Ok(screen.fields(lines.iter().map(|(name, value)| (name.as_str(), value.clone()))).actions(USAGE))
}
