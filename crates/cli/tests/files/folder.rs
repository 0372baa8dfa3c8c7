//! A project folder with a home of its own, so that no test meets the real user's files.

use std::{fs, path::PathBuf, process::Stdio};

use ambit_testkit::{Ran, run};
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ambit");

const SHOP: &str = "\
people: { dana: { roles: [approver], tools: [shop_refund] } }
upstreams: { shop: { command: shop } }
tools:
  shop_refund: { tier: external }
  shop_tag: { tier: reversible }
rules:
  - { name: cap, tools: [shop_refund], require: args.amount <= 500 }
  - { name: weekdays, tools: [shop_tag], require: 'has(args.any_day) || now.getDayOfWeek() != 0' }
agents:
  support: { level: act, tools: [shop_*] }
";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::create_dir(folder.0.path().join("project")).unwrap();
        folder
    }

    /// With a policy and its lock.
    pub fn shop() -> Self {
        let folder = Self::new();
        let schema = json!({ "type": "object", "properties": { "amount": { "type": "number" } } });
        let tools =
            json!([{ "name": "refund", "inputSchema": schema }, ambit_testkit::tool("tag")]);
        folder.write("ambit.yaml", SHOP);
        folder.write(
            "ambit.lock",
            json!({ "version": 1, "upstreams": { "shop": tools } }).to_string(),
        );
        folder
    }

    /// The home folder is `../home`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(words.split(' ')).current_dir(self.path("")).stdin(Stdio::null());
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.0.path().join("home")).env("USER", "dana").kill_on_drop(true);
        command
    }

    pub async fn ambit(&self, words: &str) -> Ran {
        run(&mut self.command(words)).await
    }
}
