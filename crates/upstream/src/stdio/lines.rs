//! Reading a child's stdout line by line, in bounded memory.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

const READ_BYTES: usize = 64 << 10;
const MAX_OUTLINE_BYTES: usize = 1024;

pub(super) enum Line {
    Whole(Vec<u8>),
    /// The top level of a line that passed the limit, with its objects and arrays emptied. That is
    /// enough to tell whose answer it was, wherever in the line the id came.
    Outline(Vec<u8>),
}

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(READ_BYTES, reader), limit }
    }

    /// `None` once the stream has ended.
    pub async fn next(&mut self) -> Option<Line> {
        let mut line = Vec::new();
        let mut outline: Option<Outline> = None;
        loop {
            let buffered = self.reader.fill_buf().await.ok().filter(|bytes| !bytes.is_empty())?;
            let end = memchr::memchr(b'\n', buffered);
            let (piece, _) = buffered.split_at(end.map_or(buffered.len(), |end| end + 1));
            if outline.is_some() || line.len() + piece.len() > self.limit {
                let outline = outline.get_or_insert_default();
                std::mem::take(&mut line).iter().chain(piece).for_each(|byte| outline.push(*byte));
            } else {
                line.extend_from_slice(piece);
            }
            let used = piece.len();
            self.reader.consume(used);
            if end.is_some() {
                return Some(outline.map_or(Line::Whole(line), |o| Line::Outline(o.kept)));
            }
        }
    }
}

#[derive(Default)]
struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    fn push(&mut self, byte: u8) {
        let depth_before = self.depth;
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => self.depth += 1,
            (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if depth_before.min(self.depth) <= 1 && self.kept.len() < MAX_OUTLINE_BYTES {
            self.kept.push(byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_oversized_line_keeps_its_own_id_and_spares_the_next_line() {
        let text = concat!(r#"{"result":{"id":1,"a":["}\"\\"]},"id":2}"#, "\nnext\n");
        let mut lines = Lines::new(text.as_bytes(), 10);
        let Some(Line::Outline(outline)) = lines.next().await else { panic!() };
        assert_eq!(outline, b"{\"result\":{},\"id\":2}\n");
        assert!(matches!(lines.next().await, Some(Line::Whole(line)) if line == b"next\n"));
        assert!(lines.next().await.is_none());
    }
}
