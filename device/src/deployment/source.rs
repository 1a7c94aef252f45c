//! Where a repository is: a web server or a folder. Nothing that comes from it is trusted.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ureq::Agent;
use url::Url;

use crate::config::{Tls, is_web};
use crate::net;

/// For one request. A download that takes longer goes on with another.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug)]
pub enum Source {
    Web(Agent, Url),
    Folder(PathBuf),
}

/// A file's bytes from `start` on.
pub struct Opened {
    pub start: u64,
    pub bytes: Box<dyn Read>,
}

impl Source {
    pub fn new(place: &Path, tls: Option<&Tls>) -> Result<Self> {
        if !is_web(place) {
            return Ok(Self::Folder(place.to_owned()));
        }
        let mut url = Url::parse(&place.to_string_lossy()).context("the repository's address")?;
        if let Some(folder) = url.to_file_path().ok().filter(|_| url.scheme() == "file") {
            return Ok(Self::Folder(folder));
        }
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "a repository is a folder, or an http or https URL"
        );
        url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
        let mut settings = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT));
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        {
            settings = settings.proxy(None);
        }
        Ok(Self::Web(net::https::agent(settings, tls)?, url))
    }

    /// From `offset` if the source can do that. `None` if there is no such file.
    pub fn open(&self, name: &str, offset: u64) -> Result<Option<Opened>> {
        match self {
            Self::Folder(folder) => open_file(&folder.join(name), offset),
            Self::Web(agent, base) => {
                let mut url = base.join(name)?;
                url.set_query(base.query());
                let mut request = agent.get(url.as_str());
                if offset > 0 {
                    request = request.header("range", format!("bytes={offset}-"));
                }
                if name.ends_with("timestamp.json") || name.ends_with("root.json") {
                    request = request.header("cache-control", "no-cache");
                }
                let response = request.call()?;
                let start = match response.status().as_u16() {
                    200 => 0,
                    206 => offset,
                    // Object stores answer 403 for a file that is not there.
                    403 | 404 | 410 => return Ok(None),
                    status => bail!("the server answered with HTTP status {status}"),
                };
                Ok(Some(Opened { start, bytes: Box::new(response.into_body().into_reader()) }))
            }
        }
    }
}

fn open_file(path: &Path, start: u64) -> Result<Option<Opened>> {
    // Opening a pipe would block, so look before opening.
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => ensure!(metadata?.is_file(), "it is not a plain file"),
    }
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(Some(Opened { start, bytes: Box::new(file) }))
}
