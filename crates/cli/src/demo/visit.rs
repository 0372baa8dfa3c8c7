//! The ten requests again, whenever a visitor to the console asks for them.

use std::{
    pin::Pin,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use ambit_console::{Demo, Fired};
use ambit_core::config::Source;
use tokio::sync::watch;

use super::{
    agent::Agent,
    story::{self, Requests, Scene},
};

type Groups = Vec<(&'static str, Vec<Fired>)>;

#[derive(Default)]
pub struct Stage {
    cast: OnceLock<(Agent, Source)>,
    rounds: AtomicUsize,
    latest: watch::Sender<Groups>,
}

impl Stage {
    pub fn open(&self, agent: Agent, policy: Source, first: &Requests) {
        self.cast.get_or_init(|| (agent, policy));
        self.show(first);
    }

    fn show(&self, requests: &Requests) {
        let fired = |it: &Scene| Fired {
            title: it.title,
            call: it.call_id().ok(),
            answer: it.outcome.detail.clone(),
        };
        let groups = requests
            .groups()
            .map(|(heading, scenes)| (heading, scenes.iter().map(fired).collect()));
        self.latest.send_replace(groups.into());
    }
}

impl Demo for Stage {
    fn fire(&self) -> Pin<Box<dyn Future<Output = Result<(), String>> + Send + '_>> {
        Box::pin(async {
            let (agent, policy) = self.cast.get().ok_or("the demo is still starting")?;
            let round = self.rounds.fetch_add(1, Ordering::Relaxed) + 1;
            let requests = story::request(agent, policy.clone(), round).await;
            self.show(&requests.map_err(|error| format!("{error:#}"))?);
            Ok(())
        })
    }

    fn fired(&self) -> Groups {
        self.latest.borrow().clone()
    }
}
