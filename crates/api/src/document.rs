//! What the OpenAPI document says beyond its routes.

use diffgate_diff::Problem;
use utoipa::openapi::schema::{AnyOfBuilder, Object, Schema, Type};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, RefOr, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

use crate::answer::PROBLEM_JSON;
use crate::routes::{exports, reports};
use crate::{keyed_routes, probes};

/// Only responses have these, and later releases may add values.
const OPEN_ENUMS: [&str; 9] = [
    "CauseKind",
    "Code",
    "KeyState",
    "Mark",
    "ModelChange",
    "Outcome",
    "Phase",
    "Strategy",
    "TableState",
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "diffgate",
        description = "Says exactly what changed between two tables. Post a job, wait for it, then \
            read its verdict and its rows. A server that has keys takes one as a bearer token.\n\nLater releases may add fields, codes and enum values \
            to responses, and clients must tolerate them."
    ),
    tags(
        (name = "diffs", description = "Jobs: submit, watch, cancel and delete them."),
        (name = "rows", description = "The rows that differ, of a job that has succeeded."),
        (name = "suites", description = "Many tables under one verdict: two schemas, two folders, or two states of a dbt project."),
        (name = "tracks", description = "A source that is overwritten in place, compared with its earlier runs."),
        (name = "uploads", description = "Files that a caller sends, to compare them."),
        (name = "service", description = "What the server can read, and whether it is well.")
    ),
    security((), ("key" = [])),
    components(schemas(Problem, diffgate_jobs::ExportFormat, exports::ExportKind, exports::Target, reports::ReportFormat))
)]
pub(crate) struct Document;

/// A file's bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes them")]
pub(crate) struct Binary(Vec<u8>);

pub(crate) fn document() -> utoipa::openapi::OpenApi {
    let mut document = keyed_routes().merge(probes()).into_openapi();
    document.info.license = None;
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", key);
    describe_problems(&mut document);
    open_the_enums(&mut document);
    document
}

/// Gives every error response, and any that a route does not name, the body that they all have.
fn describe_problems(document: &mut utoipa::openapi::OpenApi) {
    let paths = document.paths.paths.values_mut();
    for operation in paths.flat_map(|it| [&mut it.get, &mut it.post, &mut it.delete]).flatten() {
        let responses = &mut operation.responses.responses;
        let other = ResponseBuilder::new().description("Any other failure, such as 401 `unauthorized`, 403 `forbidden` or 503 `unavailable`.").build();
        responses.insert("default".into(), other.into());
        for (status, response) in responses {
            if let RefOr::T(response) = response
                && !status.starts_with(['2', '3'])
            {
                let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem")));
                response.content.insert(PROBLEM_JSON.into(), problem.build().into());
            }
        }
    }
}

/// A generated client would otherwise fail on a value that is newer than it.
fn open_the_enums(document: &mut utoipa::openapi::OpenApi) {
    let schemas = document.components.iter_mut().flat_map(|it| &mut it.schemas);
    for (_, schema) in schemas.filter(|(name, _)| OPEN_ENUMS.contains(&name.as_str())) {
        if let RefOr::T(Schema::Object(known)) = schema {
            let any = AnyOfBuilder::new().description(known.description.take());
            *schema =
                Schema::from(any.item(known.clone()).item(Object::with_type(Type::String))).into();
        }
    }
}
