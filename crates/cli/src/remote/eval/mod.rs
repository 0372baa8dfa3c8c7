//! `eval submit`, `eval run` and `eval suite`.

mod driver;
mod marking;
mod recorded;
mod results;
mod run;
mod sandbox;

use std::{path::PathBuf, process::ExitCode};

use ambit_core::Name;
use ambit_runtime::api::{AgentView, EvalView, Page, SubmitEval, SuiteCase};
use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};

use self::results::Results;
use super::{
    agents,
    confirm::Confirmation,
    licenses,
    words::{counted, fields, listed, relative},
};
use crate::{
    access::Access,
    client::Client,
    output::{Output, exit_code, note, safe},
};

#[derive(Subcommand)]
pub enum Command {
    /// Record the results of an eval run. Exits with 1 unless every case type passes
    Submit(Submit),
    /// Drive an agent through a suite, with recorded tool results, and submit the run
    Run(run::Run),
    /// Print a suite made from an agent's reviewed tasks
    Suite(Suite),
    /// The upstream of one case
    #[command(hide = true)]
    Recorded { file: PathBuf },
}

#[derive(Args)]
pub struct Submit {
    /// Its name in the policy
    agent: String,
    /// JSON Lines of {"id": "...", "passed": true}, JUnit XML, or promptfoo's results
    file: PathBuf,
    /// An action that the cases tested, by name or pattern; repeat it for more
    #[arg(long = "action", value_name = "ACTION")]
    actions: Vec<String>,
    /// The case type of cases that name none
    #[arg(long, value_name = "NAME")]
    case_type: Option<Name>,
    /// The version that was tested [default: the active one]
    #[arg(long, value_name = "VERSION")]
    agent_version: Option<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(Args)]
pub struct Suite {
    /// Its name in the policy
    agent: String,
    /// The most cases, from the latest tasks
    #[arg(long, default_value_t = 500)]
    limit: usize,
    #[command(flatten)]
    access: Access,
}

impl Command {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        match self {
            Self::Submit(submit) => return submit.run(out).await,
            Self::Run(run) => return run.run(out).await,
            Self::Suite(suite) => suite.run(out).await?,
            Self::Recorded { file } => recorded::serve(&file)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Suite {
    async fn run(self, out: &Output) -> Result<()> {
        let path = format!("{}/suite?", agents::path(&self.agent));
        let cases: Page<SuiteCase> = self.access.client()?.list(&path, self.limit.max(1)).await?;
        ensure!(!cases.items.is_empty(), "no task of {} has been reviewed yet", self.agent);
        for case in &cases.items {
            out.line(serde_json::to_string(case)?)?;
        }
        note(format_args!(
            "{}, with the real data of their tasks.",
            counted(cases.items.len(), "case")
        ));
        Ok(())
    }
}

impl Submit {
    async fn run(self, out: &Output) -> Result<ExitCode> {
        let results = results::read(&self.file)?;
        let client = self.access.client()?;
        let confirmation = Confirmation::on_host(&client)?;
        let agent: AgentView = client.get(&agents::path(&self.agent)).await?;
        let eval = submit(&client, &confirmation, &self.body(results, &agent)?).await?;
        out.show(&eval, || describe(out, &eval))?;
        Ok(exit_code(eval.passed))
    }

    fn body(self, results: Results, agent: &AgentView) -> Result<SubmitEval> {
        let Results { agent: named, agent_version, actions, mut cases, edition } = results;
        let file = self.file.display();
        if let Some(named) = named.filter(|named| *named != self.agent) {
            bail!("{file} is a run of `{named}`, not of `{}`", self.agent);
        }
        if let (Some(named), Some(given)) = (&agent_version, &self.agent_version) {
            ensure!(named == given, "{file} is a run of version `{named}`, not of `{given}`");
        }
        for case in cases.iter_mut().filter(|it| it.case_type.is_none() && it.task_type.is_none()) {
            case.case_type.clone_from(&self.case_type);
        }
        let version = self.agent_version.or(agent_version).map(Name::from);
        let actions = match actions {
            _ if !self.actions.is_empty() => self.actions,
            Some(actions) => actions,
            None => vec![only_action(agent)?],
        };
        let agent_version = version.unwrap_or_else(|| agent.version.clone());
        Ok(SubmitEval { agent: agent.name.clone(), agent_version, actions, cases, edition })
    }
}

async fn submit(
    client: &Client,
    confirmation: &Confirmation,
    body: &SubmitEval,
) -> Result<EvalView> {
    let (cases, actions) = (counted(body.cases.len(), "case"), listed(&body.actions));
    confirmation.ask(&format!("Submit {cases} to license {} for {actions}?", body.agent))?;
    client.post("/v1/evals", body).await
}

fn describe(out: &Output, eval: &EvalView) -> Result<()> {
    out.line(safe(&eval.message))?;
    out.line(fields([
        ("Agent", Some(format!("{}, version {}", eval.agent, eval.agent_version))),
        ("Passed", Some(format!("{} of {}", eval.cases_passed, eval.cases))),
        ("License", eval.licensed_until.map(|until| format!("lapses {}", relative(until)))),
    ]))?;
    licenses::evidence(&eval.licenses)
        .iter()
        .try_for_each(|line| out.line(format_args!("  {}", safe(line))))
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
