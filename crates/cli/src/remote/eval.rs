//! `eval submit`.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use ambit_core::Name;
use ambit_runtime::api::{AgentView, EvalCase, EvalView, SubmitEval};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, Subcommand};
use serde::{Deserialize, de::IgnoredAny};

use super::{
    agents,
    confirm::Confirmation,
    words::{counted, fields, listed, relative},
};
use crate::{
    access::Access,
    output::{Output, exit_code, safe},
    project::read_at_most,
};

const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Record the results of an eval run. Exits with 1 if the run does not pass
    Submit(Submit),
}

#[derive(Args)]
pub struct Submit {
    /// Its name in the policy
    agent: String,
    /// JSON Lines of {"id": "...", "passed": true}, or the body of POST /v1/evals
    file: PathBuf,
    /// An action that the cases tested, by name or pattern; repeat it for more
    #[arg(long = "action", value_name = "ACTION")]
    actions: Vec<String>,
    /// The version that was tested [default: the active one]
    #[arg(long, value_name = "VERSION")]
    agent_version: Option<String>,
    #[command(flatten)]
    access: Access,
}

/// The body of `POST /v1/evals`, less whatever the command line supplies.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "camelCase")]
struct Run {
    agent: Option<String>,
    agent_version: Option<String>,
    actions: Option<Vec<String>>,
    cases: Vec<EvalCase>,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let Self::Submit(submit) = self;
        let run = read_run(&submit.file)?;
        let client = submit.access.client()?;
        let confirmation = Confirmation::on_host(&client)?;
        let agent: AgentView = client.get(&agents::path(&submit.agent)).await?;
        let body = submit.body(run, &agent)?;
        let (cases, actions) = (counted(body.cases.len(), "case"), listed(&body.actions));
        confirmation.ask(&format!("Submit {cases} to license {} for {actions}?", body.agent))?;
        let eval: EvalView = client.post("/v1/evals", &body).await?;
        out.show(&eval, || {
            out.line(safe(&eval.message))?;
            out.line(fields([
                ("Agent", Some(format!("{}, version {}", eval.agent, eval.agent_version))),
                ("Actions", Some(listed(&eval.actions))),
                ("Passed", Some(format!("{} of {}", eval.cases_passed, eval.cases))),
                ("License", eval.licensed_until.map(|until| format!("lapses {}", relative(until)))),
            ]))
        })?;
        Ok(exit_code(eval.passed))
    }
}

impl Submit {
    fn body(self, run: Run, agent: &AgentView) -> Result<SubmitEval> {
        let file = self.file.display();
        if let Some(named) = run.agent.filter(|named| *named != self.agent) {
            bail!("{file} is a run of `{named}`, not of `{}`", self.agent);
        }
        if let (Some(named), Some(given)) = (&run.agent_version, &self.agent_version) {
            ensure!(named == given, "{file} is a run of version `{named}`, not of `{given}`");
        }
        let version = self.agent_version.or(run.agent_version).map(Name::from);
        let actions = match run.actions {
            _ if !self.actions.is_empty() => self.actions,
            Some(actions) => actions,
            None => vec![only_action(agent)?],
        };
        let agent_version = version.unwrap_or_else(|| agent.version.clone());
        Ok(SubmitEval { agent: agent.name.clone(), agent_version, actions, cases: run.cases })
    }
}

/// With several, a guess would license something that nobody said was tested.
fn only_action(agent: &AgentView) -> Result<String> {
    let licensed = agent.reach.iter().filter(|action| action.tier.needs_license());
    match &licensed.map(|action| &action.action).collect::<Vec<_>>()[..] {
        [only] => Ok(only.to_string()),
        [] => bail!("{} has no action that needs a license; name one with --action", agent.name),
        several => bail!("say which actions the cases tested, with --action: {}", listed(several)),
    }
}

fn read_run(path: &Path) -> Result<Run> {
    #[derive(Deserialize)]
    struct Body {
        #[serde(rename = "cases")]
        _cases: IgnoredAny,
    }

    let (name, text) = (path.display(), read_at_most(path, MAX_FILE_BYTES)?);
    let run = if text.trim_start().starts_with('{') && serde_json::from_str::<Body>(&text).is_ok() {
        serde_json::from_str(&text).with_context(|| format!("{name} cannot be used"))?
    } else {
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let cases = lines.map(|(line, number)| {
            serde_json::from_str(line).map_err(|error| {
                let error = error.to_string().replace(" at line 1 column", " at column");
                anyhow!(
                    "{name}:{number}: {error}\n\
                     Each line is one case, such as {{\"id\": \"refund-1\", \"passed\": true}}."
                )
            })
        });
        Run { cases: cases.collect::<Result<_>>()?, ..Run::default() }
    };
    ensure!(!run.cases.is_empty(), "{name} has no cases");
    Ok(run)
}
