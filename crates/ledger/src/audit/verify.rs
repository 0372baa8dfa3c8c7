//! Checks a package offline. Nothing in it is parsed until its seal holds.

use std::{
    collections::HashMap,
    io::{self, BufReader, Read, Seek},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Serialize, de::DeserializeOwned};

use super::{CHECKPOINTS, CONTENT, ENTRIES, Earlier, MANIFEST, Manifest, Opened, Proven, seal};
use crate::{Checkpoint, VerifierKey, proof, tree::sha256};

const SALT_BYTES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("it does not end in a seal, so it was cut or changed, or is no audit package")]
    NoSeal,
    #[error("it is sealed by {0}, which is not among the keys given")]
    UnknownKey(String),
    #[error("it was changed after it was sealed")]
    Changed,
    #[error("its seal holds, but {0}")]
    Unproven(String),
    #[error("it has no proof that it continues the checkpoint given; export it with that one")]
    NotSince,
}

/// What a package that verifies holds.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub origin: String,
    /// Of the whole ledger, when this was exported.
    pub ledger_size: u64,
    pub entries: u64,
    /// The manifest's included.
    pub checkpoints: u64,
    pub content_items: u64,
    /// It has every entry at the positions that were searched.
    pub complete: bool,
    pub proved: Vec<String>,
    pub not_proved: Vec<String>,
}

struct Walk<'k> {
    keys: &'k [VerifierKey],
    manifest: Manifest,
    head: Checkpoint,
    /// Those of the latest part.
    entries: HashMap<u64, String>,
    last: Option<u64>,
    searched_and_present: u64,
    has_record: bool,
    checkpoints: Vec<Checkpoint>,
    finding: Finding,
}

fn unproven(why: impl ToString) -> Flaw {
    Flaw::Unproven(why.to_string())
}

fn signed(note: &str, keys: &[VerifierKey]) -> Result<Checkpoint, Flaw> {
    let checkpoint: Checkpoint = note.parse().map_err(unproven)?;
    let distrusted = |why| unproven(format!("a checkpoint cannot be trusted: {why}"));
    checkpoint.verify(keys).map_err(distrusted).map(|()| checkpoint)
}

fn each<T: DeserializeOwned>(
    member: impl Read,
    mut check: impl FnMut(T) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let mut items = serde_json::Deserializer::from_reader(BufReader::new(member)).into_iter();
    items.try_for_each(|item| {
        check(item.map_err(|why| unproven(format!("it is malformed: {why}")))?)
    })
}

/// With `since`, the package must also prove that the ledger continues that checkpoint. `read_entry`
/// is shown each entry in order, which means nothing unless the package then passes.
pub fn verify(
    mut file: impl Read + Seek,
    keys: &[VerifierKey],
    since: Option<&Checkpoint>,
    mut read_entry: impl FnMut(&str),
) -> Result<Finding, Flaw> {
    let length = seal::check(&mut file, keys)?;
    file.rewind()?;
    let mut archive = tar::Archive::new(file.take(length));
    let mut members = archive.entries()?;
    let first = members.next().transpose()?.filter(|it| *it.path_bytes() == *MANIFEST.as_bytes());
    let manifest = first.ok_or_else(|| unproven("it has no manifest"))?;
    let manifest: Manifest = serde_json::from_reader(BufReader::new(manifest)).map_err(unproven)?;
    let head = signed(&manifest.checkpoint, keys)?;
    let mut walk = Walk {
        keys,
        manifest,
        checkpoints: vec![head.clone()],
        head,
        entries: HashMap::new(),
        last: None,
        searched_and_present: 0,
        has_record: false,
        finding: Finding::default(),
    };
    for member in members {
        let member = member?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        if name == CHECKPOINTS {
            each(member, |earlier| walk.checkpoint(earlier))?;
        } else if name.starts_with(ENTRIES) {
            walk.entries.clear();
            each(member, |proven: Proven| {
                read_entry(&proven.entry);
                walk.entry(proven)
            })?;
        } else if name.starts_with(CONTENT) {
            each(member, |opened| walk.content(&opened))?;
        }
    }
    walk.finish(since)
}

