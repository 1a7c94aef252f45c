use super::*;

fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(typed(&LANGUAGE.label(text)), *expected, "{text:?}");
    }
}

#[test]
fn negation_covers_its_list_and_no_more() {
    check(&[
        ("No rib fracture", "fracture=absent"),
        ("No rib fracture.", "fracture=absent"),
        (
            "Without edema, large effusion or fracture",
            "edema=absent pleural_effusion=absent fracture=absent",
        ),
        ("No edema, small effusion", "edema=absent pleural_effusion=present:mild"),
        ("No edema but an effusion", "edema=absent pleural_effusion=present"),
        ("No edema, the heart is enlarged", "cardiomegaly=present edema=absent"),
        ("The edema has resolved", "edema=absent"),
        ("No change in the edema", "edema=present"),
        ("Without interval change of the atelectasis", "atelectasis=present"),
        ("No shadow to suggest pneumonia", "pneumonia=absent"),
    ]);
}

#[test]
fn hedges_and_alternatives_are_uncertain() {
    check(&[
        ("We cannot exclude a fracture", "fracture=uncertain"),
        ("A fracture is not excluded", "fracture=uncertain"),
        ("Mild vascular congestion", "edema=uncertain:mild"),
        ("Possibly an artefact, old fracture", "fracture=present"),
        ("Pneumonia vs. atelectasis", "pneumonia=uncertain atelectasis=uncertain"),
        ("An opacity may represent pneumonia", "lung_opacity=present pneumonia=uncertain"),
    ]);
}

#[test]
fn anatomy_takes_the_description_that_belongs_to_it() {
    check(&[
        (
            "Normal heart size and a widened mediastinum",
            "enlarged_cardiomediastinum=present cardiomegaly=absent",
        ),
        (
            "Heart markedly enlarged, mediastinum normal",
            "enlarged_cardiomediastinum=absent cardiomegaly=present:severe",
        ),
        (
            "Heart, hila and mediastinum look normal",
            "enlarged_cardiomediastinum=absent cardiomegaly=absent",
        ),
        ("The heart is slightly large", "cardiomegaly=present:mild"),
        (
            "Normal heart and large hiatal hernia",
            "cardiomegaly=absent hiatal_hernia=present:severe",
        ),
        ("The heart is not normal", ""),
        ("The heart abuts enlarged lymph nodes", ""),
    ]);
}

#[test]
fn sides_and_severities_go_to_their_own_finding() {
    check(&[
        (
            "Large left pneumothorax and tiny right effusion",
            "pneumothorax=present:left:severe pleural_effusion=present:right:mild",
        ),
        ("Left and right effusions", "pleural_effusion=present:bilateral"),
        ("Small left effusion. Large right effusion.", "pleural_effusion=present:bilateral:severe"),
        (
            "Scarring at the right apex, cardiomegaly",
            "cardiomegaly=present lung_opacity=present:right scarring=present:right",
        ),
        (
            "Left opacity, consistent with pneumonia",
            "lung_opacity=present:left pneumonia=present:left",
        ),
        ("No large left effusion", "pleural_effusion=absent"),
        ("Severe left fracture", "fracture=present:left"),
    ]);
}

#[test]
fn lookalikes_are_no_mention_and_each_finding_stands_alone() {
    check(&[
        ("Pericardial effusion and subcutaneous emphysema", ""),
        ("Degenerative left shoulder", ""),
        ("Scarring. A calcified nodule.", "scarring=present calcified_granuloma=present"),
    ]);
}

#[test]
fn present_beats_uncertain_beats_absent() {
    check(&[
        ("No edema. Possible left edema. No edema.", "edema=uncertain:left"),
        ("Possible left edema. Right edema. Possible edema.", "edema=present:right"),
    ]);
}

#[test]
fn a_whole_report_is_read_without_its_referral() {
    check(&[(
        "INDICATION: PNEUMONIA\nFINDINGS:\n1. NO EDEMA\n2. CARDIOMEGALY\nIMPRESSION: FRACTURE",
        "cardiomegaly=present edema=absent fracture=present",
    )]);
}
