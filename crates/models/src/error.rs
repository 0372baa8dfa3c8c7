//! Ambit's own errors, in the shapes that the providers' SDKs read.

use ambit_core::{config::Api, model::Format};
use serde_json::{Value, json};

pub struct Complaint {
    pub status: u16,
    /// A call's reason, or the code of a refusal.
    pub code: String,
    pub message: String,
}

impl Complaint {
    pub fn body(&self, api: Api) -> String {
        self.json(api).to_string()
    }

    /// For a stream that has begun.
    pub fn event(&self, format: Format) -> String {
        let mut error = self.json(format.api());
        if format == Format::Responses {
            (error["type"], error["code"]) = (json!("error"), json!(self.code));
            error["message"] = json!(self.message);
        }
        let name = if format == Format::ChatCompletions { "" } else { "event: error\n" };
        format!("{name}data: {error}\n\n")
    }

    fn json(&self, api: Api) -> Value {
        let kind = match self.status {
            401 => "authentication_error",
            402 => "billing_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        let Self { code, message, .. } = self;
        let error = json!({"type": kind, "code": code, "message": message, "param": null});
        match api {
            Api::Openai => json!({"error": error}),
            Api::Anthropic => json!({"type": "error", "error": error}),
        }
    }
}
