//! A private PostgreSQL server on loopback, from the programs in `AMBIT_TEST_PG_BIN`.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

/// The server ends when its input closes, and so with the test however that ends.
const SUPERVISOR: &str = r#"exec 3<&0; "$@" & server=$!
{ read -r _ <&3; kill -QUIT $server; } & watcher=$!
wait $server; kill $watcher"#;

/// The tests crash the server and never the machine, so nothing needs to be synced.
const SETTINGS: &str = "listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n\
                        fsync = off\nmax_connections = 300\nshared_buffers = 32MB\n";

pub struct Cluster {
    server: Option<Child>,
    folder: TempDir,
    port: u16,
    password: String,
    /// PostgreSQL refuses to run as root.
    owner: Option<(u32, u32)>,
}

impl Cluster {
    pub fn start() -> Self {
        let id = |flag| output(Command::new("id").args([flag, "postgres"])).parse().unwrap();
        let owner = rustix::process::geteuid().is_root().then(|| (id("-u"), id("-g")));
        let folder = TempDir::new().unwrap();
        std::os::unix::fs::chown(&folder, owner.map(|(user, _)| user), None).unwrap();
        // Below the ports that the system hands out, so that it is still free after a crash.
        let ports = std::iter::repeat_with(|| 20_000 + (random() % 12_000) as u16);
        let port = { ports }.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let password = format!("pw{:x}", random());
        let mut cluster = Self { server: None, folder, port, password, owner };
        fs::write(cluster.path("password"), &cluster.password).unwrap();
        let flags = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N";
        output(cluster.command(program("initdb")).args(flags.split(' ')));
        cluster.configure(&format!("{SETTINGS}port = {port}\n"));
        cluster.restart();
        cluster
    }

    /// A superuser's.
    pub fn url(&self) -> String {
        format!("postgres://admin:{}@127.0.0.1:{}/postgres", self.password, self.port)
    }

    /// Ends the server without a checkpoint, as a crash does.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.wait().unwrap();
        }
    }

    /// Starts the server on the same data and port, crashing it first if it runs.
    pub fn restart(&mut self) {
        self.crash();
        let log = File::options().create(true).append(true).open(self.path("log")).unwrap();
        let mut start = self.command("sh");
        start.args(["-c", SUPERVISOR, "sh"]).arg(program("postgres")).args(["-D", "data"]);
        start.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log);
        let status = self.path("data/postmaster.pid");
        let server = self.server.insert(start.spawn().unwrap());
        while !fs::read_to_string(&status).is_ok_and(|status| status.contains("\nready")) {
            assert!(server.try_wait().unwrap().is_none(), "{}", read(&self.folder, "log"));
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Restarts with a certificate for `127.0.0.1`, and gives the file of the authority behind it.
    pub fn use_tls(&mut self) -> PathBuf {
        let authority = self.authority("ca");
        let signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
                      -addext subjectAltName=IP:127.0.0.1";
        self.certify("data/server", signed);
        self.configure("ssl = on\n");
        self.restart();
        authority
    }

    /// Makes a certificate authority, and gives its file.
    pub fn authority(&self, name: &str) -> PathBuf {
        self.certify(name, "");
        self.path(&format!("{name}.crt"))
    }

    fn certify(&self, name: &str, more: &str) {
        let words = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
             -subj /CN={:x} -keyout {name}.key -out {name}.crt {more}",
            random()
        );
        output(self.command("openssl").args(words.split_whitespace()));
    }

    fn configure(&self, settings: &str) {
        let file = "data/postgresql.conf";
        fs::write(self.path(file), read(&self.folder, file) + settings).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command.current_dir(&self.folder);
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}

fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

pub(crate) fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("AMBIT_TEST_PG_BIN").expect(
        "set AMBIT_TEST_PG_BIN to PostgreSQL's programs, such as /usr/lib/postgresql/15/bin",
    );
    Path::new(&folder).join(name)
}

#[track_caller]
pub(crate) fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(0)
}
