//! METEOR 1.5 (Denkowski and Lavie 2014), by its authors' own Java scorer.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::r2gen_tokens::Tokens;

pub struct Meteor {
    scorer: Child,
    questions: ChildStdin,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Meteor {
    /// The jar needs its `data/` folder beside it.
    pub fn start(jar: &Path) -> Result<Self> {
        ensure!(jar.is_file(), "there is no METEOR jar at {}", jar.display());
        let mut scorer = Command::new("java")
            .args(["-Xmx2G", "-jar"])
            .arg(jar)
            .args(["-", "-", "-stdio", "-l", "en", "-norm"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("METEOR needs java, which does not start")?;
        let questions = scorer.stdin.take().expect("it is piped");
        let answers = BufReader::new(scorer.stdout.take().expect("it is piped")).lines();
        Ok(Self { scorer, questions, answers })
    }

    /// Of the whole corpus. Tokens hold no bars or line breaks, so they cannot be read as commands.
    pub fn score(&mut self, texts: &[Tokens], references: &[Tokens]) -> Result<f64> {
        let mut evaluation = "EVAL".to_owned();
        for (text, reference) in texts.iter().zip(references) {
            // The scorer cannot parse an empty field.
            let [reference, text] = [reference, text].map(|words| words.join(" ") + " ");
            evaluation += " ||| ";
            evaluation += &self.ask(&format!("SCORE ||| {reference}||| {text}"), 0)?;
        }
        let total = self.ask(&evaluation, texts.len())?;
        total.trim().parse().with_context(|| format!("the METEOR scorer answered {total:?}"))
    }

    fn ask(&mut self, question: &str, skipped_answers: usize) -> Result<String> {
        let answer = writeln!(self.questions, "{question}")
            .ok()
            .and_then(|()| self.answers.nth(skipped_answers));
        Ok(answer.context("the METEOR scorer has stopped")??)
    }
}

impl Drop for Meteor {
    fn drop(&mut self) {
        let _ = self.scorer.kill();
        let _ = self.scorer.wait();
    }
}
