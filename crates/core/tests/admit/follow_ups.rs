//! What must hold of follow-ups after every step, read from the state of calls and tasks.

use std::collections::BTreeMap;

use ambit_core::{
    Status,
    follow_up::{Kind, News},
    task::TaskState,
};

use crate::memory::Memory;

pub fn check_queue(rows: &Memory) {
    let of_calls = rows.calls.values().filter_map(|call| match call.status {
        Status::Held => Some((Kind::HeldCall, call.id().to_string())),
        Status::Unknown => Some((Kind::UnknownOutcome, call.id().to_string())),
        _ => None,
    });
    let stuck = rows.task.values().flatten().filter(|task| task.state == TaskState::NeedsPerson);
    let mut owed: Vec<_> =
        of_calls.chain(stuck.map(|task| (Kind::Task, task.labels.task_id.to_string()))).collect();
    let mut open = Vec::new();
    for matter in rows.follow_up.values().flatten().filter(|it| it.is_open()).map(|it| &it.matter) {
        if matter.kind == Kind::Session {
            let task = rows.task[&matter.task_id.unwrap()].as_ref().unwrap();
            assert_ne!(task.state, TaskState::Completed, "a follow-up outlived its task");
        } else {
            open.push((matter.kind, matter.about.to_string()));
        }
    }
    owed.sort();
    open.sort();
    assert_eq!(open, owed);
}

/// Each follow-up is told of as opened once, and never after it has closed.
pub fn check_outbox(rows: &Memory) {
    let mut latest = BTreeMap::new();
    for number in 0..rows.notice.len() as u64 {
        let notice = rows.notice[&number].as_ref().unwrap();
        let before = latest.insert(notice.follow_up.id, notice.news);
        assert_eq!(before.is_none(), notice.news == News::Opened);
        assert_ne!(before, Some(News::Closed));
    }
    for follow_up in rows.follow_up.values().flatten() {
        assert_eq!(latest[&follow_up.id] != News::Closed, follow_up.is_open());
    }
}
