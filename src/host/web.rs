//! Ports for the open web. The host follows no redirect, and looks up no name that it was not asked to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Every IP address of a name.
#[derive(Serialize, TS)]
pub struct LookUp {
    pub name: String,
}

/// One request, on a connection of its own.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct WebRequest {
    pub url: String,
    /// A request with a body is a POST, and one without is a GET.
    pub body: Option<String>,
    pub headers: BTreeMap<&'static str, &'static str>,
    /// For each header, the environment variable with its value, which never enters the module.
    pub secret_headers: BTreeMap<&'static str, &'static str>,
    /// Without a proxy, the host connects to one of these and to nothing else.
    pub addresses: Vec<String>,
    /// The environment variable with the proxy's URL, which may hold a password.
    pub proxy_variable: Option<&'static str>,
    /// The most bytes of the response's body, once it is decompressed.
    pub max_bytes: usize,
}

#[derive(Deserialize, TS)]
pub struct WebResponse {
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Decompressed, in base64. Null if it is over the limit, and empty for a redirect.
    pub body: Option<String>,
}
