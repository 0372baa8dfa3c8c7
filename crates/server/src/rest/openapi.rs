//! The parts of the OpenAPI document that all routes share.

use utoipa::{
    Modify, OpenApi, PartialSchema, ToSchema,
    openapi::{
        self, Content, Ref, Required, ResponseBuilder, SecurityRequirement,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{ProblemDetails, idempotency, refusal};

const SCHEME: &str = "token";

#[derive(OpenApi)]
#[openapi(
    info(title = "Ambit", description = "Govern what AI agents do with their tools."),
    components(schemas(ProblemDetails))
)]
pub(super) struct Document;

pub(super) struct Conventions;

impl Modify for Conventions {
    fn modify(&self, api: &mut openapi::OpenApi) {
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme(SCHEME, bearer);
        for (path, item) in &mut api.paths.paths {
            if let Some(post) = &mut item.post {
                take_key(post);
            }
            let group = path
                .trim_start_matches("/access")
                .strip_prefix("/v1/")
                .and_then(|rest| rest.split('/').next());
            for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten()
            {
                let needs = group.map(|_| SecurityRequirement::new(SCHEME, [""; 0]));
                operation.security = Some(needs.into_iter().collect());
                operation.tags = Some(vec![group.unwrap_or("public").to_owned()]);
                may_refuse(operation);
            }
        }
    }
}

fn take_key(operation: &mut Operation) {
    let key = ParameterBuilder::new()
        .name(idempotency::HEADER)
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some("Makes it safe to send this request again."))
        .schema(Some(String::schema()));
    operation.parameters.get_or_insert_default().push(key.build().into());
}

fn may_refuse(operation: &mut Operation) {
    let details = Content::new(Some(Ref::from_schema_name(ProblemDetails::name())));
    let refusal =
        ResponseBuilder::new().description("A refusal").content(refusal::MEDIA_TYPE, details);
    operation.responses.responses.insert("default".into(), refusal.build().into());
}
