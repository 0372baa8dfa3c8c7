//! Classifies SQL. The server is not known, so the text is read in several dialects.

mod filter;
mod statement;

use std::thread;

use sqlparser::dialect::{
    Dialect, GenericDialect, MsSqlDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect,
};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::effect::Findings;
use crate::lists::listed;
use crate::{Classified, Effect};

const LONGEST_QUERY: usize = 64 * 1024;
const DEEPEST_BRACKETS: usize = 12;
const DEEPEST_PARSE: usize = 32;
/// Words and operators in one statement. A chain of them makes a tree as deep as it is long.
const MOST_TERMS: usize = 2000;
/// The parser and its trees recurse, in large frames. Only the pages that are touched cost memory.
const STACK: usize = 256 * 1024 * 1024;

/// Classifies one or more statements. They are never run.
pub fn sql(query: &str) -> Classified {
    let query = query.trim_start_matches('\u{feff}');
    let refused = |reason| {
        let mut findings = Findings::default();
        findings.refuse(query, reason);
        findings.finish()
    };
    if query.len() > LONGEST_QUERY {
        return refused("is longer than 64 KiB");
    }
    thread::scope(|scope| {
        let reader =
            thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || classify(query));
        reader.ok()?.join().ok()
    })
    .unwrap_or_else(|| refused("could not be parsed as SQL"))
}

fn classify(query: &str) -> Classified {
    let dialects: [&dyn Dialect; 5] = [
        &PostgreSqlDialect {},
        &MySqlDialect {},
        &SQLiteDialect {},
        &MsSqlDialect {},
        &GenericDialect {},
    ];
    let mut findings = Findings::default();
    let (mut parsed, mut unparsed) = (Vec::new(), Vec::new());
    for dialect in dialects {
        let mut tokens = Vec::new();
        // A server may run the statements before the one that it cannot read.
        let mut whole =
            Tokenizer::new(dialect, query).tokenize_with_location_into_buf(&mut tokens).is_ok();
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        for statement in tokens.split(|token| token.token == Token::SemiColon) {
            whole &= statement.is_empty() || read(dialect, statement, &mut findings);
        }
        if whole { parsed.push(outline(&tokens)) } else { unparsed.push(outline(&tokens)) }
    }
    let is_stray_return = |line: &str| line.trim_end_matches('\r').contains('\r');
    if parsed.is_empty() {
        findings.refuse(query, "could not be parsed as SQL");
    } else if unparsed.iter().any(|seen| !parsed.iter().any(|known| known.starts_with(seen)))
        || ["/*!", "/*M!", "\0"].iter().any(|hint| query.contains(hint))
        || query.split('\n').any(is_stray_return)
    {
        findings.refuse(query, "reads differently in different databases");
    }
    findings.finish()
}

/// Whether this dialect could read the statement.
fn read(dialect: &dyn Dialect, tokens: &[TokenWithSpan], findings: &mut Findings) -> bool {
    let words: Vec<String> = tokens.iter().take(6).map(|token| token.token.to_string()).collect();
    let shown = words.join(" ");
    let first = words.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
    match first.as_str() {
        "drop" | "truncate" => findings.note(Effect::Irreversible, &shown),
        "pragma" => {
            let name = words.get(1).map_or("", String::as_str);
            let reads = listed("pragma-lookups", name)
                || (words.len() == 2 && listed("pragma-settings", name));
            let is_short = tokens.len() <= 5;
            findings
                .note(if reads && is_short { Effect::Read } else { Effect::NotUnderstood }, &shown);
        }
        _ if is_too_deep(tokens) => findings.refuse(&shown, "is too long or nested too deeply"),
        _ => {
            let mut parser = Parser::new(dialect)
                .with_recursion_limit(DEEPEST_PARSE)
                .with_tokens_with_locations(tokens.to_vec());
            match parser.parse_statement() {
                Ok(parsed) if parser.peek_token().token == Token::EOF => {
                    // `SHOW` swallows any words, and SQL Server needs no semicolon before the next.
                    let hides = first == "show"
                        && outline(tokens)
                            .iter()
                            .any(|word| listed("sql-verbs", word) && word != "create");
                    if hides {
                        findings.note(Effect::NotUnderstood, &shown);
                    }
                    statement::judge(&parsed, first == "show", &shown, findings);
                }
                _ => return false,
            }
        }
    }
    true
}

fn is_too_deep(tokens: &[TokenWithSpan]) -> bool {
    let (mut depth, mut terms) = (0_usize, 0);
    tokens.iter().any(|token| {
        match &token.token {
            Token::LParen | Token::LBracket | Token::LBrace => depth += 1,
            Token::RParen | Token::RBracket | Token::RBrace => depth = depth.saturating_sub(1),
            Token::Comma | Token::Number(..) | Token::SingleQuotedString(_) => {}
            _ => terms += 1,
        }
        terms += usize::from(token.token == Token::LBracket);
        depth > DEEPEST_BRACKETS || terms > MOST_TERMS
    })
}

/// The words that decide an effect. Dialects that agree on these hide nothing from each other.
fn outline(tokens: &[TokenWithSpan]) -> Vec<String> {
    let deciding = |(at, token): (usize, &TokenWithSpan)| match &token.token {
        Token::SemiColon => Some(";".into()),
        Token::Word(word) if word.quote_style.is_none() => {
            let is_called = tokens.get(at + 1).is_some_and(|next| next.token == Token::LParen);
            let word = word.value.to_ascii_lowercase();
            (is_called || word == "where" || word == "or" || listed("sql-verbs", &word))
                .then_some(word)
        }
        _ => None,
    };
    tokens.iter().enumerate().filter_map(deciding).collect()
}
