//! Gathers what an output cites, and makes the lookups that its checks ask for.

use std::sync::Arc;

use ambit_core::{
    CallId, Key, Status, Tier,
    admit::Refusal,
    config::Content,
    fence,
    json::Document,
    judge::{self, Looked},
    output::{self, Check, CheckKind, Cited, Examined, Occasion, Output, Said},
};
use ambit_store::Unavailable;
use serde_json::{Value, value::RawValue};

use crate::{
    Caller, Code, Error, Result,
    api::Citation,
    blocking,
    calls::{MOST_LOOKUP_ROUNDS, OpenedCall, Viewer},
    tenant::{Records, Snapshot},
};

const MAX_CONTENT_BYTES: usize = 1 << 20;
const MOST_CITATIONS: usize = 100;
/// Cited values are kept with the output, and shown to its reviewers.
const MAX_CITED_BYTES: usize = 4 << 20;

pub(crate) fn read_content(raw: &RawValue) -> Result<Value> {
    if raw.get().len() > MAX_CONTENT_BYTES {
        return Err(Error::new(Code::TooLarge, "an output's content may be at most 1 MiB"));
    }
    match Document::parse(raw.get()) {
        Ok(document) if document.inexact.is_empty() => Ok(document.value),
        Ok(_) => Err(Error::invalid("a number has too many digits to check; write it as text")),
        Err(why) => Err(Error::invalid(format!("the content cannot be used: {why}"))),
    }
}

fn cite_call(
    records: &mut Records<'_, '_>,
    author: &Viewer,
    id: CallId,
    pointer: Option<String>,
) -> Result<Result<Cited, &'static str>, Unavailable> {
    let call = records.rows.call(id.seq)?.filter(|call| call.id() == id && author.owns(call));
    let Some(call) = call.filter(|call| call.status == Status::Completed) else {
        return Ok(Err("it is no completed call of this session"));
    };
    let kept = call.ended.as_ref().filter(|ended| ended.kept).and_then(|ended| ended.result);
    let (Some(digest), Some(source)) = (kept, call.asked.target.tool.clone()) else {
        return Ok(Err("its result was not kept; outside a task its tool needs `keep_result`"));
    };
    if records.rows.is_erased(id.seq, ambit_store::Part::Content)? {
        return Ok(Err("its content has been erased"));
    }
    let result = judge::result_value(records.json::<Box<RawValue>>(call.status_seq, digest)?.get());
    let part = result.and_then(|it| it.pointer(pointer.as_deref().unwrap_or_default()).cloned());
    let Some(value) = part else { return Ok(Err("its result has no such part")) };
    let stored: OpenedCall = records.json(id.seq, call.asked.digest)?;
    let is_read = author.policy.tool(&source).is_some_and(|tool| tool.config.tier == Tier::Read);
    // What an agent asked a tool to do is its own word, however the tool says it back.
    let asked = serde_json::from_str(stored.arguments.get()).unwrap_or_default();
    let is_echo = !is_read && !numeric_leaves(&asked).is_disjoint(&numeric_leaves(&value));
    Ok(Ok(Cited {
        fact: None,
        evidence_id: id,
        pointer,
        arguments: is_read.then(|| stored.arguments.get().to_owned()),
        untrusted: is_echo
            || call.asked.content != Content::Trusted
                && fence::free_text(&mut value.clone(), &source, 0),
        source,
        value,
        as_of: call.asked_at,
    }))
}

/// Every number, and every text with a digit in it.
fn numeric_leaves(value: &Value) -> std::collections::HashSet<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(numeric_leaves).collect(),
        Value::Object(members) => members.values().flat_map(numeric_leaves).collect(),
        Value::Number(number) => number.as_f64().iter().map(f64::to_string).collect(),
        Value::String(text) if text.contains(|it: char| it.is_ascii_digit()) => {
            [text.parse().map_or_else(|_| text.clone(), |it: f64| it.to_string())].into()
        }
        _ => [].into(),
    }
}

pub(crate) fn add_new(cited: &mut Vec<Cited>, more: impl IntoIterator<Item = Cited>) {
    for new in more {
        let is_same = |it: &Cited| {
            (&it.fact, it.evidence_id, &it.pointer) == (&new.fact, new.evidence_id, &new.pointer)
        };
        if !cited.iter().any(is_same) {
            cited.push(new);
        }
    }
}

/// In these, the caller is the output's author.
impl Caller {
    pub(crate) fn packet_facts(&self) -> Vec<Cited> {
        self.packet().iter().flat_map(|it| &it.allowed_facts).filter_map(Cited::of_fact).collect()
    }

