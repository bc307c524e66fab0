//! Searching through Exa's MCP endpoint or a SearXNG instance. A failure is never "no results".

use serde_json::{Value, json};

use super::bundle::{Bundle, Source};
use super::request::Search;
use super::rules::Rules;
use super::transport::{Reply, RequestOptions, requestable};
use super::{Failure, Web};
use crate::base::url::{self, Url};

const EXA: &str = "Exa";
const SEARXNG: &str = "SearXNG";

impl Web<'_> {
    pub(super) async fn search(&self, search: &Search, rules: &Rules) -> Result<Bundle, Failure> {
        let mut bundle = match self.config.searxng_url.trim() {
            "" => Bundle::of("exa-mcp", self.ask_exa(search, rules).await?),
            instance => Bundle::of("searxng", self.ask_searxng(instance, &search.query, rules).await?),
        };
        bundle.sources.retain(|source| Url::read(&source.url).is_some());
        bundle.sources.truncate(search.max_sources);
        Ok(bundle)
    }

    async fn ask_exa(&self, search: &Search, rules: &Rules) -> Result<Vec<Source>, Failure> {
        let arguments = json!({ "query": search.query, "numResults": search.max_sources });
        let params = json!({ "name": "web_search_exa", "arguments": arguments });
        let options = RequestOptions {
            accept: "application/json, text/event-stream",
            json: Some(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()),
            is_configured: true,
            key: Some(("x-api-key", "EXA_API_KEY")),
        };
        let reply = self.send(service_url(&self.config.exa_url, "web.exaUrl")?, options, rules).await?;
        if matches!(reply.status, 401 | 403) {
            return Err(Failure::Failed(format!("{EXA} answered with status {}. Check EXA_API_KEY", reply.status)));
        }
        read_exa(&body_of(&reply, EXA)?)
    }

    async fn ask_searxng(&self, instance: &str, query: &str, rules: &Rules) -> Result<Vec<Source>, Failure> {
        let base = instance.split('?').next().unwrap_or(instance).trim_end_matches('/').trim_end_matches("/search");
        let url = format!("{base}/search?q={}&format=json", url::encode(query));
        let options = RequestOptions { accept: "application/json", is_configured: true, ..RequestOptions::default() };
        let reply = self.send(service_url(&url, "web.searxngUrl")?, options, rules).await?;
        if reply.status == 403 {
            let advice = "Its settings.yml must list json under search.formats";
            return Err(Failure::Failed(format!("{SEARXNG} answered with status 403. {advice}")));
        }
        read_searxng(&body_of(&reply, SEARXNG)?)
    }
}

fn service_url(url: &str, setting: &str) -> Result<Url, Failure> {
    requestable(Url::read(url)).map_err(|_| Failure::Failed(format!("{setting} is not an http or https URL")))
}

fn body_of(reply: &Reply, service: &str) -> Result<String, Failure> {
    reply.check_status(service)?;
    Ok(encoding_rs::UTF_8.decode(&reply.bytes()?).0.replace("\r\n", "\n"))
}

fn unreadable(service: &str) -> Failure {
    Failure::Failed(format!("{service} answered in a form that Chalin does not know"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The JSON-RPC answer, from plain JSON or from among the events of a stream.
fn rpc_answer(body: &str) -> Option<Value> {
    let data = |event: &str| event.lines().filter_map(|line| line.strip_prefix("data:")).collect::<Vec<_>>().join("\n");
    let candidates = std::iter::once(body.to_owned()).chain(body.split("\n\n").map(data));
    let mut messages = candidates.filter_map(|text| serde_json::from_str::<Value>(&text).ok());
    messages.find(|message| !message["result"].is_null() || !message["error"].is_null())
}

fn read_exa(body: &str) -> Result<Vec<Source>, Failure> {
    let answer = rpc_answer(body).ok_or_else(|| unreadable(EXA))?;
    let (result, error) = (&answer["result"], &answer["error"]);
    let texts: Vec<&str> = items(&result["content"]).filter_map(|item| item["text"].as_str()).collect();
    let text = texts.join("\n");
    let sources = exa_sources(&text);
    let has_failed = !error.is_null() || result["isError"] == true;
    match error["message"].as_str().or(error.as_str()).unwrap_or(&text).trim() {
        _ if !has_failed && !sources.is_empty() => Ok(sources),
        said if !has_failed && said.starts_with("No search results") => Ok(Vec::new()),
        // The notice of the free limit also comes with status 200 and no sign of an error.
        said if said.contains("rate limit") || said.contains("(429)") => {
            Err(Failure::RateLimited(EXA.into(), "Try again later. A key in EXA_API_KEY raises the limit".into()))
        }
        "" => Err(unreadable(EXA)),
        said => Err(Failure::Service { name: EXA, said: said.into() }),
    }
}

/// Each result is a `Title:` line, a few more fields with `URL:` among them, and its text.
fn exa_sources(text: &str) -> Vec<Source> {
    const MOST_FIELDS: usize = 6;
    let mut sources: Vec<Source> = Vec::new();
    for block in format!("\n{text}").split("\nTitle: ").skip(1) {
        let label = ["\nText:", "\nHighlights:"].into_iter().min_by_key(|it| block.find(it).unwrap_or(usize::MAX));
        let (head, content) = label.and_then(|label| block.split_once(label)).unwrap_or((block, ""));
        match (head.lines().take(MOST_FIELDS).find_map(|line| line.strip_prefix("URL: ")), sources.last_mut()) {
            (Some(url), _) => sources.push(Source {
                title: head.lines().next().unwrap_or_default().into(),
                url: url.trim().into(),
                content: content.into(),
            }),
            // The result before has a line of its own that starts like this.
            (None, Some(last)) => last.content.extend(["\nTitle: ", block]),
            (None, None) => {}
        }
    }
    sources.iter_mut().for_each(|it| it.content = it.content.trim().trim_end_matches("\n---").trim_end().into());
    sources
}

fn read_searxng(body: &str) -> Result<Vec<Source>, Failure> {
    let answer: Value = serde_json::from_str(body).unwrap_or_default();
    let (results, silent) = (&answer["results"], &answer["unresponsive_engines"]);
    let source = |result: &Value| {
        let [title, url, content] = ["title", "url", "content"].map(|name| result[name].as_str().unwrap_or("").into());
        Source { title, url, content }
    };
    match results.as_array() {
        None => Err(unreadable(SEARXNG)),
        // It answers with status 200 even when every engine has failed.
        Some(results) if results.is_empty() && !silent[0].is_null() => {
            Err(Failure::Service { name: SEARXNG, said: format!("No results, and these engines failed: {silent}") })
        }
        Some(results) => Ok(results.iter().map(source).collect()),
    }
}
