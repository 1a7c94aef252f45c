//! `draft`: from files to findings and a report.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use plainfilm_models::draft::{Draft, Outcome, Record};
use plainfilm_models::findings::Edits;
use plainfilm_models::reading::{Analysis, study_scores};
use plainfilm_models::{Model, Parts, radiograph};
use rayon::prelude::{IntoParallelIterator, ParallelIterator};

use super::answer::Answer;
use super::drawings;
use super::image_folder::ImageFolder;
use super::inputs::{Input, Inputs};
use super::json::{Patient, Subject};
use super::model::Running;
use super::output::Output;
use super::parallel;
use super::typed_findings::Preview;
use crate::log::complain;
use crate::model;

#[derive(clap::Args)]
pub struct Arguments {
    /// DICOM, PNG or JPEG files, or folders of them
    #[arg(value_name = "PATH", required_unless_present = "sample")]
    paths: Vec<PathBuf>,
    /// Use the model's own sample image, a composite of many radiographs
    #[arg(long, conflicts_with_all = ["paths", "one_study"])]
    sample: bool,
    /// Change a finding; the text follows
    #[arg(long = "set", value_name = "FINDING")]
    edits: Vec<String>,
    /// Take all the files as views of one study
    #[arg(long)]
    one_study: bool,
    /// Write an overlay for each present, uncertain or undecided finding into this folder
    #[arg(long, value_name = "DIR")]
    heat_maps: Option<PathBuf>,
    /// Write the outlines of the heart and each lung into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "sample")]
    masks: Option<PathBuf>,
    /// Show the patient's name and ID from the DICOM header
    #[arg(long)]
    identify: bool,
    /// What writes the report
    #[arg(long, default_value = "findings")]
    writer: WriterChoice,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: Running,
    #[command(flatten)]
    preview: Preview,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum WriterChoice {
    /// From the findings, and checked against them
    Findings,
    /// Straight from the images, and not checked
    Timer,
}

/// One call of the command.
struct Batch<'a> {
    arguments: &'a Arguments,
    model: Model,
    edits: Edits,
    heat_maps: Option<ImageFolder>,
    masks: Option<ImageFolder>,
}

/// All that can be done for a study without writing anything, and so beside other studies.
#[derive(Default)]
struct Worked {
    /// Of the files that failed.
    failures: Vec<Answer>,
    /// `None` if all did.
    answer: Option<Answer>,
    images: Vec<(PathBuf, Analysis)>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    parallel::keep_freed_memory();
    let batch = Batch::new(arguments)?;
    let mut output = Output::new(arguments.json);
    if arguments.sample {
        output.give(&batch.sample()?)?;
    }
    let own_output = arguments.heat_maps.iter().chain(&arguments.masks);
    let inputs = Inputs::gather(&arguments.paths, arguments.one_study, own_output);
    for companion in &inputs.companions {
        complain(&format!("{}: skipped, not an image", companion.display()));
    }
    parallel::in_order(
        inputs.found,
        |input| batch.work_on(input),
        |worked| batch.give(worked, &mut output),
    )?;
    Ok(output.exit_code())
}

impl Arguments {
    fn needs_timer(&self) -> bool {
        self.writer == WriterChoice::Timer
    }
}

impl<'a> Batch<'a> {
    fn new(arguments: &'a Arguments) -> Result<Self> {
        let runtime = arguments.model.runtime;
        let (file, parts) = (
            arguments.model.choice.file(),
            Parts { timer: arguments.needs_timer(), ..Parts::DRAFTING },
        );
        let model = arguments.preview.with_site_wording(model::open(file, runtime, parts)?)?;
        ensure!(
            arguments.masks.is_none() || model.manifest().gate.anatomy.is_some(),
            "{}: it draws no outlines, so leave --masks out",
            model::name(file)
        );
        ensure!(
            arguments.writer != WriterChoice::Timer || model.manifest().timer.is_some(),
            "{}: it has no TIMER; use --writer findings",
            model::name(file)
        );
        Ok(Self {
            edits: arguments.preview.edits(&model, &arguments.edits.join(" "))?,
            heat_maps: arguments.heat_maps.as_deref().map(ImageFolder::create).transpose()?,
            masks: arguments.masks.as_deref().map(ImageFolder::create).transpose()?,
            arguments,
            model,
        })
    }

