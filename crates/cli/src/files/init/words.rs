//! The words in a name or sentence.

/// Lower case, split at punctuation and at the humps of `camelCase`.
pub struct Words(pub Vec<String>);

impl Words {
    pub fn of(text: &str) -> Self {
        let mut spaced = String::new();
        let mut after_lower = false;
        for c in text.chars() {
            if c.is_uppercase() && after_lower {
                spaced.push(' ');
            }
            after_lower = c.is_lowercase();
            spaced.extend(c.to_lowercase());
        }
        let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.map(String::from).collect())
    }

    pub fn has_any(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, list))
    }
}

/// `list` is words between spaces, each of which may have a `*`.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| ambit_core::pattern::matches(listed, word))
}
