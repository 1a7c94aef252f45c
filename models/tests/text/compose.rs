use plainfilm_models::text::Report;

use super::*;

fn compose(given: &str, candidates: &[&str]) -> Report {
    let candidates: Vec<_> = candidates.iter().map(|text| sentences(text)).collect();
    LANGUAGE.compose(&findings(given), &candidates)
}

fn is_faithful(given: &str, text: &str) -> bool {
    LANGUAGE.is_faithful(&findings(given), &sentences(text))
}

#[test]
fn the_best_faithful_candidate_is_taken_in_the_schemes_order() {
    let report = compose(
        "cardiomegaly=present pleural_effusion=present:left",
        &[
            "Cardiomegaly. Right effusion.",
            "There is a left effusion. Enlarged heart.",
            "Cardiomegaly. Left effusion.",
        ],
    );
    assert_eq!(report.findings_text, "Enlarged heart. There is a left effusion.");
    assert!(!report.repaired);
}

#[test]
fn the_closest_candidate_is_mended() {
    let report = compose(
        "cardiomegaly=present edema=absent pneumothorax=present:left:severe",
        &["Cardiomegaly.", "No edema. Small left pneumothorax. Enlarged heart."],
    );
    assert_eq!(report.findings_text, "Enlarged heart. No edema. Large left pneumothorax.");
    assert!(report.repaired);
    assert!(compose("edema=absent", &[]).repaired);
}

#[test]
fn nothing_stated_gives_no_text() {
    let report = compose("edema=not_assessed", &["No edema."]);
    let empty = Report { findings_text: String::new(), impression: String::new(), repaired: false };
    assert_eq!(report, empty);
}

#[test]
fn a_candidate_must_say_everything_once_and_nothing_else() {
    let given = "edema=present:mild pneumothorax=absent";
    assert!(is_faithful(given, "Mild edema. No pneumothorax."));
    for text in [
        "Mild edema.",
        "Edema. No pneumothorax.",
        "Mild left edema. No pneumothorax.",
        "Possible mild edema. No pneumothorax.",
        "Mild edema. No pneumothorax. No edema.",
        "Mild edema. No pneumothorax. Mild edema.",
        "Mild edema. No pneumothorax. There is no pneumothorax.",
        "Mild edema. No pneumothorax. No acute disease.",
    ] {
        assert!(!is_faithful(given, text), "{text}");
    }
    for state in ["omitted", "undecided", "not_assessed"] {
        let given = format!("pneumothorax=absent fracture={state}");
        assert!(!is_faithful(&given, "No pneumothorax or fracture."), "{state}");
    }
}

#[test]
fn a_sweeping_sentence_needs_all_that_it_denies_to_be_settled() {
    for (text, denied, swept) in [
        ("The lungs are clear.", "lung_opacity", "scarring"),
        ("Clear lungs.", "lung_opacity", "lung_lesion"),
        ("The mediastinum is normal.", "enlarged_cardiomediastinum", "hiatal_hernia"),
    ] {
        for (state, permitted) in [
            ("absent", true),
            ("omitted", true),
            ("present", false),
            ("uncertain", false),
            ("undecided", false),
            ("not_assessed", false),
        ] {
            let given = findings(&format!("{denied}=absent {swept}={state}"));
            assert_eq!(LANGUAGE.permits(&given, &words(text)), permitted, "{text} {state}");
        }
    }
    let report = compose("lung_opacity=absent scarring=undecided", &["The lungs are clear."]);
    assert_eq!(report.findings_text, "No lung opacity.");
}

#[test]
fn an_opacity_is_denied_only_apart_from_those_that_are_reported() {
    let given = "lung_opacity=absent consolidation=present:left pneumothorax=absent";
    let report = compose(given, &["No lung opacity. Left consolidation. No pneumothorax."]);
    assert_eq!(report.findings_text, "Left consolidation. No other lung opacity. No pneumothorax.");
    assert!(report.repaired && is_faithful(given, &report.findings_text));
    assert!(!is_faithful("lung_opacity=absent", "No other lung opacity."));
}

#[test]
fn the_impression_leads_with_what_is_urgent_and_never_says_normal() {
    for (given, expected) in [
        (
            "cardiomegaly=uncertain fracture=present edema=uncertain pneumothorax=present:left \
             scarring=undecided pneumonia=undecided scoliosis=absent",
            "Left pneumothorax. Possible pulmonary edema. Fracture. Possible cardiomegaly. \
             Undecided and needing a look: pneumonia, scarring.",
        ),
        ("edema=absent fracture=not_assessed", "None of the assessed findings was seen."),
        ("edema=absent fracture=undecided", "Undecided and needing a look: fracture."),
    ] {
        assert_eq!(compose(given, &[]).impression, expected);
    }
}