    fn sample(&self) -> Result<Answer> {
        let known = &self.model.manifest().known_answer;
        let sample =
            self.model.sample().with_context(|| model::name(self.arguments.model.choice.file()))?;
        let mut answer =
            Answer::new(Subject::default(), self.record(&[("sample".to_owned(), &sample)]));
        let note =
            format!("Sample: a composite of {} training radiographs, not a patient.", known.images);
        answer.record.notes.push(note);
        if let (Some(folder), Some(view), Ok(draft)) =
            (&self.heat_maps, sample.frontal(), answer.record.outcome.draft())
        {
            answer.heat_maps =
                drawings::heat_maps(folder, Path::new("sample"), known.image(), view, draft)?;
        }
        Ok(answer)
    }

    fn failure(&self, path: &Path, study_uid: Option<String>, cause: &str) -> Answer {
        let subject = Subject { files: vec![path.to_owned()], study_uid, ..Subject::default() };
        let outcome = Outcome::Failed(format!("{}: {cause}", path.display()));
        Answer { subject, ..Answer::bare(&self.model, outcome) }
    }

    /// A file that fails gets an answer of its own, and the study goes on without it.
    fn work_on(&self, input: Input) -> Worked {
        let (study_uid, files) = match input {
            Input::Study { uid, files } => (uid, files),
            Input::Unreadable { path, cause } => {
                return Worked {
                    failures: vec![self.failure(&path, None, &cause)],
                    ..Worked::default()
                };
            }
        };
        let analyser = self.model.analyser().expect("it was loaded");
        let analyse = |path: PathBuf| {
            let analysis = analyser.analyse_file(&path).0;
            (path, analysis)
        };
        let images: Vec<_> = files.into_par_iter().map(analyse).collect();
        let (mut files, mut failures) = (Vec::new(), Vec::new());
        for (path, analysis) in &images {
            match &analysis.failure {
                Some(cause) => failures.push(self.failure(path, study_uid.clone(), cause)),
                None => files.push(path.clone()),
            }
        }
        let Some(first) = files.first() else { return Worked { failures, answer: None, images } };
        let named = images.iter().map(|(path, analysis)| (path.display().to_string(), analysis));
        let mut record = self.record(&named.collect::<Vec<_>>());
        if let Outcome::Failed(cause) = &mut record.outcome {
            *cause = format!("{}: its study has no draft: {cause}", first.display());
        }
        let patient = if self.arguments.identify { patient_in(&files) } else { Patient::default() };
        let answer = Answer::new(Subject { files, study_uid, patient }, record);
        Worked { failures, answer: Some(answer), images }
    }

    fn record(&self, images: &[(String, &Analysis)]) -> Record {
        let mut record = self.model.draft_study(images, &self.edits);
        if let Ok(draft) = record.outcome.draft()
            && self.arguments.needs_timer()
        {
            let failed = |error| Outcome::Failed(format!("{error:#}"));
            record.outcome =
                self.with_timer(draft.clone(), images).map_or_else(failed, Outcome::Drafted);
        }
        record
    }

    fn with_timer(&self, draft: Draft, images: &[(String, &Analysis)]) -> Result<Draft> {
        let text = self.model.timer_text(&study_scores(images.iter().map(|image| image.1))?)?;
        Ok(draft.written_by_timer(&text))
    }

    /// Images are drawn here, in the studies' order, since that decides their names.
    fn give(&self, Worked { failures, answer, images }: Worked, output: &mut Output) -> Result<()> {
        failures.iter().try_for_each(|failure| output.give(failure))?;
        let Some(mut answer) = answer else { return Ok(()) };
        if let Err(error) = self.draw(&images, &mut answer) {
            output.fail(&format!("{error:#}"));
        }
        Ok(output.give(&answer)?)
    }

    fn draw(&self, images: &[(PathBuf, Analysis)], answer: &mut Answer) -> Result<()> {
        let is_wanted = self.heat_maps.is_some() || self.masks.is_some();
        let Some(draft) = answer.record.outcome.draft().ok().filter(|_| is_wanted) else {
            return Ok(());
        };
        for (path, view) in images.iter().filter_map(|(path, it)| Some((path, it.frontal()?))) {
            // Read again, so that a study never holds more than one full-size image.
            let image = radiograph::read_shown(path).with_context(|| path.display().to_string())?;
            if let Some(folder) = &self.masks {
                answer.masks.extend(drawings::masks(folder, path, &image, view)?);
            }
            if let Some(folder) = &self.heat_maps {
                answer.heat_maps.extend(drawings::heat_maps(folder, path, image, view, draft)?);
            }
        }
        Ok(())
    }
}

/// Nobody, if the files disagree.
fn patient_in(files: &[PathBuf]) -> Patient {
    let tags = files.iter().filter_map(|path| radiograph::read_tags(path).ok().flatten());
    let mut patients = tags.map(|tags| Patient { name: tags.patient_name, id: tags.patient_id });
    let first = patients.next();
    first.filter(|first| patients.all(|other| other == *first)).unwrap_or_default()
}
