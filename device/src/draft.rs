//! `draft`: from files to findings and a report.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};
use plainfilm_models::bundle::{Bundle, Manifest};
use plainfilm_models::decision::StudyScores;
use plainfilm_models::examination::{Examination, Examiner, study_scores};
use plainfilm_models::findings::Edits;
use plainfilm_models::radiograph;
use plainfilm_models::runtime::{Timer, Writer};
use plainfilm_models::text::prose;
use rayon::prelude::{IntoParallelIterator, ParallelIterator};

use crate::answer::{self, Answer};
use crate::inputs::{Input, Inputs};
use crate::output::{self, Output};
use crate::overlay::Overlays;
use crate::record::{Draft, Outcome, Patient, Subject};
use crate::{model, parallel};

#[derive(clap::Args)]
pub struct Arguments {
    /// DICOM, PNG or JPEG files, or folders of them
    #[arg(value_name = "PATH", required_unless_present = "sample")]
    paths: Vec<PathBuf>,
    /// Use the model's own sample image, a composite of many radiographs
    #[arg(long, conflicts_with_all = ["paths", "one_study"])]
    sample: bool,
    /// Change a finding; the text follows
    #[arg(long = "set", value_name = "FINDING", value_delimiter = ',')]
    edits: Vec<String>,
    /// Take all the files as views of one study
    #[arg(long)]
    one_study: bool,
    /// Write an overlay for each present, uncertain or undecided finding into this folder
    #[arg(long, value_name = "DIR")]
    heat_maps: Option<PathBuf>,
    /// Show the patient's name and ID from the DICOM header
    #[arg(long)]
    identify: bool,
    /// What writes the report
    #[arg(long, default_value = "findings")]
    writer: WriterChoice,
    /// Ask TIMER for sentences to add, which takes longer than all the rest
    #[arg(long, overrides_with = "no_suggestions")]
    suggestions: bool,
    /// Do not ask it, which is the default
    #[arg(long)]
    no_suggestions: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: model::Running,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum WriterChoice {
    /// From the findings, and checked against them
    Findings,
    /// Straight from the images, and not checked
    Timer,
}

struct Drafter<'a> {
    manifest: &'a Manifest,
    examiner: Examiner,
    writer: Writer,
    /// `None` if the bundle has none, or nothing asks for it.
    timer: Option<Timer>,
    writer_choice: WriterChoice,
    edits: Edits,
    identify: bool,
    overlays: Option<Overlays>,
}

/// All that can be done for a study without writing anything, and so beside other studies.
struct Worked {
    /// Of the files that failed.
    failures: Vec<Answer>,
    /// `None` if all did.
    answer: Option<Answer>,
    images: Vec<(PathBuf, Examination)>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    parallel::keep_freed_memory();
    let bundle = arguments.model.choice.open()?;
    let manifest = &bundle.manifest;
    let edits = Edits::parse(&manifest.scheme, arguments.edits.iter().map(String::as_str))?;
    let (examiner, writer, timer) =
        load(&bundle, arguments).with_context(|| arguments.model.choice.name())?;
    let drafter = Drafter {
        manifest,
        identify: arguments.identify,
        edits,
        overlays: arguments.heat_maps.as_deref().map(Overlays::create).transpose()?,
        examiner,
        writer,
        timer,
        writer_choice: arguments.writer,
    };
    let mut output = Output::new(manifest, arguments.json);
    if arguments.sample {
        output.give(&drafter.sample(&arguments.model.choice.name())?)?;
    }
    let inputs =
        Inputs::gather(&arguments.paths, arguments.one_study, arguments.heat_maps.as_deref());
    for companion in &inputs.companions {
        output::complain(&format!("{}: skipped, not an image", companion.display()));
    }
    parallel::in_order(
        inputs.found,
        |input| drafter.work_on(input),
        |worked| drafter.give(worked, &mut output),
    )?;
    Ok(output.exit_code())
}

fn load(bundle: &Bundle, arguments: &Arguments) -> Result<(Examiner, Writer, Option<Timer>)> {
    let timer_writes = arguments.writer == WriterChoice::Timer;
    ensure!(
        !timer_writes || bundle.manifest.timer.is_some(),
        "it has no TIMER; use --writer findings"
    );
    let needs_timer = timer_writes || arguments.suggestions;
    thread::scope(|scope| {
        let writers = scope.spawn(|| {
            anyhow::Ok((
                Writer::load(bundle)?,
                if needs_timer { Timer::load(bundle)? } else { None },
            ))
        });
        // The sample checks the known answer to the letter, which holds for f32.
        let examiner = if arguments.sample {
            Examiner::load(bundle)
        } else {
            model::examiner(bundle, arguments.model.runtime)
        }?;
        let (writer, timer) = writers.join().unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok((examiner, writer, timer))
    })
}

fn failure(path: PathBuf, study_uid: Option<String>, cause: &str) -> Answer {
    let outcome = Outcome::Failed(format!("{}: {cause}", path.display()));
    Answer {
        subject: Subject { files: vec![path], study_uid, ..Subject::default() },
        ..outcome.into()
    }
}

