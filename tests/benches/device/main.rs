//! The device's time and memory on full-size DICOM, beside its peers'.

mod measure;

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use plainfilm_models::findings::Edits;
use plainfilm_models::image::InputImage;
use plainfilm_models::reading::study_scores;
use plainfilm_models::{Model, Parts, radiograph};
use plainfilm_tests::node::Site;
use plainfilm_tests::{binary, default_bundle, in_data, peer, run_with_input};
use serde_json::{Map, Value, json};

use self::measure::{Measured, median};

const STUDIES: usize = 50;
const ROUNDS: usize = 5;
const LABELLING_PASSES: usize = 20;

/// A program that drafts or scores the folder that it is given.
struct Contender {
    name: String,
    command: Box<dyn Fn(PathBuf) -> Command>,
}

fn main() {
    let site = studies();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let ours = |folder| {
        let mut command = binary("plainfilm", "draft --json");
        command.arg(folder);
        command
    };
    let mut contenders = vec![Contender { name: "Plainfilm".to_owned(), command: Box::new(ours) }];
    for (name, workers) in
        ["onnxruntime", "pytorch"].into_iter().flat_map(|name| [(name, 1), (name, cores)])
    {
        let graphs = site.path("");
        let command = move |folder| {
            let mut command = peer("speed.py");
            command.args([name, &workers.to_string()]).arg(folder).arg(&graphs);
            command
        };
        contenders.push(Contender {
            name: format!("{name}, {workers} at once"),
            command: Box::new(command),
        });
    }
    compare(&site, &contenders);
    stages(&site);
    labelling();
}

/// One real study's two views, enlarged, under many UIDs.
fn studies() -> Site {
    let (site, mut files) = (Site::new(""), Map::new());
    for study in 0..STUDIES {
        fs::create_dir_all(site.path(&format!("studies/{study}"))).expect("a folder");
        for view in ["1001", "2001"] {
            let image = in_data(&format!("full-size/CXR1000_IM-0003-{view}.png"));
            let tags = json!({"image": image, "size": [2500, 3000], "StudyInstanceUID": format!("2.25.{}", study + 1)});
            files.insert(format!("studies/{study}/{view}.dcm"), tags);
        }
    }
    site.make(files.into());
    let bundle = default_bundle();
    for name in ["gate", "classifier"] {
        site.write(&format!("{name}.onnx"), bundle.graph(name).expect("the bundle has it"));
    }
    site
}

/// Once warm. A peer gives its own figure; ours is the folder's time less that of its first study.
fn milliseconds_an_image([folder, study]: &[Measured; 2]) -> f64 {
    if let Ok(figures) = serde_json::from_str::<Value>(&folder.stdout) {
        let figure = |name: &str| figures[name].as_f64().expect("the peer gives it");
        return 1000.0 * figure("seconds") / figure("images");
    }
    assert_eq!(folder.stdout.matches(r#""status":"drafted""#).count(), STUDIES);
    1000.0 * (folder.seconds - study.seconds) / (2 * (STUDIES - 1)) as f64
}

/// In turns, so that a busy spell of the machine falls on all alike.
fn compare(site: &Site, contenders: &[Contender]) {
    let mut runs: Vec<Vec<[Measured; 2]>> = contenders.iter().map(|_| Vec::new()).collect();
    for _ in 0..ROUNDS {
        for (Contender { command, .. }, runs) in contenders.iter().zip(&mut runs) {
            runs.push(
                ["studies", "studies/0"].map(|it| measure::process(&mut command(site.path(it)))),
            );
        }
    }
    println!(
        "| | {STUDIES} studies, start included | An image, warm | Ours over its, warm | One study, cold |"
    );
    let pace = |runs: &[[Measured; 2]]| median(runs.iter().map(milliseconds_an_image));
    for (Contender { name, .. }, own) in contenders.iter().zip(&runs) {
        let [folder, study] = [0, 1].map(|part| {
            let peak = own.iter().map(|run| run[part].megabytes).fold(0.0, f64::max);
            format!("{:.2} s, {peak:.0} MB", median(own.iter().map(|run| run[part].seconds)))
        });
        println!(
            "| {name} | {folder} | {:.1} ms | {:.2} | {study} |",
            pace(own),
            pace(&runs[0]) / pace(own)
        );
    }
    println!("\nEach stage of one view, in ms");
    for (Contender { name, .. }, own) in contenders.iter().zip(&runs).skip(1) {
        let figures: Value = serde_json::from_str(&own[0][0].stdout).expect("the peer prints JSON");
        let stages = figures["stages"].as_object().expect("it has stages").iter();
        print_stages(
            name,
            stages.map(|(stage, time)| (stage.as_str(), time.as_f64().expect("a time"))),
        );
    }
}

fn print_stages<'a>(name: &str, stages: impl IntoIterator<Item = (&'a str, f64)>) {
    let stages: Vec<_> =
        stages.into_iter().map(|(stage, time)| format!("{stage} {time:.1}")).collect();
    println!("{name:<26}{}", stages.join(", "));
}

fn stages(site: &Site) {
    let model = Model::new(default_bundle());
    let files = ["1001", "2001"].map(|view| site.path(&format!("studies/0/{view}.dcm")));
    model.load(Parts::ALL).expect("the default bundle loads");
    let analyser = model.analyser().expect("it was loaded");
    let read = || radiograph::read(&files[0]).expect("the file reads").picture;
    let (picture, size) = (read(), analyser.input_size);
    let view = InputImage::of(&picture, size);
    let scores = || {
        let analyse = |file: &PathBuf| analyser.analyse_file(file).0;
        let views = thread::scope(|scope| {
            let lateral = scope.spawn(|| analyse(&files[1]));
            [analyse(&files[0]), lateral.join().expect("it does not panic")]
        });
        study_scores(views.iter()).expect("it is a chest")
    };
    let write = |scores: &_| model.draft(scores, &Edits::default()).expect("the writer runs");
    let scored = scores();
    print_stages(
        "Plainfilm, one thread",
        [
            ("read", measure::call(read)),
            ("shrink", measure::call(|| InputImage::of(&picture, size))),
            ("gate", measure::call(|| analyser.gate.check(&view).expect("the gate runs"))),
            ("classifier", measure::call(|| analyser.classifier.score(&view).expect("it runs"))),
            ("a study's report", measure::call(|| write(&scored))),
        ],
    );
    println!(
        "\nOne two-view study, warm, from files to report: {:.0} ms",
        measure::call(|| write(&scores()))
    );
    let suggesting = measure::call(|| model.timer_text(&scored).expect("TIMER writes"));
    println!("TIMER's text, if asked for: {suggesting:.0} ms");
}

fn labelling() {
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
    println!("Labelling IU's reports, start included: {rate:.0} a second");
}
