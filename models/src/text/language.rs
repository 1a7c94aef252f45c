//! How reports are worded. It is data in the bundle, so an update can change it.

use std::collections::BTreeMap;

use super::lexicon::{Phrases, Role};
use super::pattern::{Pattern, Rules};
use super::phrasing::Templates;
use super::sentences;
use super::source::{Entry, ImpressionWording, Source, Sweeping};
use crate::findings::{FindingId, Scheme};

/// The language that the host puts in new bundles. The device uses its bundle's.
pub const STANDARD_LANGUAGE: &str = include_str!("../../data/language.toml");

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LanguageError {
    #[error("the language is not valid: {0}")]
    Malformed(String),
    #[error("the language's {key} {cause}")]
    Pattern { key: String, cause: String },
    #[error("the language has no {what} for {id}")]
    Missing { id: String, what: &'static str },
    #[error("the language speaks of {0}, which is not in the scheme")]
    UnknownFinding(String),
    #[error("the phrasing {sentence:?} is not a writable sentence that says just {finding}")]
    WrongPhrasing { finding: String, sentence: String },
}

/// Reads findings from reports, and decides what a draft may say.
#[derive(Clone, Debug)]
pub(super) struct Grammar {
    pub(super) scheme: Scheme,
    pub(super) lexicon: Phrases<Role>,
    pub(super) sentence: Pattern,
    /// What stands in for a phrase when a real sentence is simplified; often nothing.
    pub(super) plainer: Phrases<String>,
    pub(super) denial_lists: Vec<Vec<String>>,
    pub(super) grades: BTreeMap<String, [String; 3]>,
    pub(super) impression: ImpressionWording,
    /// In the scheme's order.
    pub(super) wordings: Vec<Wording>,
}

/// What is known about one finding, beyond its phrases in the lexicon.
#[derive(Clone, Debug)]
pub(super) struct Wording {
    pub context: Phrases<()>,
    /// A denial with one of these phrases also denies the findings at `swept`.
    pub sweeping: Phrases<()>,
    pub swept: Vec<usize>,
    /// The only denial that may stand beside one of those findings.
    pub otherwise: Option<Vec<String>>,
    pub templates: Templates,
}

impl Grammar {
    /// Pairs of places: a finding, and the wider one that it is part of.
    pub fn parts(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let place = |id: FindingId| self.scheme.position(&id);
        self.scheme.parts().filter_map(move |(part, wider)| Some((place(part)?, place(wider)?)))
    }

    pub fn parse(toml: &str, scheme: &Scheme) -> Result<Self, LanguageError> {
        let mut source: Source = toml::from_str(toml)
            .map_err(|error| LanguageError::Malformed(error.message().into()))?;
        let rules = &source.rules;

        let mut lexicon = Phrases::new();
        for (&cue, text) in &source.cues {
            for phrase in expand(&format!("{cue:?} cue"), text, rules)? {
                lexicon.insert(phrase, Role::Cue(cue));
            }
        }
        let mut wordings = Vec::new();
        for (place, kind) in scheme.kinds().iter().enumerate() {
            let entry = source.finding.remove(&*kind.id).unwrap_or_default();
            add_phrases(&mut lexicon, place, &kind.id, &entry, rules)?;
            wordings.push(Wording::new(&kind.id, entry, scheme, rules)?);
        }
        // The grammar would let a draft speak of it, and no label would show that.
        if let Some(id) = source.finding.into_keys().next() {
            return Err(LanguageError::UnknownFinding(id));
        }

        let mut plainer = Phrases::new();
        let deletions = (&String::new(), &source.writing.deletable);
        for (words, text) in source.writing.plainer.iter().chain([deletions]) {
            for phrase in expand("deletable or plainer words", text, rules)? {
                plainer.insert(phrase, words.clone());
            }
        }

        let language = Self {
            scheme: scheme.clone(),
            lexicon,
            sentence: Pattern::parse(&source.writing.sentence, rules)
                .map_err(|cause| LanguageError::Pattern { key: "sentence".into(), cause })?,
            plainer,
            denial_lists: source.writing.denial_lists,
            grades: source.writing.grades,
            impression: source.impression,
            wordings,
        };
        language.check_repairs()?;
        Ok(language)
    }
}

impl Wording {
    fn new(id: &str, entry: Entry, scheme: &Scheme, rules: &Rules) -> Result<Self, LanguageError> {
        let Entry { context, sweeping, present, uncertain, absent, .. } = entry;
        if present.is_empty() || uncertain.is_empty() || absent.is_empty() {
            return Err(LanguageError::Missing { id: id.into(), what: "phrasings" });
        }
        let Sweeping { phrases, denies, otherwise } = sweeping.unwrap_or_default();
        let place_of = |id: String| scheme.position(&id).ok_or(LanguageError::UnknownFinding(id));
        Ok(Self {
            context: phrase_set(&format!("{id}.context"), &context, rules)?,
            sweeping: phrase_set(&format!("{id}.sweeping"), &phrases, rules)?,
            swept: denies.into_iter().map(place_of).collect::<Result<_, _>>()?,
            otherwise: otherwise.map(|text| sentences(&text).concat()),
            templates: Templates { present, uncertain, absent },
        })
    }
}

fn add_phrases(
    lexicon: &mut Phrases<Role>,
    place: usize,
    id: &str,
    entry: &Entry,
    rules: &Rules,
) -> Result<(), LanguageError> {
    if entry.phrases.trim().is_empty() {
        return Err(LanguageError::Missing { id: id.into(), what: "phrases" });
    }
    for (key, text, role) in [
        ("phrases", &entry.phrases, Role::Name(place)),
        ("suggestions", &entry.suggestions, Role::Suggestion(place)),
        ("denials", &entry.denials, Role::Denial(place)),
        ("hints", &entry.hints, Role::Hint(place)),
        ("sites", &entry.sites, Role::Site(place)),
        ("wider_sites", &entry.wider_sites, Role::WiderSite(place)),
        ("signs", &entry.signs, Role::Sign(place)),
    ] {
        for phrase in expand(&format!("{id}.{key}"), text, rules)? {
            lexicon.insert(phrase, role);
        }
    }
    Ok(())
}

fn phrase_set(key: &str, text: &str, rules: &Rules) -> Result<Phrases<()>, LanguageError> {
    let mut set = Phrases::new();
    for phrase in expand(key, text, rules)? {
        set.insert(phrase, ());
    }
    Ok(set)
}

fn expand(key: &str, text: &str, rules: &Rules) -> Result<Vec<Vec<String>>, LanguageError> {
    Pattern::parse(text, rules)
        .and_then(|pattern| pattern.phrases())
        .map_err(|cause| LanguageError::Pattern { key: key.into(), cause })
}
