//! `eval run`.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    process::ExitCode,
};

use ambit_core::{
    Level, Span,
    config::{Problems, SourceFile, read_yaml},
    license::Edition,
    near,
    policy::Policy,
};
use ambit_runtime::{
    Counted,
    api::{
        AgentView, CallView, EvalView, Expectation, Opened, OutputView, Page, SubmitEval,
        SuiteCase, TaskView,
    },
};
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::{
    driver::{Assignment, Driver},
    marking::Marked,
    results::{MAX_FILE_BYTES, json_lines},
    sandbox::{Sandbox, Subject},
};
use crate::{
    access::Access,
    client::encoded,
    output::{Output, exit_code, safe},
    project::{DEFAULT_CONFIG, Project, read_at_most, replace_file},
    remote::{agents, confirm::Confirmation, words::preview},
};

const FAILURES_SHOWN: usize = 20;

#[derive(Args)]
pub struct Run {
    /// Its name in the policy, or NAME@VERSION for a candidate
    agent: String,
    /// Cases, as JSON Lines, or as a list in a .yaml or .json file
    suite: PathBuf,
    /// Where to POST each case, in place of a command
    #[arg(long, conflicts_with = "command", required_unless_present = "command")]
    url: Option<String>,
    /// The policy to run under, with its ambit.lock
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_CONFIG)]
    config: PathBuf,
    /// An action to license; repeat it for more [default: those that the suite exercises]
    #[arg(long = "action", value_name = "ACTION")]
    actions: Vec<String>,
    /// How long one case may take
    #[arg(long, value_name = "DURATION", default_value = "2m")]
    timeout: Span,
    /// How many cases run at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    jobs: u8,
    /// Write the results to this file too, for `eval submit`
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Only report. It needs no server
    #[arg(long)]
    no_submit: bool,
    /// The agent. It gets each case on standard input, with AMBIT_URL and AMBIT_TOKEN set
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    eval: EvalView,
    results: Vec<Marked>,
}

impl Run {
    pub async fn run(self, out: &Output) -> Result<ExitCode> {
        let (subject, suite) = (self.subject()?, read_suite(&self.suite)?);
        check_suite(&subject, &suite)?;
        let actions = self.actions(&subject, &suite)?;
        let driver = match (&self.url, self.command.split_first()) {
            (Some(url), _) => Driver::at(url)?,
            (_, Some((program, arguments))) => Driver::Command(program.clone(), arguments.into()),
            _ => bail!("give the agent's command after `--`, or its --url"),
        };
        // Before the cases, which may take long and cost money.
        let mut server = None;
        if !self.no_submit {
            let client = self.access.client_for(Some(&subject.policy.tenant))?;
            let live = self.agent.split('@').next().unwrap_or_default();
            client.get::<AgentView>(&agents::path(live)).await?;
            server = Some((Confirmation::on_host(&client)?, client));
        }
        let results = self.run_cases(&subject, &suite, &driver).await?;
        let contract =
            &subject.policy.agent(&subject.agent).context("it is not an agent")?.contract;
        let body = SubmitEval {
            agent: ambit_core::rollout::family(&subject.agent),
            agent_version: contract.version.clone(),
            actions,
            cases: results.iter().map(|marked| marked.case.clone()).collect(),
            edition: Edition::of(&subject.policy, &subject.agent),
        };
        if let Some(path) = &self.results {
            replace_file(path, &serde_json::to_string_pretty(&body)?)?;
        }
        if !out.json {
            failures(out, &results)?;
        }
        let eval = match &server {
            Some((confirmation, client)) => super::submit(client, confirmation, &body).await?,
            None => Counted::new(&subject.policy, &body)?.alone(&subject.policy),
        };
        let report = Report { eval, results };
        out.show(&report, || super::describe(out, &report.eval))?;
        Ok(exit_code(report.eval.passed))
    }

    fn subject(&self) -> Result<Subject> {
        let source = Project::read(&self.config)?.source;
        let policy = Policy::load(&source)?;
        let (file, lock) = (self.config.display(), source.read_lock().map_err(Problems::from)?);
        if let Some(name) =
            policy.config.upstreams.keys().find(|it| !lock.upstreams.contains_key(*it))
        {
            bail!("the tools of `{name}` are not pinned; run `ambit lock` first");
        }
        let hint = near::hint(&self.agent, policy.config.agents.keys());
        ensure!(policy.agent(&self.agent).is_some(), "{file} has no agent `{}`{hint}", self.agent);
        Ok(Subject { source, policy, agent: self.agent.as_str().into() })
    }

    fn actions(&self, subject: &Subject, suite: &[SuiteCase]) -> Result<Vec<String>> {
        if !self.actions.is_empty() {
            return Ok(self.actions.clone());
        }
        let expected = suite.iter().flat_map(|it| it.expect.calls.iter().flatten());
        let tools: BTreeSet<_> = expected.map(|call| &call.tool).collect();
        let actions: Vec<_> = tools.into_iter().flat_map(|tool| subject.actions_of(tool)).collect();
        ensure!(
            !actions.is_empty(),
            "no case expects a call that needs a license; name an action with --action"
        );
        Ok(actions)
    }

