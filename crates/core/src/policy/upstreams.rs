//! What must hold of the entries under `upstreams`.

use super::names;
use crate::{
    Span,
    config::{Config, Findings, Lock, Problems, Source, TransportName, UpstreamConfig},
};

/// Whether the upstreams can be started, whatever is wrong with the rest of the policy.
pub fn check_upstreams(source: &Source) -> Result<(), Problems> {
    let mut findings = Findings::default();
    check(&source.read_config()?, &mut findings);
    findings.located_in(source).map(drop)
}

pub(super) fn check(config: &Config, findings: &mut Findings) {
    for (name, upstream) in &config.upstreams {
        let path = ["upstreams", name];
        names::check(name, &path, findings);
        if let Err(why) = check_transport(upstream) {
            findings.error(&path, why);
        }
        if upstream.timeout == Span::ZERO {
            findings.error(&["upstreams", name, "timeout"], "no call could finish in no time");
        }
    }
}

pub(super) fn check_locked(config: &Config, lock: &Lock, findings: &mut Findings) {
    for name in config.upstreams.keys().filter(|name| !lock.upstreams.contains_key(*name)) {
        let why = "its tools are not locked, so none is checked or can run; run `ambit lock`";
        findings.warning(&["upstreams", name], format!("`{name}`: {why}"));
    }
}

fn check_transport(upstream: &UpstreamConfig) -> Result<(), &'static str> {
    upstream.endpoints.values().try_for_each(|endpoint| endpoint.check())?;
    if upstream.is_api() && upstream.url.is_none() {
        return Err("`openapi` and `endpoints` go with `url`");
    }
    if upstream.oauth.is_some() && !upstream.is_api() {
        return Err("`oauth` goes with `openapi` or `endpoints`");
    }
    let for_command =
        !upstream.args.is_empty() || !upstream.env.is_empty() || upstream.cwd.is_some();
    match (&upstream.command, &upstream.url, upstream.transport) {
        (Some(_), Some(_), _) | (None, None, _) => Err("an upstream has either `command` or `url`"),
        (Some(_), _, Some(TransportName::Http)) => Err("`type: http` needs `url`"),
        (_, Some(_), Some(TransportName::Stdio)) => Err("`type: stdio` needs `command`"),
        (Some(_), ..) if !upstream.headers.is_empty() => Err("`headers` go with `url`"),
        (_, Some(_), _) if for_command => Err("`args`, `env` and `cwd` go with `command`"),
        _ => Ok(()),
    }
}
