//! `completion/complete`. It shows an upstream's data, so it is a recorded read like any other.

use ambit_core::judge::Operation;
use ambit_mcp::{Era, RawObject, write};
use ambit_runtime::CallRequest;

use super::{
    Request, call,
    refusal::{Refusal, Result},
    relay::Asked,
    respond::Response,
};

pub(super) async fn complete(request: &Request<'_>) -> Result<Response> {
    let params = request.params;
    let reference = params.reference.and_then(|raw| RawObject::parse(raw).ok()).unwrap_or_default();
    let subject = match reference.string("type").as_deref() {
        Some("ref/prompt") => reference.string("name").zip(Some(Operation::PromptCompletion)),
        Some("ref/resource") => reference.string("uri").zip(Some(Operation::ResourceCompletion)),
        _ => None,
    };
    let ((name, operation), argument) = subject.zip(params.argument).ok_or_else(|| {
        Refusal::invalid_params("this needs `argument`, and a `ref` to a prompt or a resource")
    })?;
    let arguments = write::boxed(|members| {
        members.raw("argument", argument);
        if let Some(context) = params.context {
            members.raw("context", context);
        }
    });
    let mut call = CallRequest::new(operation, name.to_string(), arguments);
    call.handle = request.client.session.map(|session| session.handle(request.id));
    call.disconnect_cancels = request.client.era() == Era::Modern;
    let asked =
        Asked { operation, name: name.into(), arguments: None, log_level: None, is_waiting: false };
    call::relay(request, asked, request.caller.call(call).await).await
}