    async fn run_cases(
        &self,
        subject: &Subject,
        suite: &[SuiteCase],
        driver: &Driver,
    ) -> Result<Vec<Marked>> {
        let style = ProgressStyle::with_template("{bar:30} {pos} of {len} cases, {eta} left")?;
        let bar = ProgressBar::new(suite.len() as u64).with_style(style);
        let bar = &bar.with_finish(ProgressFinish::AndClear);
        let cases = stream::iter(suite).map(async |case| {
            let attempt = async |sandbox| self.attempt(subject, case, driver, sandbox).await;
            let marked = subject.in_sandbox(case, attempt).await;
            bar.inc(1);
            marked.with_context(|| format!("the case `{}` cannot be run", case.id))
        });
        cases.buffered(self.jobs.into()).try_collect().await
    }

    async fn attempt(
        &self,
        subject: &Subject,
        case: &SuiteCase,
        driver: &Driver,
        Sandbox { url, examiner, agent_token }: Sandbox,
    ) -> Result<Marked> {
        let agent = &subject.agent;
        if subject.policy.agent(agent).is_some_and(|it| it.contract.level == Level::Act) {
            let path = format!("{}/waiver", agents::path(agent));
            examiner.post::<AgentView>(&path, &json!({"reason": "An eval run."})).await?;
        }
        let mut opened = None;
        if let Some(task) = &case.task {
            let task: TaskView = examiner.post("/v1/tasks", task).await?;
            let wish = json!({"taskId": task.labels.task_id, "agent": agent});
            opened = Some(examiner.post::<Opened>("/v1/sessions", &wish).await?);
        }
        let assignment = Assignment {
            id: &case.id,
            input: &case.input,
            url: &url,
            mcp_url: format!("{url}/mcp"),
            token: opened.as_ref().map_or(&agent_token, |opened| &opened.token),
            packet: opened.as_ref().map(|opened| &opened.signed.packet),
        };
        let answered = driver.drive(&assignment, self.timeout.into()).await?;
        let path = format!("/v1/calls?agent={}", encoded(agent));
        let mut calls: Page<CallView> = examiner.list(&path, usize::MAX).await?;
        calls.items.retain(|call| !call.lookup);
        calls.items.reverse();
        let mut outputs = Vec::new();
        for listed in examiner.list::<OutputView>("/v1/outputs?", usize::MAX).await?.items {
            outputs.push(examiner.get(&format!("/v1/outputs/{}", listed.output_id)).await?);
        }
        Ok(subject.mark(case, answered, &calls.items, &outputs))
    }
}

fn read_suite(path: &Path) -> Result<Vec<SuiteCase>> {
    let text = read_at_most(path, MAX_FILE_BYTES)?;
    if path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json") {
        let file = SourceFile { name: path.display().to_string(), text };
        return Ok(read_yaml(&file).map_err(Problems::from)?);
    }
    json_lines(path, &text, "")
}

/// A case that could not fail would count as evidence all the same.
fn check_suite(subject: &Subject, suite: &[SuiteCase]) -> Result<()> {
    ensure!(!suite.is_empty(), "the suite has no cases");
    let (mut ids, tools) = (HashSet::new(), subject.policy.tools());
    for SuiteCase { id, results, expect, .. } in suite {
        let Expectation { calls, never, outputs, answer } = expect;
        ensure!(ids.insert(id), "the case `{id}` appears twice");
        let is_empty =
            calls.is_none() && never.is_empty() && outputs.is_empty() && answer.is_empty();
        ensure!(!is_empty, "the case `{id}` expects nothing");
        let named = calls.iter().flatten().chain(never).map(|call| &call.tool);
        for name in named.chain(results.iter().map(|it| &it.tool)) {
            if subject.policy.tool(name).is_none() {
                let hint = near::hint(name, tools.iter().map(|tool| &tool.name));
                bail!("the case `{id}` names `{name}`, which the policy does not list{hint}");
            }
        }
    }
    Ok(())
}

fn failures(out: &Output, results: &[Marked]) -> Result<()> {
    let failed: Vec<_> = results.iter().filter(|it| !it.case.passed).collect();
    for Marked { case, faults } in failed.iter().take(FAILURES_SHOWN) {
        out.line(format_args!("FAILED {}", safe(&case.id)))?;
        faults.iter().try_for_each(|why| out.line(format_args!("  {}", preview(why, 200))))?;
    }
    match failed.len() {
        0 => Ok(()),
        1..=FAILURES_SHOWN => out.line(""),
        all => out.line(format_args!("And {} more; --json has them all.\n", all - FAILURES_SHOWN)),
    }
}
