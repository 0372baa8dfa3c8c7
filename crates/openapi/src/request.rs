//! A call's arguments as an HTTP request. They can never choose its host, method or route.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use crate::{
    binding::{self, BODY_ARGUMENT, Binding, Parameter, Place},
    styles::{self, Data, encoded},
};

type Arguments<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Debug, Default, PartialEq)]
pub struct HttpRequest {
    /// To be put after the upstream's own path.
    pub path: String,
    pub query: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub fn form_encoded(pairs: &[(&str, &str)]) -> String {
    joined(pairs.iter().map(|(name, value)| (encoded(name), encoded(value))), "&")
}

fn joined(pairs: impl IntoIterator<Item = (String, String)>, between: &str) -> String {
    let pairs: Vec<_> = pairs.into_iter().map(|(name, value)| format!("{name}={value}")).collect();
    pairs.join(between)
}

impl Binding {
    /// `key` goes in the idempotency header, unless an argument does.
    pub fn request(&self, arguments: &RawValue, key: Option<&str>) -> Result<HttpRequest, String> {
        let arguments: Arguments<'_> =
            serde_json::from_str(arguments.get()).map_err(|it| it.to_string())?;
        let mut request =
            HttpRequest { path: self.filled_path(&arguments)?, ..HttpRequest::default() };
        let (mut query, mut cookies) = (Vec::new(), Vec::new());
        for parameter in &self.parameters {
            let Some(raw) = arguments.get(&parameter.argument).filter(|raw| raw.get() != "null")
            else {
                continue;
            };
            let written = match parameter.place {
                Place::Path => Ok(()),
                Place::Query => self.own_pairs(parameter, raw).map(|pairs| query.extend(pairs)),
                Place::Cookie => self.own_pairs(parameter, raw).map(|pairs| cookies.extend(pairs)),
                Place::Header => header(parameter, raw).map(|header| request.headers.push(header)),
            };
            written.map_err(|why| format!("`{}`: {why}", parameter.argument))?;
        }
        request.query = joined(query, "&");
        if !cookies.is_empty() {
            request.headers.push(("cookie".into(), joined(cookies, "; ")));
        }
        if let Some((name, key)) = self.idempotency_header.as_ref().zip(key)
            && !request.headers.iter().any(|(given, _)| given == name)
        {
            request.headers.push((name.clone(), key.into()));
        }
        if let Some((media_type, body)) = self.body.as_ref().zip(arguments.get(BODY_ARGUMENT)) {
            let text = if binding::is_json(media_type) { body.get().into() } else { form(body)? };
            request.body = text.into_bytes();
            request.headers.push(("content-type".into(), media_type.clone()));
        }
        Ok(request)
    }

    /// An exploded map's keys become parameters, and must not pass for declared ones.
    fn own_pairs(
        &self,
        parameter: &Parameter,
        raw: &RawValue,
    ) -> Result<Vec<(String, String)>, String> {
        let pairs = styles::pairs(parameter, raw)?;
        let others = self.parameters.iter().filter(|other| other.argument != parameter.argument);
        let mut taken = others
            .filter(|it| it.place == parameter.place)
            .map(|it| encoded(&it.name))
            .chain(["_method".into()]);
        match taken.find(|taken| {
            **taken != parameter.name
                && pairs.iter().any(|(name, _)| name.eq_ignore_ascii_case(taken))
        }) {
            Some(taken) => Err(format!("it cannot set `{taken}`")),
            None => Ok(pairs),
        }
    }

    /// Whether its path can be filled in at all.
    pub(crate) fn check_path(&self) -> Result<(), String> {
        self.path_with(|_| Ok("x".into())).map(drop)
    }

    fn filled_path(&self, arguments: &Arguments<'_>) -> Result<String, String> {
        self.path_with(|parameter| {
            let raw = arguments.get(&parameter.argument);
            let text = raw.map(|raw| styles::inline(parameter, raw, encoded)).transpose()?;
            // Many servers decode a path before they route it, and would run another operation.
            if !parameter.slashes && text.as_ref().is_some_and(|text| text.contains("%2F")) {
                return Err(format!("`{}` cannot hold a `/`", parameter.argument));
            }
            text.filter(|text| !text.is_empty())
                .ok_or_else(|| format!("`{}` is empty", parameter.argument))
        })
    }

