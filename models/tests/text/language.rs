use plainfilm_models::findings::{Modifier, Occurrence, State};

use super::*;

#[test]
fn every_modifier_of_every_finding_is_worded_and_read_back() {
    let mut wrong = Vec::new();
    for id in SCHEME.ids() {
        for group in SCHEME.groups_of(id).filter(|group| group.is_written()) {
            let size = group.millimetres.then(|| Modifier::size(18));
            for word in group.words.iter().copied().chain(size) {
                let raised = [State::Present, State::Uncertain];
                let states =
                    if word == Modifier::RESOLVED { &[State::Absent][..] } else { &raised };
                for &state in states {
                    let first = group.follows.as_ref().map(|_| Modifier::of("rib_1"));
                    let words = Vec::from_iter(first.into_iter().chain([word]));
                    let mut occurrence = SCHEME.with_words(id, &Occurrence::new(state, []), &words);
                    assert!(occurrence.has(&word), "{id} cannot be {word}");
                    occurrence.state = state;
                    let topic = Topic::of(id, occurrence);
                    let own = LANGUAGE.phrasing(&topic, |_| 0);
                    if !LANGUAGE.is_faithful(&topic, &own) {
                        let text = LANGUAGE.prose(&own);
                        wrong.push(format!(
                            "{id}={state}:{word}: {text} {}",
                            typed(&LANGUAGE.label(&text))
                        ));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn any_two_findings_that_are_denied_together_are_read_back() {
    let mut wrong = Vec::new();
    for first in SCHEME.ids() {
        for second in LANGUAGE.denied_with(first).into_iter().skip_while(|&id| id != first).skip(1)
        {
            let topic = Topic::denying([first, second], false);
            let own = LANGUAGE.phrasing(&topic, |_| 0);
            wrong.extend((!LANGUAGE.is_faithful(&topic, &own)).then(|| LANGUAGE.prose(&own)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_faulty_language_is_refused_with_its_cause() {
    for (from, to, cause) in [
        ("[cues]", "[cues", "is not valid"),
        ("format = 3", "format = 4", "it has format 4"),
        ("phrases = \"kyphosis|kyphotic|kyphoscoliosis\"", "", "no phrases for kyphosis"),
        ("\npatchy = \"patchy\"", "", "no phrases for patchy"),
        ("[finding.edema]", "[finding.gout]", "gout, which is not in the scheme"),
        ("phrases = \"cardiomegaly", "phrases = \"(big", "cardiomegaly.phrases has an unclosed"),
        ("say.noun = \"osteopenia\"", "say.noun = \"{noun}\"", "slot noun that fills itself"),
        ("say.noun = \"osteopenia\"", "say.noun = \"{nuon}\"", "osteopenia.say has no slot nuon"),
        (
            "say.noun = \"osteopenia\"",
            "say.noun = \"edema\"",
            "does not say just osteopenia=present",
        ),
    ] {
        let toml = STANDARD_LANGUAGE.replace(from, to);
        let error = Language::parse(&toml, &SCHEME).map(drop).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_language_of_format_2_keeps_its_own_phrases_and_gains_todays_reading() {
    let mut old: toml::Table = STANDARD_LANGUAGE.parse().unwrap();
    old["format"] = 2.into();
    old.remove("syntax");
    old["cues"]["stop"] = "but|there (is|are)|lungs (are|appear|remain)".into();
    old["finding"]["edema"]["phrases"] = "edema|waterlogging".into();
    let language = Language::parse(&old.to_string(), &SCHEME).unwrap();
    let text = "No fracture despite the waterlogging. The heart and lungs are normal.";
    let expected = "edema=present fracture=absent cardiomegaly=absent lung_opacity=absent";
    assert_eq!(language.label(text), findings(expected));
}
