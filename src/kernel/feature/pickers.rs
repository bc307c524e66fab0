//! Asking for one value: a model, a word of a few, or any setting's.

use serde_json::Value;

use super::panel::{PanelContext, ask_line};
use crate::base::text;
use crate::host::HostResult;
use crate::host::models::{ListKnownModels, ListModels, ModelInfo, Models};
use crate::host::ui::Choice;
use crate::kernel::config::setting::{Kind, Setting, shown};

pub fn describe_model(model: &ModelInfo) -> String {
    let window = (model.context_window > 0).then(|| format!("{}k window", model.context_window / 1000));
    let price = (model.input_price > 0.0).then(|| format!("{} per million in", text::dollars(model.input_price)));
    text::list(window.into_iter().chain(price))
}

/// Gives `null` for the choice of no model of its own. Those without credentials come last.
pub async fn pick_model(ui: &PanelContext<'_>, title: &str, current: &str) -> HostResult<Option<Value>> {
    let host = &ui.cx.host;
    let Models { available, lacks_login, .. } = host.request(ListModels).await?;
    let locked = if lacks_login { "no credentials" } else { "no credentials: see /login" };
    let usable: std::collections::BTreeSet<String> = available.iter().map(|model| model.key().into()).collect();
    let others = host.request(ListKnownModels).await.unwrap_or_default();
    let choice = |key: String, description: &str| (Choice::new(&key, description, key == current), key.into());
    let choices = [(Choice::new("default", "Take your own choice back", false), Value::Null)]
        .into_iter()
        .chain(available.iter().map(|model| choice(model.key().into(), &describe_model(model))))
        .chain(
            others
                .into_iter()
                .filter(|key| !usable.contains(key))
                .map(|key| (Choice::new(&format!("{key} ✗"), locked, key == current), key.into())),
        );
    Ok(host.pick(title, choices.collect()).await)
}

pub async fn pick_word(ui: &PanelContext<'_>, title: &str, words: &[impl AsRef<str>], current: &str) -> Option<Value> {
    let choices = words.iter().map(AsRef::as_ref).map(|word| (Choice::new(word, "", word == current), word.into()));
    ui.cx.host.pick(title, choices.collect()).await
}

/// The new value as it was typed, which is checked when it is saved.
pub async fn ask_value(ui: &PanelContext<'_>, setting: &Setting, current: &Value) -> HostResult<Option<Value>> {
    let name = setting.name();
    Ok(match &setting.kind {
        Kind::Switch => Some((*current != true).into()),
        Kind::OneOf(words) => pick_word(ui, &name, words, &shown(current)).await,
        Kind::List => {
            let entry = |item: &Value| item.as_str().map_or_else(|| item.to_string(), String::from);
            let lines: Vec<String> = current.as_array().into_iter().flatten().map(entry).collect();
            let edited = ui.cx.host.edit(&format!("{name}, one on each line"), lines.join("\n")).await;
            let item = |line: &str| serde_json::from_str(line).ok().filter(Value::is_object).unwrap_or(line.into());
            edited.map(|text| text.lines().map(str::trim).filter(|line| !line.is_empty()).map(item).collect())
        }
        Kind::Line if name.starts_with("agents.modelOverrides.") => pick_model(ui, &name, &shown(current)).await?,
        Kind::Line => ask_line(ui, &format!("{name} (now {})", shown(current))).await.map(Value::from),
    })
}
