use std::convert::Infallible;

use plainfilm_models::anatomy::Flaw;
use plainfilm_models::findings::{Rest, State};
use plainfilm_models::text::{Brief, NormalReport, Prose};

use super::*;

/// In the language's own words.
fn report(brief: &Brief) -> Prose {
    let Ok(report) = LANGUAGE.compose(brief, |it| Ok::<_, Infallible>(LANGUAGE.choose(it, &[])));
    report
}

fn described(given: &str) -> Prose {
    report(&Brief::of(&findings(given)))
}

/// With the rest declared normal.
fn signed_with(given: &str, normal_report: Option<&NormalReport>) -> Prose {
    let mut edits = Edits::parse_list(&SCHEME, given).unwrap();
    let chosen_denials = Brief::of(&findings(given)).chosen_denials;
    edits.rest = Rest::Normal;
    let findings = edits.applied_to(&SCHEME, &Findings::default());
    report(&Brief { chosen_denials, rest_is_normal: true, normal_report, ..Brief::of(&findings) })
}

fn signed(given: &str) -> Prose {
    signed_with(given, None)
}

#[test]
fn the_first_faithful_candidate_is_taken_and_otherwise_the_topic_is_repaired() {
    let topic = topic("pleural_effusion=present:left");
    let candidates = ["Right pleural effusion.", "Left pleural effusion is seen."];
    let candidates = candidates.map(|text| LANGUAGE.sentences(text));
    let own = LANGUAGE.sentences("A left pleural effusion is present.");
    let chosen = LANGUAGE.choose(&topic, &[candidates[0].clone(), own]);
    assert_eq!((&*chosen.text, chosen.repaired), ("A left pleural effusion is present.", false));
    let repaired = LANGUAGE.choose(&topic, &candidates);
    assert_eq!((&*repaired.text, repaired.repaired), ("There is a left pleural effusion.", true));
}

#[test]
fn a_candidate_must_say_everything_once_and_nothing_else() {
    let is_faithful = |given, text| LANGUAGE.is_faithful(&topic(given), &LANGUAGE.sentences(text));
    assert!(is_faithful("edema=present:mild", "Mild pulmonary edema."));
    for text in [
        "Pulmonary edema.",
        "Mild left pulmonary edema.",
        "Possible mild pulmonary edema.",
        "Mild pulmonary edema. No pneumothorax.",
        "Mild pulmonary edema. Mild pulmonary edema.",
        "Mild pulmonary edema. No acute disease.",
    ] {
        assert!(!is_faithful("edema=present:mild", text), "{text}");
    }
    assert!(!is_faithful("scoliosis=present", "There is thoracic scoliosis."));
    assert!(!is_faithful("lung_opacity=absent", "The lungs are clear."));
    assert!(!is_faithful("lung_opacity=absent", "No other lung opacity."));
}

#[test]
fn a_sweeping_sentence_needs_all_that_it_denies_to_be_settled() {
    for (state, permitted) in
        [("absent", true), ("omitted", true), ("undecided", false), ("not_assessed", false)]
    {
        let given = findings(&format!("lung_opacity=absent scarring={state}"));
        assert_eq!(LANGUAGE.topics(&Brief::of(&given))[0].may_sweep, permitted, "{state}");
    }
    assert_eq!(
        described("lung_opacity=absent consolidation=present:left").findings_text,
        "There is consolidation in the left lung. No other lung opacity."
    );
}

#[test]
fn a_report_goes_organ_by_organ_with_what_is_there_first() {
    let report = signed(
        "fracture=present:left:rib:old:multiple pneumothorax=present:right:apical:mild \
         lung_lesion=present:left:upper:8mm:new:recommend_ct support_devices=present:right:picc:svc",
    );
    assert_eq!(
        report.findings_text,
        "A right PICC line ends in the superior vena cava. There is a new 8 mm nodule in the \
         left upper zone. The lungs are otherwise clear. No focal consolidation. There is a small \
         right apical pneumothorax. No pleural effusion. The heart size and mediastinal contours are \
         within normal limits. There are multiple old left rib fractures."
    );
    assert_eq!(
        report.impression,
        "1. Small right apical pneumothorax.\n2. New 8 mm left upper zone nodule. CT is recommended."
    );
}