impl Walk<'_> {
    fn checkpoint(&mut self, Earlier { checkpoint, proof }: Earlier) -> Result<(), Flaw> {
        let checkpoint = signed(&checkpoint, self.keys)?;
        let [earlier, head] = [&checkpoint, &self.head].map(|it| (it.size(), it.root()));
        if !proof.hashes().is_some_and(|proof| proof::is_consistent(earlier, head, &proof)) {
            let size = earlier.0;
            return Err(unproven(format!(
                "the ledger does not continue its checkpoint of {size} entries"
            )));
        }
        self.checkpoints.push(checkpoint);
        Ok(())
    }

    fn entry(&mut self, Proven { seq, entry, proof }: Proven) -> Result<(), Flaw> {
        let head = (self.head.size(), self.head.root());
        if !proof.hashes().is_some_and(|it| proof::is_included(entry.as_bytes(), seq, head, &it)) {
            return Err(unproven(format!("entry {seq} is not in the signed ledger")));
        }
        if self.last.replace(seq) >= Some(seq) {
            return Err(unproven(format!("entry {seq} is out of order")));
        }
        let (from, to) = self.manifest.searched;
        self.searched_and_present += u64::from((from..to).contains(&seq));
        self.has_record |= seq == self.manifest.record;
        self.finding.entries += 1;
        self.entries.insert(seq, entry);
        Ok(())
    }

    fn content(&mut self, Opened { seq, salt, text, .. }: &Opened) -> Result<(), Flaw> {
        // With a salt of any length, the start of a text could be passed off as salt.
        let salt = STANDARD.decode(salt).ok().filter(|salt| salt.len() == SALT_BYTES);
        let digest =
            salt.map(|salt| format!("\"{}\"", hex::encode(sha256(&[&salt, text.as_bytes()]))));
        if !self.entries.get(seq).zip(digest).is_some_and(|(entry, digest)| entry.contains(&digest))
        {
            return Err(unproven(format!("entry {seq} does not have the digest of its content")));
        }
        self.finding.content_items += 1;
        Ok(())
    }

    fn finish(self, since: Option<&Checkpoint>) -> Result<Finding, Flaw> {
        if !self.has_record {
            return Err(unproven("it lacks the entry that records the export"));
        }
        if let Some(since) = since {
            let is_it = |it: &Checkpoint| (it.size(), it.root()) == (since.size(), since.root());
            signed(&since.to_string(), self.keys)?;
            self.checkpoints.iter().any(is_it).then_some(()).ok_or(Flaw::NotSince)?;
        }
        let (from, to) = self.manifest.searched;
        let mut finding = Finding {
            origin: self.head.origin().into(),
            ledger_size: self.head.size(),
            checkpoints: self.checkpoints.len() as u64,
            complete: from < to && self.searched_and_present == to - from,
            ..self.finding
        };
        let Finding {
            origin,
            ledger_size,
            entries,
            content_items,
            complete,
            proved,
            not_proved,
            ..
        } = &mut finding;
        proved.push("The key's holder sealed every byte of this file.".into());
        proved.push(format!(
            "Its {entries} entries stand, unchanged, among the {ledger_size} of the signed ledger {origin}."
        ));
        if *content_items > 0 {
            proved.push(format!(
                "Its {content_items} items of content match their entries' digests."
            ));
        }
        if *complete {
            proved.push(format!("No entry from {from} to {} is left out.", to - 1));
            not_proved.push("That those positions are all of the period asked for.".into());
        } else {
            not_proved.push("That it has every entry that matches what was asked for. Only an export by period alone, or `ledger export`, shows that none is left out.".into());
        }
        match since.map(Checkpoint::size) {
            Some(size) => proved.push(format!("The ledger continues your checkpoint of {size} entries.")),
            None => not_proved.push("That the key's holder never rewrote history. Only a checkpoint that you kept shows that, with --since.".into()),
        }
        not_proved.push("That the report, the CSV, the decision records and the policies follow from the entries. They are sealed, and not worked out again.".into());
        not_proved
            .push("That the entries are true, or that nothing was done without Ambit.".into());
        Ok(finding)
    }
}
