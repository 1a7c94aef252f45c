use plainfilm_models::findings::State;
use plainfilm_models::text::prose;

use super::*;

#[test]
fn every_phrasing_is_writable_and_says_just_its_finding() {
    for kind in SCHEME.kinds() {
        let statements = LANGUAGE.statements(kind.id);
        let choices = |allowed: bool| if allowed { 4 } else { 1 };
        assert_eq!(
            statements.len(),
            1 + 2 * choices(SCHEME.is_sided(kind.id)) * choices(SCHEME.is_graded(kind.id))
        );
        for finding in statements {
            let phrasings = LANGUAGE.phrasings(kind.id, &finding);
            assert!((2..=3).contains(&phrasings.len()), "{}={finding}", kind.id);
            for words in phrasings {
                let text = prose(std::slice::from_ref(&words));
                assert!(LANGUAGE.is_writable(&words), "{text}");
                assert!(LANGUAGE.swept(&words).is_empty(), "{text}");
                assert_eq!(typed(&LANGUAGE.label(&text)), format!("{}={finding}", kind.id));
            }
        }
        assert!(LANGUAGE.phrasings(kind.id, &State::Undecided.into()).is_empty());
    }
}

#[test]
fn denial_lists_deny_every_two_or_more_of_their_findings() {
    let lists = LANGUAGE.denial_lists();
    assert_eq!(lists.len(), 26 + 4 + 4);
    assert!(lists.contains(&words("No pneumothorax, pleural effusion or pleural thickening")));
    for words in lists {
        assert!(
            LANGUAGE.label_sentence(&words).stated().all(|(_, said)| said.state() == State::Absent)
        );
    }
}

#[test]
fn a_language_needs_none_of_the_keys_that_stored_bundles_lack() {
    let mut source: toml::Table = STANDARD_LANGUAGE.parse().unwrap();
    source["writing"].as_table_mut().unwrap().remove("denial_lists").unwrap();
    source["finding"]["lung_opacity"]["sweeping"]
        .as_table_mut()
        .unwrap()
        .remove("otherwise")
        .unwrap();
    let language = Language::parse(&source.to_string(), &SCHEME).unwrap();
    let report = language.compose(&findings("lung_opacity=absent edema=present"), &[]);
    assert_eq!(report.findings_text, "No lung opacity. Pulmonary edema.");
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
        (
            "otherwise = \"no other lung",
            "otherwise = \"other lung",
            "says just lung_opacity=absent",
        ),
        ("[\"no scoliosis\"", "[\"scoliosis\"", "says just scoliosis=absent"),
        ("[\"no lung opacity\"", "[\"the lungs are clear\"", "says just lung_opacity=absent"),
    ] {
        let toml = STANDARD_LANGUAGE.replace(from, to);
        let error = Language::parse(&toml, &SCHEME).map(drop).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
