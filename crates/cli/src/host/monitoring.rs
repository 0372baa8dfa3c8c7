//! How `serve` logs, and where it sends traces.

use std::{fmt, time::UNIX_EPOCH};

use ambit_core::Time;
use ambit_runtime::{Runtime, TraceSettings};
use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::{Map, Value, json};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use super::process;

#[derive(Args)]
pub struct Monitoring {
    /// How much to log: error, warn, info, or debug for a line on each call
    #[arg(long, value_name = "LEVEL", env = "AMBIT_LOG", default_value = "info")]
    log: Level,
    /// `json` writes one object a line
    #[arg(long, value_name = "FORMAT", env = "AMBIT_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318
    #[arg(long, value_name = "URL", env = "OTEL_EXPORTER_OTLP_ENDPOINT", hide_env_values = true)]
    otlp_endpoint: Option<String>,
    /// The share of calls to trace, among those that come with no trace context
    #[arg(long, value_name = "SHARE", default_value = "1", value_parser = share)]
    trace_share: f64,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl Monitoring {
    pub fn start_logging(&self) {
        match self.log_format {
            LogFormat::Text => process::log_to_stderr(self.log),
            LogFormat::Json => {
                let log = tracing_subscriber::fmt().with_writer(std::io::stderr);
                log.with_max_level(self.log)
                    .log_internal_errors(false)
                    .event_format(JsonLines)
                    .init();
            }
        }
    }

    pub fn start_tracing(&self, runtime: &Runtime) -> Result<()> {
        let Some(endpoint) = self.otlp_endpoint.clone().filter(|url| !url.is_empty()) else {
            return Ok(());
        };
        Ok(runtime.export_traces(TraceSettings {
            endpoint,
            // Never an argument, since these are credentials.
            headers: std::env::var("OTEL_EXPORTER_OTLP_HEADERS").unwrap_or_default(),
            service: std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "ambit".into()),
            share: self.trace_share,
        })?)
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("a share is from 0 to 1")
}

struct JsonLines;

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut to: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let since = UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut line = Line(Map::new());
        line.0.insert("time".into(), json!(Time(since.as_millis().try_into().unwrap_or(i64::MAX))));
        line.0.insert("level".into(), event.metadata().level().as_str().to_lowercase().into());
        event.record(&mut line);
        writeln!(to, "{}", Value::Object(line.0))
    }
}

struct Line(Map<String, Value>);

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }
}
