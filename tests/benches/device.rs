//! The device's time and memory. Arguments are files to draft as one study.

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use image::imageops::{FilterType, resize};
use plainfilm_models::examination::Examiner;
use plainfilm_models::runtime::{Timer, Writer};
use plainfilm_models::view::View;
use plainfilm_tests::{binary, composite, default_bundle, in_data, run_with_input};
use serde_json::Value;

const RUNS: usize = 7;
const CALLS: usize = 31;
const LABELLING_PASSES: usize = 20;
const REDRAFTS: usize = 200;

/// Seconds, and peak megabytes.
#[expect(clippy::zombie_processes, reason = "wait4 reaps the child, and gives its memory too")]
fn measure(command: &mut Command) -> (f64, f64) {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn().expect("the program starts");
    let mut status = 1;
    // SAFETY: rusage is plain numbers, and wait4 writes only to the two places that it is given.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    (start.elapsed().as_secs_f64(), usage.ru_maxrss as f64 * 1024.0 / 1e6)
}

fn report(name: &str, command: &mut Command) {
    let mut runs: Vec<_> = (0..RUNS).map(|_| measure(command)).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let peak = runs.iter().map(|run| run.1).fold(0.0, f64::max);
    println!(
        "{name}: median {:.2} s, slowest {:.2} s, peak {peak:.0} MB",
        runs[RUNS / 2].0,
        runs[RUNS - 1].0
    );
}

fn report_call<T>(name: &str, call: impl Fn() -> T) {
    let timed = |_| {
        let start = Instant::now();
        black_box(call());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..CALLS).map(timed).collect();
    times.sort();
    println!("{name}: median {:.1} ms", times[CALLS / 2].as_secs_f64() * 1000.0);
}

fn main() {
    report("draft of the sample", &mut binary("plainfilm", "draft --sample"));
    let files: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if !files.is_empty() {
        report("draft of the given study", binary("plainfilm", "draft --one-study").args(&files));
        report(
            "the same, with no suggestions",
            binary("plainfilm", "draft --one-study --no-suggestions").args(files),
        );
    }
    // After those, since a child's peak is never below its parent's when it starts.
    let folder = tempfile::tempdir().expect("a temporary folder");
    let large = folder.path().join("large.png");
    resize(&composite(), 2500, 3000, FilterType::Triangle)
        .save(&large)
        .expect("the image is written");
    report("draft of a 2,500 x 3,000 PNG", binary("plainfilm", "draft").arg(large));

    let bundle = default_bundle();
    let examiner = Examiner::load(&bundle).expect("the default bundle loads");
    let view = View::of(&bundle.manifest.known_answer.picture(), examiner.view_size);
    report_call("gate, one view", || examiner.gate.sight(&view).expect("the gate runs"));
    report_call("classifier, one view", || {
        examiner.classifier.score(&view).expect("the classifier runs")
    });

    let timer = Timer::load(&bundle).expect("TIMER loads").expect("the default bundle has it");
    let scores = examiner.assess_sample(&bundle.manifest).expect("the sample is scored").1;
    let writer = Writer::load(&bundle).expect("the writer loads");
    report_call("TIMER's text", || timer.write(&scores, writer.language()).expect("TIMER writes"));

    let findings = "cardiomegaly=present:mild pleural_effusion=present:left atelectasis=uncertain:left edema=absent \
                    lung_lesion=absent consolidation=absent pneumothorax=absent fracture=absent scoliosis=absent\n";
    let start = Instant::now();
    run_with_input(&mut binary("plainfilm", "describe --json"), &findings.repeat(REDRAFTS))
        .expect_code(0);
    println!(
        "text for nine findings: mean {:.1} ms",
        start.elapsed().as_secs_f64() * 1000.0 / REDRAFTS as f64
    );
    match env::var_os("PLAINFILM_DATA") {
        Some(_) => report_labelling(),
        None => println!("labelling: skipped, since PLAINFILM_DATA is not set"),
    }
}

fn report_labelling() {
    let split = fs::read(in_data("iu-xray/annotation.json")).expect("IU's split is there");
    let split: Value = serde_json::from_slice(&split).expect("it is JSON");
    let reports = split["train"].as_array().expect("it lists the training studies");
    let line = |study: &Value| {
        study["report"].as_str().unwrap_or_default().replace(['\r', '\n'], " ") + "\n"
    };
    let input = reports.iter().map(line).collect::<String>().repeat(LABELLING_PASSES);
    let start = Instant::now();
    run_with_input(&mut binary("plainfilm-host", "label --json"), &input).expect_code(0);
    let rate = (reports.len() * LABELLING_PASSES) as f64 / start.elapsed().as_secs_f64();
    println!("labelling IU's reports, start included: {rate:.0} a second");
}
