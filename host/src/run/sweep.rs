//! A recipe's `[sweep]`: one run for each combination of its lists.

use std::env;
use std::fmt::Write;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use toml::{Table, Value};

use crate::compute::DeviceChoice;
use crate::recipe::{Recipe, from_toml};

const MAX_JOBS: usize = 10_000;

pub struct Job {
    /// In words.
    settings: String,
    /// TOML, without the sweep.
    pub recipe: String,
}

/// Dotted keys are the same quoted or not.
fn gather(table: Table, prefix: &str, lists: &mut Vec<(String, Vec<Value>)>) -> Result<()> {
    for (key, value) in table {
        match value {
            Value::Table(inner) => gather(inner, &format!("{prefix}{key}."), lists)?,
            Value::Array(values) if !values.is_empty() => {
                lists.push((format!("{prefix}{key}"), values))
            }
            _ => bail!("{prefix}{key} needs a list of values"),
        }
    }
    Ok(())
}

fn set(recipe: &mut Table, path: &str, value: Value) -> Result<()> {
    match path.split_once('.') {
        Some((section, rest)) => {
            let inner = recipe.get_mut(section).and_then(Value::as_table_mut);
            set(inner.with_context(|| format!("the recipe has no {section}"))?, rest, value)
        }
        None => {
            recipe.insert(path.to_owned(), value);
            Ok(())
        }
    }
}

/// `None` without a sweep. Every job's recipe is checked, so that none fails hours later.
pub fn jobs(text: &str) -> Result<Option<Vec<Job>>> {
    let mut base: Table = from_toml(text)?;
    let Some(sweep) = base.remove("sweep") else { return Ok(None) };
    let mut lists = Vec::new();
    gather(sweep.try_into()?, "", &mut lists).context("[sweep]")?;
    let count = lists.iter().try_fold(1_usize, |count, list| count.checked_mul(list.1.len()));
    let count = count
        .filter(|&count| count <= MAX_JOBS)
        .with_context(|| format!("[sweep] may make {MAX_JOBS} jobs"))?;
    let job = |number: usize| {
        let (mut recipe, mut settings, mut rest) = (base.clone(), Vec::new(), number);
        for (path, values) in lists.iter().rev() {
            let value = &values[rest % values.len()];
            rest /= values.len();
            set(&mut recipe, path, value.clone()).context("[sweep]")?;
            settings.insert(0, format!("{path} = {value}"));
        }
        let job = Job { settings: settings.join(", "), recipe: recipe.to_string() };
        Recipe::parse(&job.recipe)
            .with_context(|| format!("job {number}, with {}", job.settings))?;
        Ok(job)
    };
    (0..count).map(job).collect::<Result<_>>().map(Some)
}

pub fn list(jobs: &[Job]) -> String {
    jobs.iter().enumerate().fold(String::new(), |mut text, (number, job)| {
        let _ = writeln!(text, "{number}\t{}", job.settings);
        text
    })
}

pub fn folder(out: &Path, job: usize) -> PathBuf {
    out.join(format!("job-{job}"))
}

/// Runs this very command once for each job: one at a time on each GPU, or on the CPU.
pub fn run_all(jobs: &[Job], out: &Path, device: DeviceChoice) -> Result<()> {
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let (waiting, failed) = (Mutex::new(jobs.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("no worker panics").next();
    let work = |device: DeviceChoice| {
        while let Some((number, job)) = next() {
            let log = folder(out, number).with_extension("log");
            eprintln!("job {number} on {device}: {}; its log is {}", job.settings, log.display());
            let mut command = Command::new(env::current_exe()?);
            command.args(env::args_os().skip(1)).args([
                "--job",
                &number.to_string(),
                "--device",
                &device.to_string(),
            ]);
            if !command
                .stderr(File::options().create(true).append(true).open(log)?)
                .status()?
                .success()
            {
                failed.lock().expect("no worker panics").push(number.to_string());
            }
        }
        anyhow::Ok(())
    };
    thread::scope(|scope| {
        let workers: Vec<_> =
            device.all().into_iter().map(|device| scope.spawn(move || work(device))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no worker panics"))
    })?;
    let failed = failed.into_inner().expect("no worker panics");
    ensure!(failed.is_empty(), "these jobs failed, and their logs say why: {}", failed.join(", "));
    Ok(())
}