#[test]
fn a_normal_report_is_short_and_a_site_can_word_it() {
    let report = signed("");
    assert!(report.findings_text.starts_with("The lungs are clear."));
    assert_eq!(report.impression, "No acute cardiopulmonary abnormality.");
    assert!(format!("{} {}", report.findings_text, report.impression).split(' ').count() <= 40);

    let site = NormalReport { findings: "Normal chest.".into(), impression: "Normal.".into() };
    let own = signed_with("edema=absent", Some(&site));
    assert_eq!(
        (&*own.findings_text, &*own.impression),
        ("Normal chest. No pulmonary edema.", "Normal.")
    );
    assert_eq!(signed_with("scarring=present", Some(&site)), signed("scarring=present"));
}

#[test]
fn an_open_question_keeps_its_organ_and_the_study_from_being_called_normal() {
    let report = signed("consolidation=undecided");
    assert!(
        !report.findings_text.contains("clear") && !report.findings_text.contains("consolidation")
    );
    assert_eq!(report.impression, "Undecided and needing a look: consolidation.");
}

#[test]
fn a_models_denials_are_only_the_pertinent_and_never_sweep() {
    let findings: Findings = SCHEME.ids().map(|id| (id, State::Absent)).collect();
    let brief = Brief {
        chosen_denials: [].into(),
        unreviewed: SCHEME.ids().collect(),
        ..Brief::of(&findings)
    };
    assert!(LANGUAGE.topics(&brief).iter().all(|topic| !topic.may_sweep));
    let report = report(&brief);
    assert!(report.worded.iter().eq(&Vec::from_iter(
        findings.iter().map(|(id, _)| id).filter(|id| SCHEME.kind(id).unwrap().pertinent)
    )));
    assert_eq!(
        report.impression,
        "None of the assessed findings was seen. Small nodules are not ruled out."
    );
}

#[test]
fn lungs_that_are_cut_off_are_not_called_otherwise_clear() {
    let edits = Edits::parse_list(&SCHEME, "lung_opacity=present:right rest=normal").unwrap();
    let findings = edits.applied_to(&SCHEME, &Findings::default());
    let says_clear = |limits: &'static [Flaw]| {
        let brief = Brief { rest_is_normal: true, limits, ..Brief::of(&findings) };
        report(&Brief { chosen_denials: [].into(), ..brief }).findings_text.contains("clear")
    };
    assert!(says_clear(&[]) && !says_clear(&[Flaw::SideCutOff]));
}

#[test]
fn what_is_off_the_image_is_stated_and_narrows_the_normal_report() {
    let normal = Edits::parse_list(&SCHEME, "rest=normal").unwrap();
    let findings = normal.applied_to(&SCHEME, &Findings::default());
    let site = NormalReport { findings: "Normal chest.".into(), impression: "Normal.".into() };
    let report = report(&Brief {
        chosen_denials: [].into(),
        rest_is_normal: true,
        limits: &[Flaw::ApexCutOff],
        normal_report: Some(&site),
        ..Brief::of(&findings)
    });
    assert!(report.findings_text.starts_with(
        "The lung apices are not fully included. The included lungs are clear. No consolidation, \
         pleural effusion or pneumothorax is seen in the included chest."
    ));
    assert_eq!(
        report.impression,
        "No acute abnormality in the included chest.\nThe lung apices are not fully included."
    );
}

#[test]
fn a_typed_sentence_replaces_the_generated_one_and_keeps_its_rank() {
    let report =
        signed("pneumothorax=present:left:{a sliver of air at the left apex} cardiomegaly=present");
    assert!(
        report.findings_text.contains(" A sliver of air at the left apex. No pleural effusion.")
    );
    assert_eq!(report.impression, "1. A sliver of air at the left apex.\n2. Cardiomegaly.");
}

#[test]
fn the_impression_leads_with_what_matters() {
    for (given, expected) in [
        (
            "tortuous_aorta=present:mild pleural_effusion=present:left:severe+present:right:mild \
             lung_lesion=present:55mm pneumonia=undecided",
            "1. A 55 mm lung mass.\n2. Large left pleural effusion.\n3. Small right pleural effusion.\n\
             Undecided and needing a look: pneumonia.",
        ),
        ("edema=absent fracture=not_assessed", "None of the assessed findings was seen."),
        ("edema=absent:resolved", "The pulmonary edema has resolved."),
        ("edema=not_assessed", ""),
    ] {
        assert_eq!(described(given).impression, expected);
    }
    assert_eq!(
        signed("fracture=present:old:rib").impression,
        "1. No acute cardiopulmonary abnormality.\n2. Old rib fracture."
    );
}
