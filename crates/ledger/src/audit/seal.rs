//! Writes a package's members, and makes and checks the seal that ends it.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use ring::digest::{Context, SHA256};

use super::{FORMAT, Flaw, VERSION};
use crate::{SigningKey, VerifierKey, key::Signature};

const BLOCK: usize = 512;
/// The seal's header and text, and the two empty blocks that end a tar archive.
const TRAILER: usize = 4 * BLOCK;
/// Nothing signs the seal's own header, so nothing in it may vary. This is 2020 beginning.
const SEAL_TIME: u64 = 1_577_836_800;

fn member(name: &str, bytes: &[u8], seconds: u64) -> io::Result<Vec<u8>> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name)?;
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(bytes.len() as u64);
    header.set_mode(0o600);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(seconds);
    header.set_cksum();
    let mut member = [&header.as_bytes()[..], bytes].concat();
    member.resize(member.len().next_multiple_of(BLOCK), 0);
    Ok(member)
}

/// It has two lines and a checkpoint has three, so neither signature can pass for the other.
fn statement(digest: Context) -> String {
    format!("{FORMAT} {VERSION}\n{}\n", hex::encode(digest.finish()))
}

fn trailer(statement: &str, signature: &Signature) -> io::Result<Vec<u8>> {
    let seal = member("seal.txt", format!("{statement}\n{signature}\n").as_bytes(), SEAL_TIME)?;
    Ok([seal, vec![0; 2 * BLOCK]].concat())
}

/// Gives the package's bytes piece by piece, and keeps none of them.
pub struct Writer {
    digest: Context,
    /// Since 1970.
    seconds: u64,
}

impl Writer {
    pub fn new(seconds: u64) -> Self {
        Self { digest: Context::new(&SHA256), seconds }
    }

    pub fn member(&mut self, name: &str, bytes: &[u8]) -> io::Result<Vec<u8>> {
        member(name, bytes, self.seconds).inspect(|member| self.digest.update(member))
    }

    /// The last piece.
    pub fn seal(&self, key: &SigningKey) -> io::Result<Vec<u8>> {
        let statement = statement(self.digest.clone());
        trailer(&statement, &key.sign_text(&statement))
    }
}

/// Gives the length of what the seal signs.
pub(super) fn check(file: &mut (impl Read + Seek), keys: &[VerifierKey]) -> Result<u64, Flaw> {
    let length = file.seek(SeekFrom::End(0))?.checked_sub(TRAILER as u64).ok_or(Flaw::NoSeal)?;
    let mut found = [0; TRAILER];
    file.seek(SeekFrom::Start(length))?;
    file.read_exact(&mut found)?;
    let note = String::from_utf8_lossy(&found[BLOCK..2 * BLOCK]);
    let (text, signature) = note.split_once("\n\n").ok_or(Flaw::NoSeal)?;
    let signature = signature.lines().next().and_then(Signature::parse).ok_or(Flaw::NoSeal)?;
    let text = format!("{text}\n");
    if trailer(&text, &signature)? != found {
        return Err(Flaw::NoSeal);
    }
    let key = keys.iter().find(|key| key.is_named_by(&signature));
    let key = key.ok_or_else(|| Flaw::UnknownKey(signature.signer()))?;

    file.rewind()?;
    let mut signed = BufReader::with_capacity(1 << 16, file.take(length));
    let mut digest = Context::new(&SHA256);
    while let piece @ [_, ..] = signed.fill_buf()? {
        digest.update(piece);
        let read = piece.len();
        signed.consume(read);
    }
    let holds = key.accepts(&text, &signature) && statement(digest) == text;
    if holds { Ok(length) } else { Err(Flaw::Changed) }
}
