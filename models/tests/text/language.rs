use plainfilm_models::findings::State;
use plainfilm_models::text::prose;

use super::*;

#[test]
fn every_phrasing_is_writable_and_says_just_its_finding() {
    for (place, kind) in SCHEME.kinds().iter().enumerate() {
        let statements = LANGUAGE.statements(place);
        let choices = |allowed: bool| if allowed { 4 } else { 1 };
        assert_eq!(statements.len(), 1 + 2 * choices(kind.sided) * choices(kind.graded));
        for finding in statements {
            let phrasings = LANGUAGE.phrasings(place, finding);
            assert!((2..=3).contains(&phrasings.len()), "{}={finding}", kind.id);
            for words in phrasings {
                let text = prose(std::slice::from_ref(&words));
                assert!(LANGUAGE.is_writable(&words), "{text}");
                assert!(LANGUAGE.swept(&words).is_empty(), "{text}");
                assert_eq!(typed(&LANGUAGE.label(&text)), format!("{}={finding}", kind.id));
            }
        }
        assert!(LANGUAGE.phrasings(place, State::Undecided.into()).is_empty());
    }
}

#[test]
fn a_faulty_language_is_refused_with_its_cause() {
    for (from, to, cause) in [
        ("[cues]", "[cues", "is not valid"),
        ("phrases = \"cardiomegaly\"", "", "no phrases for cardiomegaly"),
        ("[finding.edema]", "[finding.oedema]", "no phrases for edema"),
        ("absent = [\"no scoliosis\",", "absent = [] #", "no phrasings for scoliosis"),
        ("[impression]", "[finding.gout]\n[impression]", "gout, which is not in the scheme"),
        (
            "phrases = \"cardiomegaly\"",
            "phrases = \"(big\"",
            "cardiomegaly.phrases has an unclosed",
        ),
        ("[\"no scoliosis\"", "[\"scoliosis\"", "says just scoliosis=absent"),
        ("[\"no lung opacity\"", "[\"the lungs are clear\"", "says just lung_opacity=absent"),
    ] {
        let toml = STANDARD_LANGUAGE.replace(from, to);
        let error = Language::parse(&toml, &SCHEME).map(drop).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
