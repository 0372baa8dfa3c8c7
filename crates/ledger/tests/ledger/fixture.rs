use ambit_ledger::export::{checkpoint_line, header_line};
use ambit_ledger::{Break, BreakKind, Checkpoint, SigningKey, Tree, Verified, verify};
use serde_json::{Value, json};

pub const ORIGIN: &str = "ambit.test/acme";
pub const SIZE: u64 = 12;
pub const CHECKPOINT_EVERY: u64 = 5;

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_seed("ambit.test", &[seed; 32]).unwrap()
}

pub fn body(seq: u64) -> Value {
    json!({ "kind": "call", "n": seq, "tool": "café.read" })
}

pub fn tree_of(size: u64) -> Tree {
    let mut tree = Tree::default();
    for seq in 0..size {
        tree.append(&body(seq)).unwrap();
    }
    tree
}

pub fn checkpoint(size: u64) -> Checkpoint {
    key(1).sign(ORIGIN, &tree_of(size))
}

/// An export's lines, header first.
#[derive(Clone)]
pub struct Export(pub Vec<String>);

impl Export {
    pub fn of(size: u64) -> Export {
        Export::build((0..size).map(body), |tree| key(1).sign(ORIGIN, tree))
    }

    pub fn build(
        bodies: impl IntoIterator<Item = Value>,
        sign: impl Fn(&Tree) -> Checkpoint,
    ) -> Export {
        let mut tree = Tree::default();
        let mut lines = Vec::new();
        for body in bodies {
            lines.push(tree.append(&body).unwrap());
            if tree.size().is_multiple_of(CHECKPOINT_EVERY) {
                lines.push(checkpoint_line(&sign(&tree), &tree.link()));
            }
        }
        lines.insert(0, header_line(&sign(&tree), &tree.link()));
        Export(lines)
    }

    pub fn text(&self) -> String {
        self.0.join("\n") + "\n"
    }

    pub fn broken(&self) -> Break {
        check(self.text()).unwrap_err()
    }

    pub fn verdict(&self) -> (BreakKind, Option<u64>) {
        let found = self.broken();
        (found.kind, found.seq)
    }
}

/// Where an entry stands among the lines of an untouched export.
pub fn index_of(seq: u64) -> usize {
    (1 + seq + seq / CHECKPOINT_EVERY) as usize
}

pub fn check(export: impl AsRef<[u8]>) -> Result<Verified, Break> {
    verify(export.as_ref(), &[key(1).verifier()], None)
}

/// A xorshift generator, so that every run sees the same cases.
pub struct Seeded(pub u64);

impl Seeded {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % bound as u64) as usize
    }
}
