//! The Model Context Protocol, over HTTP and over stdio.
//!
//! `tools` describes what an agent may call, `calls` does it as the routes would, and `answers` keeps
//! what comes back small enough for its context.

mod answers;
mod calls;
mod tools;

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use diffgate_jobs::{Caller, Jobs};
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::calls::Call;
use self::tools::Name;
use crate::answer::Answer;
use crate::{App, Settings, Who};

pub(crate) const ROUTE: &str = "/mcp";

/// The tools, as one caller may use them.
#[derive(Clone)]
struct Toolbox {
    app: App,
    caller: Arc<Caller>,
}

/// Returns when the client closes its end.
pub async fn over_stdio(jobs: Arc<Jobs>, settings: Settings) -> Result<(), String> {
    let toolbox = Toolbox { app: App::new(jobs, settings), caller: Arc::new(Caller::LOCAL) };
    let session = toolbox.serve(rmcp::transport::stdio()).await.map_err(|it| it.to_string())?;
    session.waiting().await.map(drop).map_err(|it| it.to_string())
}

/// There are no sessions, so any process can answer any message.
pub(crate) async fn over_http(
    State(app): State<App>,
    Extension(caller): Who,
    request: Request,
) -> Answer<Response> {
    let (head, body) = request.into_parts();
    let (body, _room) = crate::body::read(body, &app).await?;
    // `keep_pages_out` has checked the host, and with keys the server answers to any name.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_max_request_body_bytes(app.settings.max_body_bytes);
    let toolbox = Toolbox { app, caller };
    let service = StreamableHttpService::new(
        move || Ok(toolbox.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Ok(service.handle(Request::from_parts(head, Body::from(body))).await.map(Body::new))
}

impl ServerHandler for Toolbox {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("diffgate", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let usable = Name::ALL.into_iter().filter(|it| it.check_access(&self.caller).is_ok());
        let list = ListToolsResult::with_all_items(usable.map(Name::tool).collect());
        // Another key gets another list.
        Ok(list.with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = Name::ALL.into_iter().find(|it| it.text() == request.name);
        let unknown =
            || ErrorData::invalid_params("there is no such tool. `tools/list` has them", None);
        let call = Call { app: &self.app, caller: &self.caller, context: &context };
        let answer = tokio::select! {
            answer = call.make(name.ok_or_else(unknown)?, request.arguments.unwrap_or_default()) => answer,
            () = context.ct.cancelled() => Err(diffgate_diff::Code::Cancelled.problem("the call was cancelled")),
        };
        Ok(answer.unwrap_or_else(answers::of_a_problem).into())
    }
}