    /// What the citations name, and what is wrong with the first that names nothing.
    pub(crate) async fn cite(
        &self,
        citations: Vec<Citation>,
    ) -> Result<(Vec<Cited>, Option<String>)> {
        if citations.len() > MOST_CITATIONS {
            return Err(Error::invalid(format!("an output cites at most {MOST_CITATIONS} things")));
        }
        let (facts, author) = (self.packet_facts(), self.viewer());
        let read = self.tenant.read(move |records| {
            let (mut cited, mut fault, mut bytes) = (Vec::new(), None, 0);
            for (at, Citation { fact, evidence_id, pointer }) in citations.into_iter().enumerate() {
                let id = evidence_id.and_then(|id| id.parse::<CallId>().ok());
                let named: Vec<_> =
                    facts.iter().filter(|it| fact.is_none() || it.fact == fact).collect();
                let of_packet: Vec<_> = named
                    .iter()
                    .filter(|it| Some(it.evidence_id) == id)
                    .map(|it| (*it).clone())
                    .collect();
                let found = match id {
                    _ if !of_packet.is_empty() => Ok(of_packet),
                    _ if fact.is_some() && !named.is_empty() => {
                        Err("that is not the fact's `evidenceId`")
                    }
                    Some(id) => cite_call(records, &author, id, pointer)?.map(|it| vec![it]),
                    None => Err("it names no fact of the packet, nor a call"),
                };
                bytes += found.iter().flatten().map(|it| it.value.to_string().len()).sum::<usize>();
                match found {
                    _ if bytes > MAX_CITED_BYTES => return Ok(None),
                    Ok(found) => add_new(&mut cited, found),
                    Err(why) => drop(fault.get_or_insert(format!("citation {}: {why}", at + 1))),
                }
            }
            Ok(Some((cited, fault)))
        });
        let why = "what an output cites may be at most 4 MiB; cite a part, with `pointer`";
        read.await?.ok_or_else(|| Error::new(Code::TooLarge, why))
    }

    /// Fills in `said.written`, and gives it its checks. Also gives the lookups that were made.
    pub(crate) async fn fill_and_examine(
        &self,
        snapshot: &Arc<Snapshot>,
        output_type: &str,
        said: &mut Said,
        bad_citation: Option<String>,
        occasion: Occasion,
    ) -> Result<Vec<CallId>> {
        let config =
            &snapshot.policy.output_type(output_type).ok_or(Refusal::NoSuch("output type"))?.config;
        let (content, used) = match output::fill(&said.written, &self.packet_facts()) {
            Ok(filled) => filled,
            Err(why) => {
                said.content = said.written.clone();
                said.checks = vec![Check::new("schema", CheckKind::Form, true, Err(why))];
                return Ok(Vec::new());
            }
        };
        said.content = content;
        add_new(&mut said.cited, used);
        let is_required = config.grounding == ambit_core::config::Grounding::Required;
        let uncited = (is_required && said.cited.is_empty()).then(|| "it cites nothing".to_owned());
        let citations = bad_citation.or(uncited).map_or(Ok(()), Err);
        let (checks, lookups) = self.examine(snapshot, output_type, said, occasion).await?;
        said.checks = vec![Check::new("citations", CheckKind::Citations, is_required, citations)];
        said.checks.extend(checks);
        Ok(lookups)
    }

    pub(crate) async fn examine(
        &self,
        snapshot: &Arc<Snapshot>,
        output_type: &str,
        said: &Said,
        occasion: Occasion,
    ) -> Result<(Vec<Check>, Vec<CallId>)> {
        let (mut looked, now) = (Looked::new(), crate::now());
        let work =
            Arc::new((self.clone(), Arc::clone(snapshot), output_type.to_owned(), said.clone()));
        for _ in 0..MOST_LOOKUP_ROUNDS {
            let (work, so_far) = (Arc::clone(&work), looked.clone());
            let examined = blocking(move || {
                let (author, snapshot, name, Said { content, cited, .. }) = &*work;
                let output_type =
                    snapshot.policy.output_type(name).ok_or(Refusal::NoSuch("output type"))?;
                let examined =
                    Examined { output_type, by: author.actor(), content, cited, occasion };
                Ok(author.in_situation(&so_far, now, |it| {
                    output::examine(&snapshot.policy, examined, &it)
                }))
            });
            match examined.await? {
                Ok(checks) => {
                    let mut lookups: Vec<_> = looked.values().flatten().map(|it| it.call).collect();
                    lookups.sort_by_key(|call| call.seq);
                    return Ok((checks, lookups));
                }
                Err(lacking) => self.look_up(snapshot, lacking, &mut looked).await?,
            }
        }
        Err(Error::new(Code::MissingFacts, "the facts build on each other too deeply"))
    }

    pub(crate) fn text_key(&self, output_type: &str, content: &Value) -> Result<Key> {
        let canonical = Document::parse(&content.to_string()).map_err(Error::setup)?.canonical();
        let key = |purpose: &str, parts: &[&[u8]]| self.tenant.vault.key(purpose, parts);
        let task = self.packet().map(|packet| &packet.labels);
        Ok(output::text_key(&key, self.actor(), task, output_type, &canonical))
    }

    /// The author as it was then, on this caller's credential, and the text that stands now.
    pub(crate) async fn author_and_text(&self, output: &Output) -> Result<(Caller, Said)> {
        let packet = match output.made.session.filter(|_| output.made.task.is_some()) {
            Some(id) => Some(self.tenant.seat(id).await?.ok_or_else(Error::unavailable)?.packet),
            None => None,
        };
        let text = output.text;
        let said = self.tenant.read(move |records| records.json(text.seq, text.digest)).await?;
        Ok((self.acting_for(output.made.by.clone(), packet), said))
    }
}
