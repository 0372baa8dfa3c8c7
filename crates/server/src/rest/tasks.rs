//! Work that is owed.

use ambit_core::TaskId;
use ambit_runtime::{
    Caller,
    api::{Because, NewTask, Page, TaskFilter, TaskView},
};
use axum::{Extension, Json};

use super::{
    Reply,
    input::{Body, Path, Query},
};

/// Make a task
#[utoipa::path(post, path = "/v1/tasks", request_body = NewTask,
    responses((status = OK, description = "The task, queued", body = TaskView)))]
pub(super) async fn create_task(
    Extension(caller): Extension<Caller>,
    Body(body): Body<NewTask>,
) -> Reply<TaskView> {
    Ok(Json(caller.create_task(body).await?))
}

/// List tasks, oldest first
#[utoipa::path(get, path = "/v1/tasks", params(TaskFilter),
    responses((status = OK, description = "The tasks", body = Page<TaskView>)))]
pub(super) async fn list_tasks(
    Extension(caller): Extension<Caller>,
    Query(filter): Query<TaskFilter>,
) -> Reply<Page<TaskView>> {
    Ok(Json(caller.tasks(filter).await?))
}

/// A task, with its sessions and how they ended
#[utoipa::path(get, path = "/v1/tasks/{id}", params(("id" = TaskId, Path)),
    responses((status = OK, description = "The task", body = TaskView)))]
pub(super) async fn get_task(
    Extension(caller): Extension<Caller>,
    Path(id): Path<TaskId>,
) -> Reply<TaskView> {
    Ok(Json(caller.task(id).await?))
}

/// Put a task that needs a person back in its queue
#[utoipa::path(post, path = "/v1/tasks/{id}/retry", params(("id" = TaskId, Path)),
    request_body = Because,
    responses((status = OK, description = "The task", body = TaskView)))]
pub(super) async fn retry_task(
    Extension(caller): Extension<Caller>,
    Path(id): Path<TaskId>,
    Body(body): Body<Because>,
) -> Reply<TaskView> {
    Ok(Json(caller.retry_task(id, body).await?))
}

/// Complete a task that needs a person, as your own work
#[utoipa::path(post, path = "/v1/tasks/{id}/complete", params(("id" = TaskId, Path)),
    request_body = Because,
    responses((status = OK, description = "The task", body = TaskView)))]
pub(super) async fn complete_task(
    Extension(caller): Extension<Caller>,
    Path(id): Path<TaskId>,
    Body(body): Body<Because>,
) -> Reply<TaskView> {
    Ok(Json(caller.complete_task(id, body).await?))
}
