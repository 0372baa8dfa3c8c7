//! Reading every page of a list, within bounds.

use std::sync::Arc;
use std::time::Duration;

use ambit_mcp::write::Members;
use ambit_mcp::{ErrorObject, RawObject, code, method};
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::incoming::Answer;
use crate::link::Link;
use crate::wire::Failure;
use crate::{Catalog, Fault};

const MAX_PAGES: usize = 1_000;
const MAX_ITEMS: usize = 20_000;
const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Tools,
    Resources,
    Prompts,
}

impl ListKind {
    pub(crate) const ALL: [Self; 3] = [Self::Tools, Self::Resources, Self::Prompts];

    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Prompts => "prompts",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Listing {
    Resources,
    ResourceTemplates,
    Prompts,
}

impl Listing {
    pub(crate) fn kind(self) -> ListKind {
        match self {
            Self::Resources | Self::ResourceTemplates => ListKind::Resources,
            Self::Prompts => ListKind::Prompts,
        }
    }

    pub(crate) async fn read(self, link: &Link) -> Result<Vec<Box<RawValue>>, Failure> {
        let (method, member) = match self {
            Self::Resources => (method::LIST_RESOURCES, "resources"),
            Self::ResourceTemplates => (method::LIST_RESOURCE_TEMPLATES, "resourceTemplates"),
            Self::Prompts => (method::LIST_PROMPTS, "prompts"),
        };
        Ok(all_pages(link, method, member, true).await?.items)
    }
}

/// One listing of a link's tools.
pub(crate) struct Listed {
    pub catalog: Arc<Catalog>,
    /// How long the upstream says that it stays fresh.
    pub ttl: Option<Duration>,
    /// The link's count of doubts when the listing began.
    pub doubts: u64,
}

pub(crate) async fn tools(link: &Link) -> Result<Listed, Failure> {
    let doubts = link.state().doubts();
    // Some servers have tools without declaring any, so ask even then.
    let optional = !link.offers.has(ListKind::Tools);
    let Page { items, ttl, .. } = all_pages(link, method::LIST_TOOLS, "tools", optional).await?;
    Ok(Listed { catalog: Arc::new(Catalog::read(&items, link.is_modern_http())), ttl, doubts })
}

#[derive(Default)]
struct Page {
    items: Vec<Box<RawValue>>,
    next_cursor: Option<String>,
    ttl: Option<Duration>,
}

impl Page {
    fn parse(result: &RawValue, member: &str) -> Option<Self> {
        let result = RawObject::parse(result).ok()?;
        let items: Option<_> = serde_json::from_str(result.get(member)?.get()).ok()?;
        let ttl_ms = result.get("ttlMs").and_then(|ttl| ttl.get().parse().ok());
        Some(Self {
            items: items.unwrap_or_default(),
            next_cursor: result.string("nextCursor").map(String::from),
            ttl: ttl_ms.map(Duration::from_millis),
        })
    }
}

/// An `optional` list is empty if the upstream does not know the method.
async fn all_pages(
    link: &Link,
    method: &'static str,
    member: &str,
    optional: bool,
) -> Result<Page, Failure> {
    let unreadable = |why| Failure::Lost(Fault::new(format!("its reply to {method} {why}")));
    let deadline = Instant::now() + link.settings().patience;
    let mut all = Page::default();
    let mut bytes = 0;
    for _ in 0..MAX_PAGES {
        let cursor = all.next_cursor.take();
        let params = |params: &mut Members| {
            if let Some(cursor) = &cursor {
                params.value("cursor", cursor);
            }
        };
        let result = match link.request(method, deadline - Instant::now(), params).await? {
            Answer::Result(result) => result,
            Answer::Error(error) if optional && cursor.is_none() && is_unknown_method(&error) => {
                return Ok(all);
            }
            Answer::Error(error) => return Err(Failure::Lost(link.refusal(method, &error))),
        };
        let page =
            Page::parse(&result, member).ok_or_else(|| unreadable("is not a list".to_owned()))?;
        // An empty cursor is still a cursor, but a server that means "no more" by it starts over.
        let first = |page: &Page| page.items.first().map(|item| item.get().to_owned());
        if cursor.as_deref() == Some("") && first(&page) == first(&all) {
            return Ok(all);
        }
        bytes += result.get().len();
        all.items.extend(page.items);
        all.ttl = all.ttl.into_iter().chain(page.ttl).min();
        all.next_cursor = page.next_cursor;
        if all.items.len() > MAX_ITEMS || bytes > MAX_BYTES {
            return Err(unreadable(format!("passes {MAX_ITEMS} items or {MAX_BYTES} bytes")));
        }
        if all.next_cursor.is_none() {
            return Ok(all);
        }
    }
    Err(unreadable(format!("passes {MAX_PAGES} pages")))
}

fn is_unknown_method(error: &RawValue) -> bool {
    ErrorObject::parse(error).is_some_and(|error| error.code == code::METHOD_NOT_FOUND)
}
