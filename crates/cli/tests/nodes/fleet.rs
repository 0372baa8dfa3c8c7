//! The tenants `hq`, `a` and `b`, which include one file of agents. `hq` has the fleet operator.

use std::ops::Deref;

use ambit_testkit::{Ambit, Mock};
use serde_json::{Value, json};

use crate::site::{BINARY, policy, standing, upstream};

pub struct Fleet {
    pub ambit: Ambit,
    pub upstream: Mock,
    /// The fleet operator's token.
    pub fay: String,
}

impl Fleet {
    /// On whichever database the environment asks for.
    pub async fn open() -> Self {
        Self::on(Ambit::prepare(BINARY, "")).await
    }

    pub async fn on(mut ambit: Ambit) -> Self {
        let upstream = upstream().await;
        ambit.write("shared.yaml", &policy(&upstream).replace("holds: { wait: 0s }", ""));
        add(&mut ambit, "hq", "fay: { roles: [fleet_operator] }");
        ["a", "b"].iter().for_each(|tenant| add(&mut ambit, tenant, "nora: {}"));
        ambit.restart().await;
        let mut fleet = Self { ambit, upstream, fay: String::new() };
        fleet.fay = fleet.token_in("hq", "fay").await;
        fleet
    }

    pub async fn token_in(&self, tenant: &str, name: &str) -> String {
        self.cli(None, &["token", name, "--tenant", tenant]).await.success().trim().to_owned()
    }

    /// What becomes of that agent's next call.
    pub async fn outcome(&self, tenant: &str, agent: &str) -> String {
        standing(&self.call(&self.token_in(tenant, agent).await, "echo", json!({})).await)
    }

    pub async fn run(&self, token: &str, words: &str) -> Value {
        let words: Vec<_> = words.split(' ').chain(["--reason", "r", "--json"]).collect();
        self.cli(Some(token), &words).await.json()
    }
}

/// A tenant for the next start.
pub fn add(ambit: &mut Ambit, tenant: &str, people: &str) {
    let file = format!("{tenant}.yaml");
    let own = format!("tenant: {tenant}\npeople: {{ {people} }}\nholds: {{ wait: 0s }}\n");
    ambit.write(&file, &(own + "include: [shared.yaml]\n"));
    ambit.serve_args.extend(["-c".into(), file]);
}

impl Deref for Fleet {
    type Target = Ambit;

    fn deref(&self) -> &Ambit {
        &self.ambit
    }
}
