//! Quality metrics, split by whatever the work had in common.

mod counts;
mod rollup;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use ambit_core::{Name, Role, Span, Time, rollout::family};
use ambit_stats::{Rate, drift};
use ambit_store::Unavailable;

use self::{
    counts::{Cell, Counts},
    rollup::{DAY_MS, KEPT_FOR, Rollup},
};
use crate::{
    Caller, Error, Result, agents,
    api::{Quality, QualityFilter, QualityRow, ReviewerRow, Split},
    changes,
    tenant::Records,
};

const READERS: &[Role] =
    &[Role::Owner, Role::Operator, Role::Auditor, Role::Reviewer, Role::Evaluator];
const USUAL_SINCE: Span = Span::days(30);

/// By policy version and agent.
type Prompts = HashMap<(u64, Name), String>;

impl Caller {
    pub async fn quality(&self, filter: QualityFilter) -> Result<Quality> {
        let snapshot = self.require_to_read("quality.read", READERS).await?;
        let QualityFilter { by, agent, since } = filter;
        agent.iter().try_for_each(|name| agents::find(&snapshot.policy, name).map(drop))?;
        let (by, since) = (by.unwrap_or_default(), since.unwrap_or(USUAL_SINCE));
        if matches!(by, Split::Model | Split::Prompt) && self.only_reviews() {
            let refusal = Error::forbidden("a reviewer is not shown models or prompts");
            return self.recorded("quality.read", None, async { Err(refusal) }).await;
        }
        if since > KEPT_FOR {
            return Err(Error::invalid(format!("metrics go back at most {KEPT_FOR}")));
        }
        self.tenant.settle_down().await;
        let head = self.tenant.read(|records| records.rows.head()).await?;
        let (size, least) =
            (head.map_or(0, |head| head.tree.size()), snapshot.policy.licenses.least_review);
        let _one_at_a_time = self.tenant.quality.turn.lock().await;
        loop {
            let rollup = Arc::clone(&self.tenant.quality.rollup);
            if !self.tenant.read(move |it| rollup.lock().read_on(it.rows, size, least)).await? {
                break;
            }
        }
        let (rollup, first_day) =
            (Arc::clone(&self.tenant.quality.rollup), (crate::now() - since).0.div_euclid(DAY_MS));
        let read = self.tenant.read(move |records| {
            let rollup = rollup.lock();
            let is_wanted = |cell: &Cell| {
                cell.day >= first_day
                    && agent
                        .as_ref()
                        .is_none_or(|it| *it == cell.agent || *it == family(&cell.agent))
            };
            let cells: Vec<_> = rollup.cells.iter().filter(|(cell, _)| is_wanted(cell)).collect();
            let prompts =
                if by == Split::Prompt { prompts(records, &cells)? } else { Prompts::new() };
            let items =
                split(&cells, by, &prompts).into_iter().map(|(name, group)| group.row(name));
            let reviewers = split(&cells, Split::Reviewer, &prompts).into_iter();
            let reviewers = reviewers.filter_map(|(name, Group { counts, .. })| {
                let (name, Rate { hits, of }) = (Name::from(name?), counts.overridden);
                Some(ReviewerRow {
                    acceptance: Rate { hits: of - hits, of }.into(),
                    ms_per_item: counts.review_time.percentile(50),
                    stamped: counts.stamped,
                    rubber_stamping: rollup.paces.get(&name).is_some_and(|it| it.is_stamping()),
                    name,
                })
            });
            let since = Time(first_day * DAY_MS);
            Ok(Quality { by, since, items: items.collect(), reviewers: reviewers.collect() })
        });
        read.await
    }
}

/// One node's sums for one tenant.
#[derive(Default)]
pub(crate) struct Sums {
    /// Requests wait here, and not on a store connection.
    turn: tokio::sync::Mutex<()>,
    rollup: Arc<parking_lot::Mutex<Rollup>>,
}

fn prompts(
    records: &mut Records<'_, '_>,
    cells: &[(&Cell, &Counts)],
) -> Result<Prompts, Unavailable> {
    let mut prompts = Prompts::new();
    for version in cells.iter().filter_map(|(cell, _)| cell.policy).collect::<BTreeSet<_>>() {
        let config =
            changes::version(records, version)?.and_then(|it| it.source.read_config().ok());
        let agents = config.into_iter().flat_map(|config| config.agents);
        prompts.extend(agents.filter_map(|(name, it)| Some(((version, name), it.prompt?))));
    }
    Ok(prompts)
}

#[derive(Default)]
struct Group {
    counts: Counts,
    /// By day, and then by action.
    mix: BTreeMap<i64, BTreeMap<Option<Name>, u64>>,
}

fn split(
    cells: &[(&Cell, &Counts)],
    by: Split,
    prompts: &Prompts,
) -> BTreeMap<Option<String>, Group> {
    let mut groups: BTreeMap<_, Group> = BTreeMap::new();
    for (cell, counts) in cells {
        for name in names(cell, by, prompts) {
            let group = groups.entry(name).or_default();
            group.counts.add(counts);
            if counts.calls + counts.outputs > 0 {
                let day = group.mix.entry(cell.day).or_default();
                *day.entry(cell.action.clone()).or_default() += counts.calls + counts.outputs;
            }
        }
    }
    groups
}

fn names(cell: &Cell, by: Split, prompts: &Prompts) -> Vec<Option<String>> {
    let text = |name: &Option<Name>| name.as_ref().map(Name::to_string);
    vec![match by {
        Split::Agent => Some(cell.agent.to_string()),
        Split::Version => cell.version.as_ref().map(|it| format!("{}@{it}", family(&cell.agent))),
        Split::Action => text(&cell.action),
        Split::Model => text(&cell.model),
        Split::Prompt => cell.policy.and_then(|it| prompts.get(&(it, cell.agent.clone())).cloned()),
        Split::Policy => cell.policy.map(|version| version.to_string()),
        Split::Cohort => text(&cell.case_type),
        Split::Subgroup if cell.subgroups.is_empty() => None,
        Split::Subgroup => return cell.subgroups.iter().map(|it| Some(it.to_string())).collect(),
        Split::Reviewer => text(&cell.reviewer),
    }]
}

impl Group {
    fn row(self, name: Option<String>) -> QualityRow {
        let Self { counts, mut mix } = self;
        let latest = mix.pop_last().filter(|_| !mix.is_empty());
        let drift = latest.map(|(_, latest)| {
            let mut both: BTreeMap<_, (u64, u64)> = BTreeMap::new();
            mix.values().flatten().for_each(|(it, count)| both.entry(it).or_default().0 += count);
            latest.iter().for_each(|(it, count)| both.entry(it).or_default().1 += count);
            let (before, after): (Vec<_>, Vec<_>) = both.into_values().unzip();
            drift(&before, &after).distance
        });
        QualityRow {
            name,
            calls: counts.calls,
            outputs: counts.outputs,
            accuracy: counts.right.into(),
            abstention: counts.declined.into(),
            overridden: counts.overridden.into(),
            refusals: Rate { hits: counts.refused, of: counts.calls }.into(),
            drift,
            latency_p50_ms: counts.latency.percentile(50),
            latency_p95_ms: counts.latency.percentile(95),
            cost_usd: (counts.cases_with_cost > 0)
                .then(|| counts.usd / counts.cases_with_cost as f64),
            feedback: counts.feedback,
            safety_events: counts.safety_events,
        }
    }
}
