//! A tree's size and root as a C2SP signed note.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::key::Signature;
use crate::{BYTE_ORDER_MARK, Hash, Tree, VerifierKey};

/// Bounds the work that one checkpoint can ask of a verifier.
const MAX_SIGNATURES: usize = 100;

/// Parsing one proves nothing: call [`Checkpoint::verify`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    origin: String,
    size: u64,
    root: Hash,
    /// What the signatures cover, with any extension lines.
    text: String,
    signatures: Vec<Signature>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a checkpoint: {0}")]
pub struct CheckpointError(&'static str);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    #[error("it is signed by {0}, which is not among the keys given")]
    UnknownSigner(String),
    #[error("the signature by {0} does not match, so it was changed after signing")]
    Invalid(String),
}

impl Checkpoint {
    pub(crate) fn signed(origin: &str, tree: &Tree, sign: impl FnOnce(&str) -> Signature) -> Self {
        let (origin, size, root) = (escape_controls(origin), tree.size(), tree.root());
        let text = format!("{origin}\n{size}\n{}\n", STANDARD.encode(root));
        Checkpoint { signatures: vec![sign(&text)], origin, size, root, text }
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        self.root
    }

    /// Needs one good signature by a given key, and no bad one. Other signers are ignored.
    pub fn verify(&self, keys: &[VerifierKey]) -> Result<(), SignatureError> {
        let mut signed = false;
        for signature in &self.signatures {
            if let Some(key) = keys.iter().find(|key| key.is_named_by(signature)) {
                if !key.accepts(&self.text, signature) {
                    return Err(SignatureError::Invalid(signature.signer()));
                }
                signed = true;
            }
        }
        if signed {
            return Ok(());
        }
        let signers: Vec<_> = self.signatures.iter().map(Signature::signer).collect();
        Err(SignatureError::UnknownSigner(signers.join(", ")))
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.signatures.iter().try_for_each(|signature| writeln!(f, "{signature}"))
    }
}

impl FromStr for Checkpoint {
    type Err = CheckpointError;

    fn from_str(note: &str) -> Result<Self, CheckpointError> {
        let is_blank = |line: &&str| line.trim().is_empty();
        let note = note.trim_start_matches(BYTE_ORDER_MARK).trim_end();
        let mut lines = note.lines().skip_while(is_blank);
        let signed: Vec<_> = lines.by_ref().take_while(|line| !is_blank(line)).collect();
        if signed.iter().any(|line| line.contains(char::is_control)) {
            return Err(CheckpointError("it contains control characters; save it as UTF-8 text"));
        }
        let [origin, size, root, ..] = signed[..] else {
            return Err(CheckpointError("it must start with three lines: origin, size and root"));
        };
        let size = parse_size(size).ok_or(CheckpointError("its second line is not a size"))?;
        let root =
            parse_root(root).ok_or(CheckpointError("its third line is not a base64 hash"))?;
        let signatures: Option<Vec<_>> = lines.map(Signature::parse).collect();
        let signatures = signatures.filter(|all| (1..=MAX_SIGNATURES).contains(&all.len())).ok_or(
            CheckpointError("it must end with a blank line and 1 to 100 lines `— NAME SIGNATURE`"),
        )?;
        let text = signed.join("\n") + "\n";
        Ok(Checkpoint { origin: origin.to_owned(), size, root, text, signatures })
    }
}

fn parse_size(line: &str) -> Option<u64> {
    line.parse().ok().filter(|size: &u64| size.to_string() == line)
}

fn parse_root(line: &str) -> Option<Hash> {
    STANDARD.decode(line).ok()?.try_into().ok()
}

fn escape_controls(origin: &str) -> String {
    let mut line = String::new();
    for c in origin.chars() {
        if c.is_control() || BYTE_ORDER_MARK.contains(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
    }
    line
}
