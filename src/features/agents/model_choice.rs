//! Which model and thinking level an agent runs with.

use std::collections::BTreeMap;

use super::Agent;
use super::settings::AgentsConfig;
use crate::base::text;
use crate::host::models::Models;
use crate::kernel::config::Config;
use crate::kernel::config::environment::{Environment, TIER_MODELS};
use crate::kernel::model::{ModelChoice, find_model};

impl Agent {
    /// The first that is available of: an override, the file's models, the tier's model, and the
    /// primary agent's. Each that is passed over adds a warning.
    pub fn choose_model(
        &self,
        config: &Config,
        environment: &Environment,
        models: &Models,
        warnings: &mut Vec<String>,
    ) -> Option<ModelChoice> {
        let overrides = &config.group::<AgentsConfig>().model_overrides;
        let tier_key = format!("tier/{}", self.tier);
        let for_tier =
            lookup(overrides, &tier_key).map(String::as_str).or(environment.get(TIER_MODELS[self.tier as usize]));
        let mut first_available = |source: &str, names: Vec<&str>| {
            let names: Vec<&str> =
                names.into_iter().filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("inherit")).collect();
            let found = names.iter().find_map(|name| find_model(name, models));
            if found.is_none() && !names.is_empty() {
                let names = text::one_line(&names.join(", "), 120);
                warnings.push(format!(
                    "The model \"{names}\" from {source} is unknown or has no credentials, so it is passed over."
                ));
            }
            found
        };

        let overridden =
            first_available("agents.modelOverrides", self.setting(overrides).map(String::as_str).into_iter().collect());
        let (model, suffix) = overridden
            .or_else(|| first_available("its file", self.models.iter().map(String::as_str).collect()))
            .or_else(|| first_available(&tier_key, for_tier.into_iter().collect()))
            .or(models.current.as_ref().map(|model| (model, None)))?;
        // A suffix in an override is an override. Otherwise no built-in agent could be given one.
        let thinking = match self.setting(&config.group::<AgentsConfig>().thinking_overrides) {
            Some(choice) => choice.level(),
            None => overridden.and(suffix).or(self.thinking).or(suffix),
        };
        Some(ModelChoice::new(model.clone(), thinking.unwrap_or(models.thinking)))
    }

    /// The names by which an override can mean it, the strongest first.
    pub fn override_keys(&self) -> [String; 4] {
        [self.qualified_name(), format!("{}/{}", self.scope, self.stem), self.name.clone(), self.stem.clone()]
    }

    fn setting<'a, T>(&self, settings: &'a BTreeMap<String, T>) -> Option<&'a T> {
        self.override_keys().iter().find_map(|key| lookup(settings, key))
    }
}

fn lookup<'a, T>(settings: &'a BTreeMap<String, T>, key: &str) -> Option<&'a T> {
    settings
        .get(key)
        .or_else(|| settings.iter().find(|(name, _)| name.to_lowercase() == key.to_lowercase()).map(|(_, value)| value))
}
