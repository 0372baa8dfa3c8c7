//! The client's half of submitting one mail (RFC 5321, 3207 and 4954).

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

const MAX_REPLY_BYTES: u64 = 16 << 10;

pub(super) struct Dialogue<S>(BufReader<S>);

impl<S: AsyncRead + AsyncWrite + Unpin> Dialogue<S> {
    pub async fn greeted(stream: S) -> io::Result<Self> {
        let mut dialogue = Self::resumed(stream);
        dialogue.reply("the connection", b'2').await?;
        Ok(dialogue)
    }

    /// After STARTTLS a server does not greet again.
    pub fn resumed(stream: S) -> Self {
        Self(BufReader::new(stream))
    }

    /// Whatever was read ahead is dropped, so that it cannot pass for something said under TLS.
    pub async fn start_tls(mut self, own_name: &str) -> io::Result<S> {
        self.ask("EHLO", &format!("EHLO {own_name}"), b'2').await?;
        self.ask("STARTTLS", "STARTTLS", b'2').await?;
        Ok(self.0.into_inner())
    }

    pub async fn deliver(
        mut self,
        own_name: &str,
        login: Option<(&str, &str)>,
        from: &str,
        to: &str,
        text: &str,
    ) -> io::Result<()> {
        let offers = self.ask("EHLO", &format!("EHLO {own_name}"), b'2').await?;
        if let Some((user, password)) = login {
            self.sign_in(&offers, user, password).await?;
        }
        self.ask("the sender", &format!("MAIL FROM:<{from}>"), b'2').await?;
        self.ask("the recipient", &format!("RCPT TO:<{to}>"), b'2').await?;
        self.ask("DATA", "DATA", b'3').await?;
        self.ask("the mail", &format!("{}\r\n.", text.replace("\n.", "\n..")), b'2').await?;
        // It has the mail, so nothing that happens now may make it be sent again.
        let _ = self.say("QUIT").await;
        Ok(())
    }

    async fn sign_in(&mut self, offers: &str, user: &str, password: &str) -> io::Result<()> {
        let offers = offers.to_ascii_uppercase();
        let methods = offers.lines().find_map(|line| line.get(4..)?.strip_prefix("AUTH "));
        if methods.is_some_and(|methods| !methods.contains("PLAIN") && methods.contains("LOGIN")) {
            self.ask("AUTH", "AUTH LOGIN", b'3').await?;
            self.ask("the user", &BASE64_STANDARD.encode(user), b'3').await?;
            return self
                .ask("the password", &BASE64_STANDARD.encode(password), b'2')
                .await
                .map(drop);
        }
        let both = BASE64_STANDARD.encode(format!("\0{user}\0{password}"));
        self.ask("the password", &format!("AUTH PLAIN {both}"), b'2').await.map(drop)
    }

    async fn ask(&mut self, what: &str, line: &str, wanted: u8) -> io::Result<String> {
        self.say(line).await?;
        self.reply(what, wanted).await
    }

    async fn say(&mut self, line: &str) -> io::Result<()> {
        self.0.write_all(format!("{line}\r\n").as_bytes()).await?;
        self.0.flush().await
    }

    /// Its code must start with the digit `wanted`. An error names only the code, since the rest
    /// may quote a secret.
    async fn reply(&mut self, what: &str, wanted: u8) -> io::Result<String> {
        let (mut input, mut reply) = ((&mut self.0).take(MAX_REPLY_BYTES), Vec::new());
        loop {
            let start = reply.len();
            input.read_until(b'\n', &mut reply).await?;
            let line = &reply[start..];
            let code = line.get(..3).filter(|code| code.iter().all(u8::is_ascii_digit));
            match code.filter(|_| line.ends_with(b"\n")) {
                None => return Err(io::Error::other(format!("no SMTP answer came to {what}"))),
                Some(_) if line.get(3) == Some(&b'-') => {}
                Some(code) if code.first() == Some(&wanted) => {
                    return Ok(String::from_utf8_lossy(&reply).into_owned());
                }
                Some(code) => {
                    let code = String::from_utf8_lossy(code);
                    return Err(io::Error::other(format!("it answered {code} to {what}")));
                }
            }
        }
    }
}
