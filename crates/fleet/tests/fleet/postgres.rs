//! The store on a PostgreSQL server of the test's own.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use planecrypt_fleet::store::{Location, Store};
use planecrypt_testkit::{Process, program};

use crate::rig::{HOUR, Rig, device, eventually, free_ports};
use crate::rounds::SCENARIOS;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65534;

struct Server {
    process: Process,
    port: u16,
    dir: tempfile::TempDir,
}

impl Server {
    fn start() -> Option<Self> {
        // Debian keeps the server's programs off the PATH.
        let versions = fs::read_dir("/usr/lib/postgresql")
            .into_iter()
            .flatten()
            .flatten();
        let packaged = versions
            .map(|version| version.path().join("bin/initdb"))
            .filter(|path| path.exists())
            .max();
        let initdb = packaged.or_else(|| program("initdb"))?;
        let dir = tempfile::tempdir().unwrap();
        let as_root = dir.path().metadata().unwrap().uid() == 0;
        let hand_over =
            |path: &Path| as_root.then(|| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
        let command = |program: PathBuf| {
            let mut command = Command::new(program);
            command
                .current_dir(dir.path())
                .args(["-D", "data"])
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            if as_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        hand_over(dir.path());
        let options = [
            "--no-sync",
            "--no-locale",
            "-E",
            "UTF8",
            "-A",
            "trust",
            "-U",
            "test",
        ];
        assert!(
            command(initdb.clone())
                .args(options)
                .status()
                .unwrap()
                .success()
        );

        let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        for (name, pem) in [
            ("server.crt", tls.cert.pem()),
            ("server.key", tls.signing_key.serialize_pem()),
        ] {
            let path = dir.path().join("data").join(name);
            fs::write(&path, pem).unwrap();
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o600))
                .unwrap();
            hand_over(&path);
        }
        let port = free_ports();
        let options = [
            "-F",
            "-l",
            "-k",
            "",
            "-h",
            "127.0.0.1",
            "-p",
            &port.to_string(),
        ];
        let process = Process::spawn(command(initdb.with_file_name("postgres")).args(options));
        let server = Self { process, port, dir };
        eventually("PostgreSQL listens", || server.admin().is_ok());
        Some(server)
    }

    fn url(&self) -> String {
        format!("postgres://test@127.0.0.1:{}/postgres", self.port)
    }

    fn admin(&self) -> Result<postgres::Client, postgres::Error> {
        postgres::Client::connect(&self.url(), postgres::NoTls)
    }

    /// An empty schema.
    fn location(&self, name: &str) -> Location {
        self.admin()
            .unwrap()
            .batch_execute(&format!("CREATE SCHEMA {name}"))
            .unwrap();
        Location {
            dir: self.dir.path().join(name),
            database: Some(format!("{}?options=-csearch_path%3D{name}", self.url())),
            database_ca: None,
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Unlike a kill, this also ends its children and frees its shared memory.
        self.process.signal(libc::SIGQUIT);
        let _ = self.process.0.wait();
    }
}

#[test]
fn postgresql_holds_a_fleet_for_several_controllers() {
    let Some(server) = Server::start() else {
        return;
    };
    for (name, scenario) in SCENARIOS {
        println!("{name}");
        scenario(&mut Rig::new(server.location(name)));
    }
    let location = server.location("served");
    crate::enrolment::enrol_rotate_and_revoke(location.clone());
    assert!(!location.dir.join("fleet.db").exists());
    crate::api::the_webhook_gets_every_change(server.location("webhook"));

    let mut rig = Rig::new(server.location("writers"));
    std::thread::scope(|scope| {
        for numbers in [10..20, 20..30, 30..40] {
            let mut store = rig.open();
            scope.spawn(move || {
                numbers.for_each(|n| {
                    assert_eq!(store.add([Ok(device(n))], HOUR, |_| Ok(())).unwrap(), 1)
                })
            });
        }
    });
    assert_eq!(rig.table_len("default"), 34);

    let cut = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
               WHERE usename = 'test' AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
    let cut = || server.admin().unwrap().batch_execute(cut).unwrap();
    cut();
    rig.store
        .summary()
        .expect("a reader connects again at once");
    cut();
    rig.store.revoke("d1").expect("and so does a writer");
    let interrupted = [40, 41]
        .into_iter()
        .inspect(|&n| {
            if n == 41 {
                cut()
            }
        })
        .map(|n| Ok(device(n)));
    assert!(rig.store.add(interrupted, HOUR, |_| Ok(())).is_err());
    assert_eq!(
        rig.table_len("default"),
        33,
        "no part of a transaction outlives its connection"
    );

    let with_root = |path: PathBuf| {
        let url = rig.location.database.as_ref().unwrap();
        let url = format!("{url}&sslmode=verify-full&sslrootcert={}", path.display());
        Store::open(&Location {
            database: Some(url),
            ..rig.location.clone()
        })
    };
    assert!(with_root(server.dir.path().join("data/server.crt")).is_ok());
    assert!(with_root(rig.location.ca_path()).is_err());
    let with_ca = |ca| {
        Store::open(&Location {
            database_ca: Some(ca),
            ..rig.location.clone()
        })
    };
    assert!(with_ca(server.dir.path().join("data/server.crt")).is_ok());
    assert!(with_ca(rig.location.ca_path()).is_err());
}
