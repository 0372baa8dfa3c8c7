//! Finding the usage in a stream of events while it passes.

use ambit_core::model::{Format, Usage};
use ambit_mcp::{
    RawObject,
    sse::{Decoder, TooLarge},
    write,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{stated, usage::Report};

/// The stream's last event.
#[derive(Debug, PartialEq)]
pub struct Ending {
    pub event: Vec<u8>,
    pub is_error: bool,
}

/// Passes each event on, byte for byte, as soon as it is whole. Only whole events pass, so that a
/// stream can be cut with an error that its client can read.
pub struct StreamMeter {
    format: Format,
    hides_usage: bool,
    limit: usize,
    decoder: Decoder,
    /// The bytes of the event that is arriving.
    pending: Vec<u8>,
    report: Report,
    /// Nothing more will be generated, so the report is the whole of it.
    is_final: bool,
}

enum Fate {
    Pass,
    Drop,
    Replace(Vec<u8>),
    End { is_error: bool },
}

impl StreamMeter {
    /// `hides_usage` takes out what the client did not ask for. `limit` is on one event's bytes.
    pub fn new(format: Format, hides_usage: bool, limit: usize) -> Self {
        let (decoder, pending, report) = (Decoder::new(limit), Vec::new(), Report::default());
        Self { format, hides_usage, limit, decoder, pending, report, is_final: false }
    }

    /// None until the provider has given its final count.
    pub fn usage(&self) -> Option<Usage> {
        self.report.read(self.format).filter(|_| self.is_final)
    }

    /// Appends to `out` what can be passed on. The last event is given apart, and what follows it
    /// is not read.
    pub fn feed(
        &mut self,
        mut input: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<Option<Ending>, TooLarge> {
        while !input.is_empty() {
            let before = input;
            let data = self.decoder.next_event(&mut input)?;
            if data.is_some() && before[..before.len() - input.len()].ends_with(b"\r") {
                input = input.strip_prefix(b"\n").unwrap_or(input);
            }
            self.pending.extend_from_slice(&before[..before.len() - input.len()]);
            let Some(data) = data else { break };
            let event = std::mem::take(&mut self.pending);
            match self.read(&data) {
                Fate::Pass => out.extend(event),
                Fate::Drop => out.extend(comments(&event)),
                Fate::Replace(data) => {
                    out.extend([comments(&event), b"data: ", &data, b"\n\n"].concat());
                }
                Fate::End { is_error } => return Ok(Some(Ending { event, is_error })),
            }
        }
        // Comments keep a quiet stream open, and the first of these ends a line that was split.
        if self.pending == b"\n"
            || self.pending.ends_with(b"\n\n")
            || self.pending.ends_with(b"\n\r\n")
        {
            out.append(&mut self.pending);
        }
        if self.pending.len() > self.limit { Err(TooLarge { limit: self.limit }) } else { Ok(None) }
    }

    fn read(&mut self, data: &[u8]) -> Fate {
        if data.trim_ascii() == b"[DONE]" {
            self.is_final = true;
            return Fate::End { is_error: false };
        }
        let Ok(event) = serde_json::from_slice::<RawObject<'_>>(data) else { return Fate::Pass };
        let kind = event.string("type");
        match (self.format, kind.as_deref().unwrap_or_default()) {
            (_, kind) if kind == "error" || stated(&event, "error").is_some() => {
                return Fate::End { is_error: true };
            }
            (Format::ChatCompletions, _) => return self.read_chunk(event.clone()),
            (
                Format::Responses,
                kind @ ("response.completed" | "response.incomplete" | "response.failed"),
            ) => {
                (self.report, self.is_final) = (within(event.get("response")), true);
                return Fate::End { is_error: kind == "response.failed" };
            }
            (Format::Messages, "message_start") => self.report = within(event.get("message")),
            (Format::Messages, "message_delta") => {
                self.report = report(event.get("usage")).over(std::mem::take(&mut self.report));
                self.is_final = true;
            }
            (Format::Messages, "message_stop") => return Fate::End { is_error: false },
            _ => {}
        }
        Fate::Pass
    }

    fn read_chunk(&mut self, mut chunk: RawObject<'_>) -> Fate {
        let has_choices = chunk.get("choices").is_some_and(|choices| {
            serde_json::from_str::<Vec<&RawValue>>(choices.get()).is_ok_and(|all| !all.is_empty())
        });
        let usage = stated(&chunk, "usage");
        let is_only_usage = usage.is_some() && !has_choices;
        if usage.is_some() {
            // Some servers put a running total in every chunk.
            (self.report, self.is_final) = (report(usage), is_only_usage);
        }
        match chunk.get("usage") {
            Some(_) if self.hides_usage && is_only_usage => Fate::Drop,
            Some(_) if self.hides_usage => {
                let mut data = Vec::new();
                chunk.remove("usage");
                chunk.write(&mut data);
                write::flatten(&mut data);
                Fate::Replace(data)
            }
            _ => Fate::Pass,
        }
    }
}

/// Whatever came before the event's own lines.
fn comments(event: &[u8]) -> &[u8] {
    let blank = event.trim_ascii_end().windows(2).rposition(|pair| pair == b"\n\n");
    blank.map_or(&[], |at| &event[..at + 2])
}

fn report(usage: Option<&RawValue>) -> Report {
    usage.and_then(|usage| serde_json::from_str(usage.get()).ok()).unwrap_or_default()
}

fn within(holder: Option<&RawValue>) -> Report {
    #[derive(Deserialize)]
    struct Holder<'a> {
        #[serde(borrow)]
        usage: &'a RawValue,
    }
    report(
        holder.and_then(|it| serde_json::from_str::<Holder<'_>>(it.get()).ok()).map(|it| it.usage),
    )
}
