//! Decoding and classifying in a child process, where a crash or a hang costs one image and no more.
//!
//! It is sent paths, one a line in JSON. Each reply is a line with a length and a text, then that many
//! bytes: first the model's version and the runtime in use, then an analysis, a hash and a preview for each path.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;
use plainfilm_models::graphs::Runtime;
use plainfilm_models::image::Image;
use plainfilm_models::radiograph::Radiograph;
use plainfilm_models::reading::{Analysis, ChestView};
use rustix::process::Signal;
use sha2::{Digest, Sha256};

use crate::model::{self, ANALYSER};
use crate::store::disk::Hash;
use crate::{child, overlay};

const PREVIEW_QUALITY: u8 = 85;
/// Two exposures differ in every row, so a few of them tell a copy.
const HASHED_ROW_STEP: usize = 16;

/// These come from outside. The kernel's memory killer sends the first too.
const OUTSIDE_SIGNALS: [Signal; 4] = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP];

type Reply = (String, Vec<u8>);

pub struct Worker {
    child: Child,
    replies: Receiver<Reply>,
    /// What it really runs the classifier in.
    pub runtime: Runtime,
}

/// What is kept of a chest's pixels.
#[derive(Default)]
pub struct Picture {
    pub hash: Option<Hash>,
    /// JPEG.
    pub preview: Vec<u8>,
}

pub enum Attempt {
    Analysed(Box<Analysis>, Picture),
    /// The child is gone, through no clear fault of the image.
    Killed,
}

impl Worker {
    /// The child ends with the thread that starts it.
    pub fn start(
        bundle: Option<&Path>,
        version: &str,
        runtime: Runtime,
        patience: Duration,
    ) -> Result<Self> {
        let mut command = child::command("analyse")?;
        command.args(bundle.iter().flat_map(|file| ["--bundle".as_ref(), file.as_os_str()]));
        command.args(["--runtime", &runtime.to_string()]);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.spawn().context("cannot start the analysing process")?;
        let mut output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, replies) = mpsc::channel();
        let mut own = Self { child, replies, runtime };
        thread::Builder::new().spawn(move || {
            while read_reply(&mut output).is_some_and(|reply| sender.send(reply).is_ok()) {}
        })?;
        let (theirs, runtime) =
            own.replies.recv_timeout(patience).context("the analysing process did not start")?;
        ensure!(theirs == version, "the bundle has changed on disk; restart the node");
        own.runtime = str::from_utf8(&runtime)?.parse()?;
        Ok(own)
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    pub fn analyse(&mut self, path: &Path, timeout: Duration) -> Result<Attempt> {
        let request = format!("{}\n", serde_json::to_string(path)?);
        if self.child.stdin.as_ref().expect("it is piped").write_all(request.as_bytes()).is_err() {
            return Ok(Attempt::Killed);
        }
        let cause = match self.replies.recv_timeout(timeout) {
            Ok((analysis, preview)) => {
                let (analysis, hash) =
                    serde_json::from_str(&analysis).ok().context("the analysis does not parse")?;
                return Ok(Attempt::Analysed(analysis, Picture { hash, preview }));
            }
            Err(RecvTimeoutError::Timeout) => {
                self.child.kill()?;
                self.child.wait()?;
                format!("decoding took over {} seconds", timeout.as_secs_f64())
            }
            Err(RecvTimeoutError::Disconnected) => {
                let signal = self.child.wait()?.signal();
                if OUTSIDE_SIGNALS.iter().any(|outside| signal == Some(outside.as_raw())) {
                    return Ok(Attempt::Killed);
                }
                "the decoder crashed".to_owned()
            }
        };
        Ok(Attempt::Analysed(Box::new(Analysis::failed(path, cause)), Picture::default()))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_reply(input: &mut impl BufRead) -> Option<Reply> {
    let mut line = String::new();
    input.read_line(&mut line).ok()?;
    let (length, text) = line.strip_suffix('\n')?.split_once(' ')?;
    let (length, mut bytes) = (length.parse().ok()?, Vec::new());
    (input.take(length).read_to_end(&mut bytes).ok()? as u64 == length)
        .then(|| (text.to_owned(), bytes))
}

fn write_reply(text: &str, bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "{} {text}", bytes.len())?;
    out.write_all(bytes)?;
    out.flush()
}

/// The child's side.
pub fn run(bundle: Option<&Path>, runtime: Runtime) -> Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    child::forbid_core_files()?;
    let model = model::open(bundle, runtime, ANALYSER)?;
    write_reply(model.version(), model.analyser()?.classifier.runtime.to_string().as_bytes())?;
    for line in io::stdin().lines() {
        let path: PathBuf = serde_json::from_str(&line?)?;
        let (analysis, radiograph) = model.analyser()?.analyse_file(&path);
        let chest = radiograph.zip(analysis.outcome.as_ref().ok());
        let hash = chest.as_ref().map(|(radiograph, _)| hash(&radiograph.picture));
        let preview = chest.map(jpeg).transpose()?.unwrap_or_default();
        write_reply(&serde_json::to_string(&(&analysis, hash))?, &preview)?;
    }
    Ok(())
}

fn hash(picture: &Image) -> Hash {
    let rows = picture.pixels.chunks(picture.width as usize).step_by(HASHED_ROW_STEP);
    let bytes: Vec<u8> = rows.flatten().flat_map(|pixel| pixel.to_le_bytes()).collect();
    Sha256::digest(bytes).into()
}

fn jpeg((Radiograph { picture, window, .. }, view): (Radiograph, &ChestView)) -> Result<Vec<u8>> {
    let Image { width, height, mut pixels } = overlay::preview(picture, view);
    window.inspect(|window| window.apply(&mut pixels));
    let mut jpeg = Vec::new();
    let shades: Vec<u8> = pixels.iter().map(|pixel| (pixel >> 8) as u8).collect();
    JpegEncoder::new_with_quality(&mut jpeg, PREVIEW_QUALITY).encode(
        &shades,
        width,
        height,
        ExtendedColorType::L8,
    )?;
    Ok(jpeg)
}
