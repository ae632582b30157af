//! A server of models, with the key that is for it alone.

use std::time::Duration;

use url::{Host, Url};

use super::dialect::Dialect;
use super::secret::Secret;

/// The default endpoint, or one of `[providers]`.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// `None` for the default endpoint.
    pub provider: Option<String>,
    pub base_url: Url,
    pub dialect: Dialect,
    pub key: Option<Secret>,
    /// The variable or file that the key was read from.
    pub key_source: String,
    /// A provider's `key_env`.
    pub key_variable: Option<String>,
    /// The longest silence from the model.
    pub silence: Duration,
}

impl Endpoint {
    /// The URL without any credentials in it, fit to store and show.
    pub fn address(&self) -> String {
        let origin = self.base_url.origin().ascii_serialization();
        format!("{origin}{}", self.base_url.path())
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.base_url)
    }

    /// Where the user sets the URL.
    pub fn url_setting(&self) -> String {
        match &self.provider {
            Some(name) => format!("`[providers.{name}] base_url`"),
            None => "GLM_BASE_URL or `[model] base_url`".to_owned(),
        }
    }

    /// What the user calls the model that this server calls `name`.
    pub fn full_name(&self, name: &str) -> String {
        match &self.provider {
            Some(provider) => format!("{name}@{provider}"),
            None => name.to_owned(),
        }
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// `None` unless it is an http or https URL.
pub(super) fn parse_base_url(given: &str) -> Option<Url> {
    // People paste the whole URL from the API's documentation as often as its base.
    let base = given
        .trim()
        .trim_end_matches('/')
        .trim_end_matches("/chat/completions");
    let url = Url::parse(base).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}
