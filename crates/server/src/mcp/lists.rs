//! The lists of tools, resources and prompts, in pages.

use ambit_core::{Span, policy::Tool};
use ambit_mcp::RawObject;
use ambit_runtime::Listing;

use super::{
    Request, foreign,
    own::{self, OwnTool},
    refusal::{Refusal, Result},
    respond::{self, Response},
    wait,
};

/// Large, because some clients read only the first page.
const PAGE_ITEMS: usize = 1000;
const CURSOR_LIFETIME: Span = Span::hours(1);

enum Listed<'p> {
    Wait,
    Own(OwnTool),
    Upstream(&'p Tool),
}

pub(super) fn tools(request: &Request<'_>) -> Result<Response> {
    let policy = request.caller.policy();
    let wait = wait::is_offered(request.caller).then_some(Listed::Wait);
    let own = wait.into_iter().chain(own::offered(request.caller).map(Listed::Own));
    let shown = request.caller.shown_tools(&policy).into_iter();
    let tools = own.chain(shown.filter(|tool| tool.config.run_by.is_none()).map(Listed::Upstream));
    page(request, "tools", tools, |out, tool| match tool {
        Listed::Wait => wait::write_definition(out),
        Listed::Own(tool) => tool.write_definition(request.caller, out),
        Listed::Upstream(tool) => write_tool(out, tool),
    })
}

fn write_tool(out: &mut Vec<u8>, tool: &Tool) {
    let mut definition = RawObject::parse(tool.definition.raw()).unwrap_or_default();
    definition.set_string("name", &tool.name);
    definition.write(out);
}

pub(super) async fn other(request: &Request<'_>, listing: Listing) -> Result<Response> {
    let member = match listing {
        Listing::Resources => "resources",
        Listing::ResourceTemplates => "resourceTemplates",
        Listing::Prompts => "prompts",
    };
    let items = request.caller.list(listing).await;
    page(request, member, items.iter(), |out, item| foreign::object(item).write(out))
}

/// A cursor is a position, signed for this one list.
fn page<T>(
    request: &Request<'_>,
    member: &str,
    items: impl Iterator<Item = T>,
    write_item: impl Fn(&mut Vec<u8>, T),
) -> Result<Response> {
    let position = |cursor| {
        let bytes = request.caller.verify(request.method, cursor)?;
        usize::try_from(u64::from_be_bytes(bytes.try_into().ok()?)).ok()
    };
    let start = request.params.cursor.as_deref().map_or(Some(0), position);
    let start =
        start.ok_or_else(|| Refusal::invalid_params("this cursor is unknown or expired"))?;
    let mut items = items.skip(start);
    Ok(request.complete(|result| {
        let out = result.key(member);
        out.push(b'[');
        for (at, item) in items.by_ref().take(PAGE_ITEMS).enumerate() {
            out.extend((at > 0).then_some(b','));
            write_item(out, item);
        }
        out.push(b']');
        if items.next().is_some() {
            let next = ((start + PAGE_ITEMS) as u64).to_be_bytes();
            result
                .value("nextCursor", &request.caller.sign(request.method, &next, CURSOR_LIFETIME));
        }
        respond::forbid_caching(result, request.client.era());
    }))
}
