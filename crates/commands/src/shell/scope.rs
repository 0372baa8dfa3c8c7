//! What is known of the shell's folder and variables at one point in a command line.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Unreadable;
use super::word::Word;

const MOST_FOLDERS: usize = 16;
const MOST_VARIABLES: usize = 64;

#[derive(Clone, PartialEq, Eq)]
pub struct Scope {
    /// Every folder that the shell may be in. `None` is a folder that cannot be worked out.
    pub folders: BTreeSet<Option<Rc<str>>>,
    variables: BTreeMap<Rc<str>, Rc<Word>>,
}

impl Scope {
    pub fn at(folder: Option<String>) -> Self {
        Self { folders: BTreeSet::from([folder.map(Rc::from)]), variables: BTreeMap::new() }
    }

    pub fn only_folder(&self) -> Option<&str> {
        self.folders.first().filter(|_| self.folders.len() == 1)?.as_deref()
    }

    pub fn get(&self, name: &str) -> Option<&Word> {
        self.variables.get(name).map(Rc::as_ref)
    }

    pub fn set(&mut self, name: &str, value: Word) -> Result<(), Unreadable> {
        if self.variables.len() >= MOST_VARIABLES {
            return Err("sets too many variables to follow");
        }
        self.variables.insert(name.into(), Rc::new(value));
        Ok(())
    }

    pub fn forget_variables(&mut self) {
        self.variables.values_mut().for_each(|value| *value = Rc::new(Word::unknown()));
    }

    pub fn add_folders_of(&mut self, other: &Self) {
        self.folders.extend(other.folders.iter().cloned());
        if self.folders.len() > MOST_FOLDERS {
            self.folders = BTreeSet::from([None]);
        }
    }

    /// Keeps only what holds whichever of the two ways the shell came.
    pub fn join(&mut self, other: &Self) {
        self.add_folders_of(other);
        for name in other.variables.keys() {
            self.variables.entry(name.clone()).or_insert_with(|| Rc::new(Word::unknown()));
        }
        for (name, value) in &mut self.variables {
            match other.variables.get(name) {
                Some(theirs) if theirs == value => {}
                Some(theirs) if theirs.is_number() && value.is_number() => {
                    *value = Rc::new(Word::number());
                }
                _ => *value = Rc::new(Word::unknown()),
            }
        }
    }
}
