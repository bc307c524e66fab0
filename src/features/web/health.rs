//! Whether the search provider is set up. Only one on this machine is contacted.

use super::Web;
use crate::base::url::Url;
use crate::host::system::{JsonRequest, loopback_port};
use crate::kernel::context::redact;
use crate::view::{Finding, Mark};

const PATIENCE_MS: u64 = 2_000;

impl Web<'_> {
    pub async fn check_provider(&self) -> Finding {
        let (provider, setting, url) = match self.config.searxng_url.trim() {
            "" => ("Exa", "web.exaUrl", self.config.exa_url.trim()),
            instance => ("SearXNG", "web.searxngUrl", instance),
        };
        let address = url.split('?').next().unwrap_or(url);
        let name = format!("{provider} at {}", redact::text(address));
        if Url::read(url).is_none() {
            return Finding::failed(format!("{setting} is not an http or https URL"), "Correct it in the config.");
        }
        if self.is_offline {
            return Finding::new(Mark::Skipped, "The web is not used while PI_OFFLINE is set", "");
        }
        if loopback_port(address).is_none() {
            return Finding::new(Mark::Skipped, format!("{name}: not on this machine, so not contacted"), "");
        }
        // Without a query, so that it asks no search engine. Any status shows that it is there.
        let request = self.host.request(JsonRequest::new("GET", address.into(), None, ""));
        match self.host.unless_idle(request, PATIENCE_MS).await {
            Some(Ok(_)) => Finding::fine(format!("{name} answers")),
            _ => Finding::failed(format!("{name} does not answer"), format!("Start it, or correct {setting}.")),
        }
    }
}
