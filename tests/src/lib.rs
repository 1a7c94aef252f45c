//! Running the real binaries, for the journeys and the benchmarks.

pub mod api;
pub mod browser;
pub mod corpus;
pub mod fleet;
pub mod hospital;
pub mod node;
pub mod receivers;
pub mod training;

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use image::GrayImage;
use image::imageops::{FilterType, resize};
use plainfilm_models::bundle::Bundle;
use serde_json::Value;

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    /// Standard output, one JSON value a line.
    pub fn json(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).expect("a line of JSON"))
            .collect()
    }
}

/// A path from the repository's root.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A path in the real data.
pub fn in_data(path: &str) -> PathBuf {
    Path::new(&env::var_os("PLAINFILM_DATA").expect("PLAINFILM_DATA names the data folder"))
        .join(path)
}

/// One of the workspace's binaries, with space-separated arguments.
pub fn binary(name: &str, arguments: &str) -> Command {
    let test = env::current_exe().expect("the test has a path");
    let path = test.ancestors().nth(2).expect("the test is in target/PROFILE/deps").join(name);
    assert!(path.exists(), "{} is not built; build the whole workspace", path.display());
    let mut command = Command::new(path);
    command.args(arguments.split_whitespace());
    command
}

pub fn run(command: &mut Command) -> Finished {
    run_with_input(command, "")
}

pub fn run_with_input(command: &mut Command, input: &str) -> Finished {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("the program starts");
    let mut stdin = child.stdin.take().expect("standard input is piped");
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().expect("the program ends")
    });
    let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
    Finished {
        code: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// `plainfilm draft --json`, which must give every input an answer.
#[track_caller]
pub fn draft(options: &str, paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Vec<Value> {
    run(binary("plainfilm", &format!("draft --json {options}")).args(paths)).expect_code(0).json()
}

/// One of the scripts in `tests/peers`.
pub fn peer(script: &str) -> Command {
    let mut command = Command::new(
        env::var_os("PLAINFILM_PYTHON").expect("PLAINFILM_PYTHON names the interpreter"),
    );
    command.arg(in_repository("tests/peers").join(script));
    command
}

pub fn default_bundle() -> Bundle<'static> {
    Bundle::read(&in_repository("models/default.bundle")).expect("the default bundle opens")
}

/// The default bundle's composite, 256 pixels each way: a chest that is no patient's.
pub fn composite() -> GrayImage {
    let manifest = default_bundle().manifest;
    let side = manifest.input_size as u32;
    let whole = GrayImage::from_raw(side, side, manifest.known_answer.pixels);
    resize(&whole.expect("the composite is square"), 256, 256, FilterType::CatmullRom)
}

/// A small disk needs a mount namespace, unless one is root. Outside one, this runs the calling
/// test again inside one, and gives false once that has passed.
pub fn has_own_mounts() -> bool {
    const INSIDE: &str = "PLAINFILM_TEST_HAS_OWN_MOUNTS";
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let name = thread::current().name().expect("a test has a name").to_owned();
    let mut again = Command::new("unshare");
    again
        .args(["--user", "--map-root-user", "--mount"])
        .arg(env::current_exe().expect("the test has a path"));
    let finished = run(again.args(["--exact", &name, "--ignored", "--nocapture"]).env(INSIDE, "1"))
        .expect_code(0);
    assert!(finished.stdout.contains("1 passed"), "{}", finished.stdout);
    false
}
