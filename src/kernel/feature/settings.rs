//! Where each setting comes from, and changing one for the user, the project or this session.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::context::Context;
use super::project::{CONFIG_FILE, Need, Project};
use crate::base::text;
use crate::host::HostResult;
use crate::kernel::config::environment::OVERRIDES;
use crate::kernel::config::file::Links;
use crate::kernel::config::setting::{Setting, shown};
use crate::kernel::config::{Key, Layer, Persistence, file};
use crate::kernel::layout::Layout;
use crate::kernel::trust::{Asking, Record};
use crate::view::Screen;

/// Where a change goes, in words that follow "Saved".
pub fn destination(layout: &Layout, target: Persistence) -> String {
    match target {
        Persistence::Session => "for this Pi session only".into(),
        Persistence::Project => format!("in {}", layout.display(&layout.project_file(CONFIG_FILE))),
        Persistence::User => format!("in {}", layout.display(&layout.user_file(CONFIG_FILE))),
    }
}

/// A document with this one setting. Its key may hold dots.
pub fn document(key: &[impl AsRef<str>], value: Value) -> Map<String, Value> {
    match key.iter().rev().fold(value, |inner, name| json!({ name.as_ref(): inner })) {
        Value::Object(document) => document,
        _ => Map::new(),
    }
}

/// What one target holds for a setting, whether that applies or not.
pub fn setting_in(cx: &Context, project: &Project, target: Persistence, key: &Key) -> Option<Value> {
    match target {
        Persistence::Session => cx.session.settings.borrow().settings().get(key).cloned(),
        Persistence::Project => project.settings.in_project(key).cloned(),
        Persistence::User => project.settings.in_user(key).cloned(),
    }
}

/// The sources that set it, each with its value, the strongest first.
pub fn sources_of(cx: &Context, project: &Project, key: &Key) -> Vec<(&'static str, Value)> {
    let name = key.join(".");
    let variable = OVERRIDES.iter().find(|(_, setting)| *setting == name);
    let variable = variable.and_then(|(variable, _)| {
        Some((*variable, project.environment.layer(cx.session.config_format).0.settings().get(key)?.clone()))
    });
    let session = cx.session.settings.borrow().covering(key).map(|value| ("session", value.clone()));
    session.into_iter().chain(variable).chain(project.settings.sources_of(key, project.trust.applies())).collect()
}

/// Those that have an effect on this host, and those that are set, so that they can be taken out.
pub fn settings_on_host(cx: &Context, project: &Project) -> Vec<Setting> {
    let format = cx.session.config_format;
    let mut settings = Setting::all(format, &json!(project.config));
    settings.retain(|Setting { key, .. }| {
        Setting::missing_facility(format, key, &project.layout.facts).is_none()
            || !sources_of(cx, project, key).is_empty()
    });
    settings
}

/// A `null` takes a setting out.
pub async fn save_settings(cx: &Context, target: Persistence, document: &Map<String, Value>) -> HostResult<Screen> {
    let (change, problems) = Layer::check_change(cx.session.config_format, "", document);
    if !problems.is_empty() || change.settings().is_empty() {
        return Ok(Screen::error("Nothing was saved.").bullets("", problems.iter().map(|it| &it.message)));
    }
    let layout = cx.layout().await?;
    if let Err(problem) = store_settings(cx, &layout, target, change.settings()).await {
        return Ok(Screen::error("Nothing was saved.").text(problem));
    }
    let project = cx.project(Need::Memory, Asking::Never).await?;
    for feature in cx.session.features() {
        feature.on_settings_saved(cx, &project).await?;
    }
    let (mut done, mut caveats) = (Vec::new(), Vec::new());
    for (key, value) in change.settings() {
        let name = key.join(".");
        done.push(if value.is_null() { format!("{name} is unset") } else { format!("{name} = {}", shown(value)) });
        let missing = Setting::missing_facility(cx.session.config_format, key, &layout.facts);
        if let Some(facility) = missing.filter(|_| !value.is_null()) {
            caveats.push(format!("{name} needs what this host does not give Chalin: {facility}."));
        }
        let strongest = sources_of(cx, &project, key).into_iter().next();
        let other = strongest.filter(|(_, other)| other != value && !value.is_null() && !value.is_array());
        caveats.extend(other.map(|(source, other)| format!("Here it stays {}, from: {source}.", shown(&other))));
    }
    let title = format!("{}. Saved {}.", done.join(", "), destination(&layout, target));
    Ok(if caveats.is_empty() { Screen::info(title) } else { Screen::warning(title).bullets("", caveats) })
}

pub async fn store_settings(
    cx: &Context,
    layout: &Layout,
    target: Persistence,
    settings: &BTreeMap<Key, Value>,
) -> Result<(), String> {
    let (path, links) = match target {
        Persistence::Session => {
            cx.session.settings.borrow_mut().change(settings);
            return Ok(());
        }
        Persistence::User => (layout.user_file(CONFIG_FILE), Links::Follow),
        Persistence::Project => {
            layout.open_state(&cx.host).await.map_err(|error| error.to_string())?;
            // A project's setting would need trust, if we did not remember that the user set it.
            let own = settings.iter().map(|(key, value)| (key.join("."), value.clone()));
            let remembered = Record::update(&cx.host, layout, |record| record.own_settings.extend(own)).await;
            let only_switches_off = settings.values().all(|value| *value == false);
            remembered.or_else(|error| if only_switches_off { Ok(()) } else { Err(error.to_string()) })?;
            (layout.project_file(CONFIG_FILE), Links::Refuse)
        }
    };
    file::set(&cx.host, &path, links, settings).await.map_err(|error| {
        format!("{} was left as it is, because {error}. Fix that, and try again.", layout.display(&path))
    })
}

/// Takes `--user`, `--project` or `--session` off the start.
pub fn target_in(typed: &str) -> (Option<Persistence>, &str) {
    let (word, rest) = text::first_word(typed);
    word.strip_prefix("--").and_then(Persistence::parse).map_or((None, typed), |target| (Some(target), rest))
}
