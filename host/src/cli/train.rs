//! What `train` is asked for: one run, one job of a sweep, or all its jobs.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::compute::{self, DeviceChoice};
use crate::recipe::Recipe;
use crate::run::{Run, StageName, sweep};

const SLURM_JOB: &str = "SLURM_ARRAY_TASK_ID";

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Request {
    #[arg(value_name = "RECIPE.toml")]
    recipe: PathBuf,
    /// The folder that holds the recipe's sources
    #[arg(long, value_name = "DIR", required_unless_present = "list_jobs")]
    data: Option<PathBuf>,
    /// The folder for checkpoints, metrics and weights. A sweep's runs go in job-N below it
    #[arg(long, value_name = "RUN", required_unless_present = "list_jobs")]
    out: Option<PathBuf>,
    /// auto, cpu or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Train only these stages
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    only: Vec<StageName>,
    /// Run only this job of the recipe's sweep [default: $SLURM_ARRAY_TASK_ID, or else all]
    #[arg(long, value_name = "N")]
    job: Option<usize>,
    /// Print the sweep's jobs, and train nothing
    #[arg(long)]
    list_jobs: bool,
    /// Draw random numbers on the CPU, so that a GPU's run follows the CPU's. It is slower
    #[arg(long)]
    draw_on_cpu: bool,
}

/// Gives what is to be printed.
pub fn run(request: &Request) -> Result<String> {
    let Request { recipe: file, data, out, device, only, job, list_jobs, draw_on_cpu } = request;
    let name = || file.display().to_string();
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", name()))?;
    let jobs = sweep::jobs(&text).with_context(name)?;
    let no_sweep = || format!("{} has no [sweep]", name());
    let (false, Some(data), Some(out)) = (list_jobs, data, out) else {
        return Ok(sweep::list(&jobs.with_context(no_sweep)?));
    };
    let (text, out) = match jobs {
        None => {
            ensure!(job.is_none(), no_sweep());
            (text, out.clone())
        }
        Some(jobs) => {
            let from_slurm =
                || env::var(SLURM_JOB).ok().map(|number| number.parse().context(SLURM_JOB));
            let Some(number) = job.map(Ok).or_else(from_slurm).transpose()? else {
                return sweep::run_all(&jobs, out, *device).map(|()| String::new());
            };
            let job = jobs
                .get(number)
                .with_context(|| format!("the sweep's jobs are 0 to {}", jobs.len() - 1))?;
            (job.recipe.clone(), sweep::folder(out, number))
        }
    };
    if *draw_on_cpu {
        compute::draw_on_cpu();
    }
    let device = device.announce()?;
    let recipe = Recipe::parse(&text).with_context(name)?;
    let run = Run::start(&out, (recipe, text), file, data)?;
    crate::train::train(&run, only, device, crate::export::gate_graph).map(|()| String::new())
}
