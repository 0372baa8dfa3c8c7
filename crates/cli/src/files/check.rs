//! `ambit check`

use std::{path::Path, process::ExitCode};

use ambit_core::{config::Problems, policy::Policy};
use anyhow::Result;
use serde_json::json;

use crate::{
    output::{Output, exit_code, safe},
    project::Project,
    remote::words::counted,
};

pub fn run(config: &Path, out: &Output) -> Result<ExitCode> {
    let loaded = match Project::read(config) {
        Ok(project) => Policy::load(&project.source),
        Err(error) => Err(error.downcast::<Problems>()?),
    };
    let problems = match &loaded {
        Ok(policy) => &policy.warnings,
        Err(Problems(problems)) => problems,
    };
    out.show(&json!({ "ok": loaded.is_ok(), "problems": problems }), || {
        problems.iter().try_for_each(|problem| out.line(safe(&problem.to_string())))?;
        let Ok(policy) = &loaded else { return Ok(()) };
        out.line(format_args!(
            "{} is valid: {}, {}, {}.",
            config.display(),
            counted(policy.tools().len(), "tool"),
            counted(policy.config.rules.len(), "rule"),
            counted(policy.config.agents.len(), "agent"),
        ))
    })?;
    Ok(exit_code(loaded.is_ok()))
}
