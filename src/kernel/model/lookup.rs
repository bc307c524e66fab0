//! From a model's name as written to one that the user can call.

use crate::host::models::{ModelInfo, Models, Thinking};

/// Reads `provider/id[:thinking]`, `provider:id`, and the ids, display names and aliases of other tools' files.
pub fn find_model<'a>(written: &str, models: &'a Models) -> Option<(&'a ModelInfo, Option<Thinking>)> {
    let written = written.trim();
    // An id may itself hold a colon, as in `ollama/qwen3:8b`.
    let suffixed = written.rsplit_once(':').and_then(|(name, level)| Some((name, Some(Thinking::parse(level)?))));
    let readings = || [(written, None)].into_iter().chain(suffixed);
    let exact = |name: &str| models.available.iter().find(|model| model.key().eq_ignore_ascii_case(name));
    readings()
        .find_map(|(name, thinking)| Some((exact(name)?, thinking)))
        .or_else(|| readings().find_map(|(name, thinking)| Some((exact(&name.replacen(':', "/", 1))?, thinking))))
        .or_else(|| readings().find_map(|(name, thinking)| Some((by_loose_name(name, models)?, thinking))))
}

fn by_loose_name<'a>(written: &str, models: &'a Models) -> Option<&'a ModelInfo> {
    // A name with a provider is never served by another one.
    if written.contains('/') {
        return None;
    }
    let wanted = Name::new(written);
    let is_alias = wanted.words.len() == 1 && wanted.version.is_empty();
    let current_provider = models.current.as_ref().map(|model| &model.provider);
    let ranked = models.available.iter().filter_map(|model| {
        let id = Name::new(model.id.rsplit('/').next().unwrap_or(&model.id));
        let is_same = id == wanted || Name::new(&model.name) == wanted;
        let rank = (
            Some(&model.provider) == current_provider,
            model.id == written,
            is_same,
            id.version.clone(),
            -(model.id.len() as i64),
        );
        (is_same || (is_alias && id.words.contains(&wanted.words[0]))).then_some((rank, model))
    });
    ranked.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, model)| model)
}

/// A name without its spelling: `Claude Sonnet 4.5 (copilot)` equals `claude-4-5-sonnet-20250929`.
#[derive(PartialEq)]
struct Name {
    words: Vec<String>,
    version: Vec<u32>,
}

impl Name {
    fn new(written: &str) -> Self {
        const DATE_DIGITS: usize = 8;
        let written = written.split('(').next().unwrap_or(written).to_lowercase();
        let parts = written
            .split(|character: char| !character.is_alphanumeric())
            .filter(|part| !matches!(*part, "" | "latest"));
        let (numbers, mut words): (Vec<&str>, Vec<&str>) =
            parts.partition(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        words.sort();
        let version =
            numbers.iter().filter(|number| number.len() != DATE_DIGITS).filter_map(|number| number.parse().ok());
        Self { words: words.into_iter().map(str::to_owned).collect(), version: version.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_as_other_tools_write_them() {
        let model = |key: &str| {
            let (provider, id) = key.split_once('/').unwrap();
            ModelInfo { provider: provider.into(), id: id.into(), name: id.into(), ..ModelInfo::default() }
        };
        let keys = "a/claude-sonnet-4-20250514 a/claude-sonnet-4-5 a/claude-3-5-sonnet-latest r/anthropic/claude-sonnet-4.6 o/gpt-4.1 o/gpt-4.1-mini l/qwen3:8b";
        let models = Models {
            available: keys.split(' ').map(model).collect(),
            current: Some(model("a/claude-sonnet-4-5")),
            thinking: Thinking::Off,
            lacks_login: false,
        };
        for (written, found) in [
            ("o/gpt-4.1:HIGH", Some(("o/gpt-4.1", Some(Thinking::High)))),
            ("l/qwen3:8b", Some(("l/qwen3:8b", None))),
            ("l/qwen3:8b:low", Some(("l/qwen3:8b", Some(Thinking::Low)))),
            ("l:qwen3:8b", Some(("l/qwen3:8b", None))),
            ("sonnet", Some(("a/claude-sonnet-4-5", None))),
            ("GPT-4.1", Some(("o/gpt-4.1", None))),
            ("Claude Sonnet 4.6 (copilot)", Some(("r/anthropic/claude-sonnet-4.6", None))),
            ("claude-4-sonnet", Some(("a/claude-sonnet-4-20250514", None))),
            ("claude-3.5-sonnet", Some(("a/claude-3-5-sonnet-latest", None))),
            ("x/gpt-4.1", None),
            ("GPT-4", None),
            ("opus", None),
            ("", None),
        ] {
            let result = find_model(written, &models).map(|(model, thinking)| (model.key().to_string(), thinking));
            assert_eq!(result, found.map(|(key, thinking)| (key.to_owned(), thinking)), "{written}");
        }
    }
}