    fn path_with(
        &self,
        value: impl Fn(&Parameter) -> Result<String, String>,
    ) -> Result<String, String> {
        let (mut path, mut rest) = (String::new(), self.path.as_str());
        while let Some((before, opened)) = rest.split_once('{') {
            let (name, after) = opened.split_once('}').ok_or("its path has an open `{`")?;
            let parameter =
                self.parameters.iter().find(|it| it.place == Place::Path && it.name == name);
            let parameter =
                parameter.ok_or_else(|| format!("its path's `{name}` is not declared"))?;
            path.extend([before, &value(parameter)?]);
            rest = after;
        }
        path.push_str(rest);
        if !path.starts_with('/')
            || path.contains(['?', '#'])
            || !path.bytes().all(|it| it.is_ascii_graphic())
        {
            return Err("its path must start with `/`, and have no query or space".into());
        }
        if climbs(&path) {
            return Err("the path would have a `.` or `..` segment".into());
        }
        Ok(path)
    }
}

/// However many times a server, and the proxies before it, decode the path.
fn climbs(path: &str) -> bool {
    const MOST_DECODINGS: usize = 3;
    let decode = |text: String, _| percent_decode_str(&text).decode_utf8_lossy().into_owned();
    let decoded = (0..MOST_DECODINGS).fold(path.to_owned(), decode);
    decoded.split(['/', '\\']).any(|segment| matches!(segment.split(';').next(), Some("." | "..")))
}

fn header(parameter: &Parameter, raw: &RawValue) -> Result<(String, String), String> {
    let value = styles::inline(parameter, raw, str::to_owned)?;
    if binding::is_reserved_header(&parameter.name)
        || !value.bytes().all(|it| (b' '..=b'~').contains(&it))
    {
        return Err("it cannot be sent as a header".into());
    }
    Ok((parameter.name.clone(), value))
}

/// A list of plain values repeats its name, and anything deeper nests in brackets.
fn form(body: &RawValue) -> Result<String, String> {
    let Data::Map(fields) = Data::read(body)? else {
        return Err("a form must be an object".into());
    };
    let mut all = Vec::new();
    for (key, value) in fields {
        if key == "_method" {
            return Err("a form cannot set `_method`".into());
        }
        let name = styles::plain_key(&key)?;
        match Data::read(value)? {
            Data::List(items) if items.iter().all(|it| !it.get().starts_with(['[', '{'])) => {
                items
                    .into_iter()
                    .try_for_each(|item| styles::nested(name.clone(), item, &mut all))?;
            }
            _ => styles::nested(name, value, &mut all)?,
        }
    }
    Ok(joined(all, "&"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn request(path: &str, parameters: Value, arguments: &str) -> Result<HttpRequest, String> {
        let form = json!({"content": {"application/x-www-form-urlencoded": {}}});
        let operation = json!({"parameters": parameters, "requestBody": form});
        let imported =
            crate::import(&json!({"openapi": "3.1.0", "paths": {path: {"post": operation}}}), &[])?;
        let binding =
            Binding::of(imported.tools.first().ok_or(imported.left_out.concat())?).unwrap();
        binding.request(&RawValue::from_string(arguments.into()).unwrap(), None)
    }

    #[test]
    fn each_style_is_written_as_the_specification_shows() {
        let (list, map) = (r#"["a","b"]"#, r#"{"G":2,"R":1.50}"#);
        for (place, style, explode, value, want) in [
            ("path", "simple", false, list, "/a,b"),
            ("path", "simple", true, map, "/G=2,R=1.50"),
            ("path", "label", true, list, "/.a.b"),
            ("path", "matrix", false, map, "/;c=G,2,R,1.50"),
            ("path", "matrix", true, list, "/;c=a;c=b"),
            ("query", "form", true, list, "/?c=a&c=b"),
            ("query", "form", false, list, "/?c=a,b"),
            ("query", "form", true, map, "/?G=2&R=1.50"),
            ("query", "spaceDelimited", false, list, "/?c=a%20b"),
            ("query", "pipeDelimited", false, list, "/?c=a%7Cb"),
            ("query", "deepObject", true, map, "/?c%5BG%5D=2&c%5BR%5D=1.50"),
            ("query", "form", true, "1234567890123456789012345", "/?c=1234567890123456789012345"),
        ] {
            let parameters =
                json!([{"name": "c", "in": place, "style": style, "explode": explode}]);
            let path = if place == "path" { "/{c}" } else { "/" };
            let made = request(path, parameters, &format!(r#"{{"c":{value}}}"#)).unwrap();
            assert_eq!(format!("{}?{}", made.path, made.query).trim_end_matches('?'), want);
        }
    }

    #[test]
    fn arguments_stay_data_or_are_refused() {
        let parameters = json!([
            {"name": "id", "in": "path"}, {"name": "q", "in": "query"}, {"name": "limit", "in": "query"},
            {"name": "X-Note", "in": "header"}, {"name": "Host", "in": "header"},
        ]);
        let ask =
            |arguments: Value| request("/a/{id}/b", parameters.clone(), &arguments.to_string());
        let body = json!({"a": "1&b=2", "n": [1, 2], "m": {"k": [{"x": "é"}]}});
        let made = ask(json!({"id": "::h@x?y#z", "q": "1&admin=1", "Host": "other", "body": body}))
            .unwrap();
        assert_eq!((&*made.path, &*made.query), ("/a/%3A%3Ah%40x%3Fy%23z/b", "q=1%26admin%3D1"));
        assert_eq!(made.body, b"a=1%26b%3D2&m%5Bk%5D%5B0%5D%5Bx%5D=%C3%A9&n=1&n=2");
        assert_eq!(made.headers.len(), 1);
        for id in [
            json!(".."),
            json!("."),
            json!(""),
            json!(null),
            json!([]),
            json!("7/secrets"),
            json!("x/../y"),
            json!("%2e%2e"),
            json!("..;"),
            json!("..\\y"),
        ] {
            assert!(ask(json!({"id": id})).is_err(), "{id}");
        }
        let file = json!([{"name": "id", "in": "path", "allowReserved": true}]);
        assert_eq!(request("/{id}", file.clone(), r#"{"id":"a/b"}"#).unwrap().path, "/a%2Fb");
        assert!(request("/{id}", file, r#"{"id":"a/../b"}"#).is_err());
        for more in [
            ("X-Note", json!("a\r\nHost: other")),
            ("q", json!({"LIMIT": 9})),
            ("q", json!({"_method": "DELETE"})),
            ("body", json!({"m[admin]": 1})),
        ] {
            assert!(ask(json!({"id": "1", more.0: more.1})).is_err(), "{more:?}");
        }
        assert!(
            request("@other/{id}", json!([{"name": "id", "in": "path"}]), r#"{"id":1}"#).is_err()
        );
    }
}
