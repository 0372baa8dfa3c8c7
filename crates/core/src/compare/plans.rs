//! What plans rest on: the grant, the systems' decisions, and each tool's undo.

use super::{
    Differences,
    Direction::{Loosens, Neutral},
    paired, tightens_if,
};
use crate::{
    config::{Grounding, OwnersAnswer, PlansConfig, SystemConfig, SystemMatter},
    policy::Policy,
};

pub(super) fn compare(found: &mut Differences, before: &Policy, after: &Policy) {
    let (old, new) = (&before.plans.config, &after.plans.config);
    let PlansConfig { systems: _, classifications, grounding, max_age, expire_after } = new;
    let is_stricter = *grounding == Grounding::Required;
    found.changed("plans.grounding", &old.grounding, grounding, tightens_if(is_stricter));
    found.stricter_if_less("plans.max_age", &old.max_age, max_age);
    found.stricter_if_less("plans.expire_after", &old.expire_after, expire_after);
    if old.classifications != *classifications {
        found.add(Loosens, "plans.classifications", "are different");
    }
    // As each comes out, since a system that is not named falls under `*`.
    for (name, ..) in paired(&old.systems, &new.systems) {
        let [was, is] = [old, new].map(|plans| plans.system(name).cloned().unwrap_or_default());
        compare_system(found, &format!("plans.systems.{name}"), &was, &is);
    }
    for (name, was, is) in paired(&before.config.people, &after.config.people) {
        let [was, is] = [was, is].map(|person| person.is_some_and(|it| it.plans));
        found.stricter_if_less(&format!("people.{name}.plans"), &was, &is);
    }
    for (name, was, is) in paired(&before.config.agents, &after.config.agents) {
        let [was, is] = [was, is].map(|agent| agent.is_some_and(|it| it.plans));
        found.stricter_if_less(&format!("agents.{name}.plans"), &was, &is);
    }
    for (was, is) in after.tools().iter().filter_map(|is| Some((before.tool(&is.name)?, is))) {
        let (at, was, is) = (format!("tools.{}", is.name), &was.config, &is.config);
        found.changed(&format!("{at}.reference"), &was.reference, &is.reference, Neutral);
        if was.undo != is.undo {
            found.add(tightens_if(is.undo.is_none()), &format!("{at}.undo"), "is different");
        }
    }
}

fn compare_system(found: &mut Differences, system: &str, old: &SystemConfig, new: &SystemConfig) {
    let at = |key: &str| format!("{system}.{key}");
    let SystemConfig { source_owner, classification, retention, decided_by, accepts_up_to } = new;
    let openness = |answer: &Option<OwnersAnswer>| match answer {
        Some(OwnersAnswer::Deny) => 0,
        None => 1,
        Some(OwnersAnswer::Allow) => 2,
    };
    let [was, is] = [old.source_owner, *source_owner].map(|it| it.map(|it| it.to_string()));
    let is_stricter = openness(source_owner) < openness(&old.source_owner);
    found.changed(&at("source_owner"), &was, &is, tightens_if(is_stricter));
    found.changed(&at("classification"), &old.classification, classification, Loosens);
    found.changed(&at("retention"), &old.retention, retention, tightens_if(retention.is_none()));
    let is_new = old.accepts_up_to.is_none();
    found.changed(&at("accepts_up_to"), &old.accepts_up_to, accepts_up_to, tightens_if(is_new));
    for matter in SystemMatter::ALL {
        let [was, is] = [&old.decided_by, decided_by].map(|all| all.get(matter).cloned());
        let [was, is] = [was, is].map(Option::unwrap_or_default);
        found.members(&at(&format!("decided_by.{matter}")), &was, &is, Loosens);
    }
}
