//! Each provider's way of counting tokens, as one `Usage`.

use ambit_core::model::{Format, Usage};
use serde::Deserialize;

/// The members of every format. Those that a report leaves out keep their earlier values.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Report {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    /// Each model call that one request took. The counts above leave out those that compacted.
    iterations: Option<Vec<Report>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

/// None unless the reply counts both its input and its output.
pub fn usage(format: Format, reply: &[u8]) -> Option<Usage> {
    #[derive(Deserialize)]
    struct Reply {
        usage: Report,
    }
    serde_json::from_slice::<Reply>(reply).ok()?.usage.read(format)
}

impl Report {
    /// Anthropic's later reports are running totals, and may repeat only some members.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.or(earlier.input_tokens),
            cache_read_input_tokens: self
                .cache_read_input_tokens
                .or(earlier.cache_read_input_tokens),
            cache_creation_input_tokens: self
                .cache_creation_input_tokens
                .or(earlier.cache_creation_input_tokens),
            ..self
        }
    }

    /// Some servers leave reasoning out of `completion_tokens`, and count it only in the total.
    fn besides(&self, input: u64) -> u64 {
        self.total_tokens.unwrap_or(0).saturating_sub(input)
    }

    pub fn read(&self, format: Format) -> Option<Usage> {
        match (format, self.iterations.as_deref()) {
            (Format::ChatCompletions, _) => Some(including(
                self.prompt_tokens?,
                self.prompt_tokens_details,
                self.completion_tokens?.max(self.besides(self.prompt_tokens?)),
            )),
            (Format::Responses, _) => {
                Some(including(self.input_tokens?, self.input_tokens_details, self.output_tokens?))
            }
            // Anthropic counts cached input besides the rest.
            (Format::Messages, None | Some([])) => Some(Usage {
                input: self.input_tokens?,
                cached_input: self.cache_read_input_tokens.unwrap_or(0),
                cache_write: self.cache_creation_input_tokens.unwrap_or(0),
                output: self.output_tokens?,
            }),
            (Format::Messages, Some(all)) => all.iter().try_fold(Usage::default(), |sum, one| {
                let one = one.read(format)?;
                Some(Usage {
                    input: sum.input.saturating_add(one.input),
                    cached_input: sum.cached_input.saturating_add(one.cached_input),
                    cache_write: sum.cache_write.saturating_add(one.cache_write),
                    output: sum.output.saturating_add(one.output),
                })
            }),
        }
    }
}

/// OpenAI counts cached input as part of all input.
fn including(all_input: u64, details: Option<Details>, output: u64) -> Usage {
    let details = details.unwrap_or_default();
    let cached_input = details.cached_tokens.unwrap_or(0).min(all_input);
    let cache_write = details.cache_write_tokens.unwrap_or(0).min(all_input - cached_input);
    Usage { input: all_input - cached_input - cache_write, cached_input, cache_write, output }
}
