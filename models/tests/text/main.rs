//! Reading and writing reports, through the standard language.

mod compose;
mod faithfulness;
mod free_text;
mod jotting;
mod labeller;
mod language;
mod real_data;
mod review;
mod sentences;
mod typed;
mod writable;

use std::sync::LazyLock;

use plainfilm_models::findings::{Edits, Findings, Scheme};
use plainfilm_models::text::{Language, STANDARD_LANGUAGE, Topic};

static SCHEME: LazyLock<Scheme> = LazyLock::new(Scheme::standard);
static LANGUAGE: LazyLock<Language> =
    LazyLock::new(|| Language::parse(STANDARD_LANGUAGE, &SCHEME).unwrap());

/// Findings as a person types them; the others are omitted.
fn findings(typed: &str) -> Findings {
    let edits = Edits::parse_list(&SCHEME, typed).unwrap();
    edits.applied_to(&SCHEME, &Findings::default())
}

/// The stated findings as a person would type them, in the scheme's order.
fn typed(findings: &Findings) -> String {
    let stated = SCHEME.ids().filter(|&id| findings.state(id).is_stated());
    let typed = stated.map(|id| format!("{id}={}", findings[id]));
    typed.collect::<Vec<_>>().join(" ")
}

fn words(sentence: &str) -> Vec<String> {
    LANGUAGE.sentences(sentence).concat()
}

/// Of one occurrence, or of denials.
fn topic(typed: &str) -> Topic {
    let findings = findings(typed);
    let statements = findings.iter().map(|(id, it)| (id, it.occurrences()[0].clone()));
    Topic { statements: statements.collect(), may_sweep: false }
}
