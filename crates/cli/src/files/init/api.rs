//! `ambit init --openapi`

use std::path::{Path, PathBuf};

use ambit_core::config::{Config, UpstreamConfig};
use ambit_upstream::Described;
use anyhow::{Context, Error, Result, bail};
use clap::Args;

use super::{Import, propose, relative, survey, upstream_name, yaml};

#[derive(Args)]
pub struct Api {
    /// An OpenAPI 3.0 or 3.1 document, JSON or YAML, whose operations become tools
    #[arg(long, value_name = "FILE", conflicts_with = "from")]
    pub openapi: Option<PathBuf>,
    /// Where that API is [default: the document's first server]
    #[arg(long, requires = "openapi")]
    url: Option<String>,
}

impl Api {
    pub(super) async fn import(&self, file: &Path, base_dir: &Path) -> Result<Import> {
        let document = Described::read_document(file).map_err(Error::msg)?;
        let first = document["servers"][0]["url"].as_str();
        let first = first.filter(|url| url.starts_with("http") && !url.contains('{'));
        let url = self.url.as_deref().or(first).context("say where the API is, with --url")?;
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let (mut config, mut import) = (Config::default(), Import::default());
        let name = upstream_name(stem.split(['-', '_', '.']).next().unwrap_or_default(), &config);
        let upstream = UpstreamConfig {
            url: Some(url.into()),
            openapi: relative(file.canonicalize()?.display().to_string(), base_dir),
            ..UpstreamConfig::default()
        };
        config.upstreams.insert(name.clone(), upstream.clone());
        if let Some((_, why)) = survey(&config, base_dir).await.pin(&config, &mut import.lock).pop()
        {
            bail!("{} cannot be imported: {why}", file.display());
        }
        let tools = propose(&config, &import.lock, |_, _| true).remove(&name).unwrap_or_default();
        let config = import.exports.lift(&name, &upstream);
        import.upstreams.push(yaml::Upstream { name, config, fault: None, tools });
        Ok(import)
    }
}
