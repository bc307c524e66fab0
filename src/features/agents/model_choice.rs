//! Which model and thinking level an agent runs with.

use std::collections::{BTreeMap, BTreeSet};

use super::settings::AgentsConfig;
use super::{Agent, Tier};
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
        let for_tier = model_of_tier(self.tier, config, environment);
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

    /// The model that a route names for one step, as a tier or by its name. Nothing if there is no such model.
    pub fn choose_named_model(
        &self,
        wanted: &str,
        config: &Config,
        environment: &Environment,
        models: &Models,
        warnings: &mut Vec<String>,
    ) -> Option<ModelChoice> {
        let usual = self.choose_model(config, environment, models, warnings);
        let (model, suffix) = match Tier::parse(wanted) {
            Some(tier) => model_of_tier(tier, config, environment)
                .and_then(|name| find_model(name, models))
                .or(models.current.as_ref().map(|model| (model, None)))?,
            None => find_model(wanted, models)?,
        };
        let thinking = suffix.or(usual.map(|usual| usual.thinking)).unwrap_or(models.thinking);
        Some(ModelChoice::new(model.clone(), thinking))
    }

    /// The names by which an override can mean it, the strongest first.
    pub fn override_keys(&self) -> [String; 4] {
        [self.qualified_name(), format!("{}/{}", self.scope, self.stem), self.name.clone(), self.stem.clone()]
    }

    fn setting<'a, T>(&self, settings: &'a BTreeMap<String, T>) -> Option<&'a T> {
        self.override_keys().iter().find_map(|key| lookup(settings, key))
    }
}

fn model_of_tier<'a>(tier: Tier, config: &'a Config, environment: &'a Environment) -> Option<&'a str> {
    let overridden = lookup(&config.group::<AgentsConfig>().model_overrides, &format!("tier/{tier}"));
    overridden.map(String::as_str).or(environment.get(TIER_MODELS[tier as usize]))
}

/// The providers that the user works with or has named in their settings.
pub fn chosen_providers(config: &Config, environment: &Environment, models: &Models) -> BTreeSet<String> {
    let of_tiers = Tier::ALL.iter().filter_map(|&tier| model_of_tier(tier, config, environment));
    let agents = config.group::<AgentsConfig>();
    let names = agents.model_overrides.values().chain(&agents.fallback_models).map(String::as_str);
    let named = names.chain(of_tiers).filter_map(|name| Some(find_model(name, models)?.0));
    named.chain(&models.current).map(|model| model.provider.clone()).collect()
}

fn lookup<'a, T>(settings: &'a BTreeMap<String, T>, key: &str) -> Option<&'a T> {
    settings
        .get(key)
        .or_else(|| settings.iter().find(|(name, _)| name.to_lowercase() == key.to_lowercase()).map(|(_, value)| value))
}