impl Drafter<'_> {
    fn sample(&self, model_name: &str) -> Result<Answer> {
        let known = &self.manifest.known_answer;
        let (chest, scores, assessment) = self.examiner.assess_sample(self.manifest)?;
        let report = self.writer.write(&assessment.findings)?.findings_text;
        ensure!(
            known.is_reproduced_by(&assessment.probabilities, &report),
            "{model_name}: on this machine the model does not give its known answer for the sample"
        );
        let draft = self.draft(&scores)?;
        let write = |overlays: &Overlays| {
            overlays.write(Path::new("sample"), known.picture(), &chest, &draft)
        };
        let heat_maps = self.overlays.as_ref().map(write).transpose()?.unwrap_or_default();
        let note =
            format!("Sample: a composite of {} training radiographs, not a patient.", known.films);
        Ok(Answer { notes: vec![note], heat_maps, ..Outcome::Drafted(draft).into() })
    }

    /// A file that fails gets an answer of its own, and the study goes on without it.
    fn work_on(&self, input: Input) -> Worked {
        let (study_uid, files) = match input {
            Input::Study { uid, files } => (uid, files),
            Input::Unreadable { path, cause } => {
                return Worked {
                    failures: vec![failure(path, None, &cause)],
                    answer: None,
                    images: Vec::new(),
                };
            }
        };
        let examine =
            |path: PathBuf| (self.examiner.examine_file(&path).map(|examined| examined.0), path);
        let (mut images, mut unread, mut notes, mut failures) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (examined, path) in files.into_par_iter().map(examine).collect::<Vec<_>>() {
            match examined {
                Ok(examination) => images.push((path, examination)),
                Err(error) => {
                    unread.push(Examination::without_pixels(
                        radiograph::read_tags(&path).ok().flatten(),
                    ));
                    notes.push(format!("Left out {}: {error:#}.", path.display()));
                    failures.push(failure(path, study_uid.clone(), &format!("{error:#}")));
                }
            }
        }
        let Some((first, _)) = images.first() else {
            return Worked { failures, answer: None, images };
        };
        let outcome =
            match study_scores(images.iter().map(|(_, examination)| examination).chain(&unread)) {
                Err(refusal) => Outcome::NotAnalysed(refusal.to_string()),
                Ok(scores) => match self.draft(&scores) {
                    Ok(draft) => Outcome::Drafted(draft),
                    Err(error) => Outcome::Failed(format!("{}: {error:#}", first.display())),
                },
            };
        if outcome.draft().is_ok() {
            notes.extend(images.iter().filter_map(|(path, examination)| {
                answer::note(&path.display().to_string(), examination)
            }));
        }
        let files: Vec<_> = images.iter().map(|(path, _)| path.clone()).collect();
        let patient = if self.identify { patient_in(&files) } else { Patient::default() };
        let answer =
            Answer { subject: Subject { files, study_uid, patient }, notes, ..outcome.into() };
        Worked { failures, answer: Some(answer), images }
    }

    /// Heat maps are written here, in the studies' order, since that decides their names.
    fn give(&self, Worked { failures, answer, images }: Worked, output: &mut Output) -> Result<()> {
        failures.iter().try_for_each(|failure| output.give(failure))?;
        let Some(mut answer) = answer else { return Ok(()) };
        if let Outcome::Drafted(draft) = &answer.outcome {
            match self.write_overlays(&images, draft) {
                Ok(written) => answer.heat_maps = written,
                Err(error) => output.fail(&format!("{error:#}")),
            }
        }
        Ok(output.give(&answer)?)
    }

    fn draft(&self, scores: &StudyScores) -> Result<Draft> {
        let Manifest { scheme, decisions, .. } = self.manifest;
        let draft = answer::draft(
            &self.writer,
            scheme,
            Some(&decisions.assess(scheme, scores)),
            &self.edits,
        )?;
        let Some(timer) = &self.timer else { return Ok(draft) };
        let language = self.writer.language();
        let text = timer.write(scores, language)?;
        Ok(match self.writer_choice {
            WriterChoice::Timer => {
                Draft { report: prose(&text), repaired: false, checked: false, ..draft }
            }
            WriterChoice::Findings => {
                let findings = draft.findings.iter().map(|entry| entry.finding).collect();
                Draft { suggestions: language.suggestions(&findings, &text), ..draft }
            }
        })
    }

    fn write_overlays(
        &self,
        images: &[(PathBuf, Examination)],
        draft: &Draft,
    ) -> Result<Vec<PathBuf>> {
        let mut written = Vec::new();
        let Some(overlays) = &self.overlays else { return Ok(written) };
        for (path, examination) in images {
            if let Some(frontal) = examination.outcome.as_ref().ok().filter(|chest| !chest.lateral)
            {
                // Read again, so that a study never holds more than one full-size picture.
                let picture =
                    radiograph::read(path).with_context(|| path.display().to_string())?.picture;
                written.extend(overlays.write(path, picture, frontal, draft)?);
            }
        }
        Ok(written)
    }
}

/// Nobody, if the files disagree.
fn patient_in(files: &[PathBuf]) -> Patient {
    let tags = files.iter().filter_map(|path| radiograph::read_tags(path).ok().flatten());
    let mut patients = tags.map(|tags| Patient { name: tags.patient_name, id: tags.patient_id });
    let first = patients.next();
    first.filter(|first| patients.all(|other| other == *first)).unwrap_or_default()
}
