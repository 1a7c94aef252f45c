//! The CUDA checks, and training speed beside PyTorch's. Without a GPU they run on the CPU, and say so.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use plainfilm_tests::node::tool;
use plainfilm_tests::training::{RECIPE, REFINEMENT, REINFORCEMENT, TIMER, first_loss, workspace};
use plainfilm_tests::{binary, composite, corpus, draft, peer, run};
use tempfile::TempDir;

const STAGES: [&str; 10] = [
    "writer",
    "reconstructor",
    "reinforcement",
    "writer-adapter",
    "gate",
    "teacher",
    "classifier",
    "refinement",
    "generator",
    "adapter",
];
/// cuDNN's convolutions round to TF32.
const LOSS_TOLERANCE: f64 = 0.01;
const BATCH: usize = 24;
const EPOCHS: usize = 3;
const ROUNDS: usize = 2;

struct Bench {
    folder: TempDir,
    /// The peers' PyTorch has the CUDA libraries that `scripts/libtorch` leaves out.
    libraries: String,
}

impl Bench {
    /// Gives its log.
    fn host(&self, arguments: &str) -> String {
        let mut command = binary("plainfilm-host", arguments);
        run(command.current_dir(&self.folder).env("LD_LIBRARY_PATH", &self.libraries))
            .expect_code(0)
            .stderr
    }

    fn train(&self, recipe: &str, options: &str) -> String {
        fs::write(self.folder.path().join("recipe.toml"), recipe).expect("it is written");
        self.host(&format!("train recipe.toml --data data {options}"))
    }

    /// Export compares the graphs in tract with the checkpoint in libtorch.
    fn export(&self, name: &str) {
        self.host(&format!("export {name} --out {name}.bundle"));
        let answer =
            draft("--sample --bundle", [self.folder.path().join(format!("{name}.bundle"))]);
        assert_eq!(answer[0]["status"], "drafted");
    }

    /// Each stage starts from the CPU's earlier stages, and with its random numbers.
    fn compare_losses(&self, recipe: &str, device: &str) -> bool {
        self.train(recipe, "--out cpu --device cpu --draw-on-cpu");
        println!("{:<18}{:>12}{device:>12}", "First loss", "cpu");
        let agrees = |stage: &&str| {
            run(tool(&format!("cp -r cpu {stage}")).current_dir(&self.folder)).expect_code(0);
            let [first, second] =
                ["cpu", stage].map(|run| self.folder.path().join(run).join(stage));
            fs::remove_dir_all(&second).expect("the stage is there");
            self.train(
                recipe,
                &format!("--out {stage} --only {stage} --device {device} --draw-on-cpu"),
            );
            let [first, second] =
                [first, second].map(|it| first_loss(&it).expect("it took a step"));
            let agrees = (first - second).abs() <= LOSS_TOLERANCE * first.abs();
            println!(
                "{stage:<18}{first:>12.5}{second:>12.5}{}",
                if agrees { "" } else { "  DIFFERS" }
            );
            agrees
        };
        STAGES.into_iter().filter(agrees).count() == STAGES.len()
    }

    /// All of B0 at 224 px. The first epoch of each run warms up.
    fn compare_speed(&self, device: &str, precision: &str) {
        let part = |from: &str| RECIPE.find(from).expect("the recipe has it");
        let classifier = RECIPE[part("[classifier]")..]
            .replace(
                "size = 96\nstart_size = 64\nfrozen_stages = 5",
                "size = 224\nstart_size = 224\nfrozen_stages = 0",
            )
            .replace("steadying_share = 0.25", "steadying_share = 0.0")
            .replacen(
                "epochs = 4, batch_size = 8",
                &format!("epochs = {EPOCHS}, batch_size = {BATCH}"),
                1,
            );
        let recipe = format!(
            "seed = 1\nsources = ['nih']\nmixed_precision = {}\n{classifier}",
            precision == "mixed"
        );
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        let number = |text: &str| text.parse::<f64>().ok();
        for round in 0..ROUNDS {
            let log = self.train(
                &recipe,
                &format!("--out {precision}-{round} --only classifier --device {device}"),
            );
            let rate =
                |line: &str| number(line.split_once(" examples a second")?.0.rsplit(' ').next()?);
            ours.extend(log.lines().filter_map(rate).skip(1));
            let mut python = peer("training_speed.py");
            python.arg(self.folder.path().join("data/nih")).args([
                device,
                &BATCH.to_string(),
                &EPOCHS.to_string(),
                precision,
            ]);
            // The allocator's settings that the host makes for itself.
            python.env("MALLOC_MMAP_MAX_", "0").env("MALLOC_TRIM_THRESHOLD_", i32::MAX.to_string());
            theirs
                .extend(run(&mut python).expect_code(0).stdout.lines().filter_map(number).skip(1));
        }
        let [ours, theirs] =
            [ours, theirs].map(|rates| rates.iter().sum::<f64>() / rates.len() as f64);
        println!(
            "{device}, {precision}: {ours:.1} images a second, PyTorch {theirs:.1}, ratio {:.2}",
            ours / theirs
        );
    }
}

fn main() {
    let mut python =
        Command::new(env::var_os("PLAINFILM_PYTHON").expect("it names the interpreter"));
    python.args(["-c", "import torch; print(torch.__path__[0], torch.cuda.device_count())"]);
    let found = run(&mut python).expect_code(0).stdout;
    let (torch, gpus) = found.trim().rsplit_once(' ').expect("it prints both");
    let bench = Bench {
        folder: workspace(""),
        libraries: Path::new(torch).join("lib").display().to_string(),
    };
    let has_gpu = gpus != "0";
    let device = if has_gpu { "cuda:0" } else { "cpu" };
    if !has_gpu {
        println!(
            "NO GPU: CUDA is not checked. What follows holds the CPU against itself and PyTorch."
        );
    }

    let recipe = [RECIPE, REFINEMENT, REINFORCEMENT, TIMER].concat();
    let losses_agree = bench.compare_losses(&recipe, device);
    for (name, is_mixed) in [("f32", false), ("mixed", true)] {
        bench.train(
            &format!("mixed_precision = {is_mixed}\n{recipe}"),
            &format!("--out {name} --device {device}"),
        );
        bench.export(name);
        println!("{device}, {name}: every stage trains, the run exports, and its bundle drafts");
    }

    let (chest, patients) = (composite(), if has_gpu { 1000 } else { 150 });
    corpus::write_nih(
        &bench.folder.path().join("data/nih"),
        &|index| corpus::film(&chest, index),
        patients,
    );
    bench.compare_speed(device, "f32");
    if has_gpu {
        bench.compare_speed(device, "mixed");
    }
    assert!(losses_agree, "a trainer's loss differs from the CPU's");
}
