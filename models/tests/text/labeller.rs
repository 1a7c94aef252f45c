use plainfilm_models::findings::FindingId;

use super::*;

/// Every case is tried, so that one run shows all that is wrong.
fn check(cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found = typed(&LANGUAGE.label(text));
        (found != typed(&findings(expected))).then(|| format!("{text:?} gave {found}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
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
        ("No shadow to suggest pneumonia", "pneumonia=absent"),
        ("Effusion was excluded", "pleural_effusion=absent"),
        ("Pneumonia is ruled out", "pneumonia=absent"),
        ("Pneumonia has not been ruled out", "pneumonia=uncertain"),
        ("Not just atelectasis but also pneumonia", "atelectasis=present pneumonia=present"),
        ("No acute bony abnormality", "fracture=absent"),
    ]);
}

#[test]
fn hedges_and_alternatives_are_uncertain() {
    check(&[
        ("We cannot exclude a fracture", "fracture=uncertain"),
        ("A fracture is not excluded", "fracture=uncertain"),
        ("Possibly an artefact, old fracture", "fracture=present:old"),
        ("Pneumonia vs. atelectasis", "pneumonia=uncertain atelectasis=uncertain"),
        ("An opacity may represent pneumonia", "lung_opacity=present pneumonia=uncertain"),
        ("? RUL mass", "lung_lesion=uncertain:right:upper_lobe:mass"),
        ("Opacity, ?atelectasis", "lung_opacity=present atelectasis=uncertain"),
        ("Left effusion?", "pleural_effusion=uncertain:left"),
    ]);
}

#[test]
fn a_templates_headings_take_their_answers() {
    check(&[
        ("Effusion: None.", "pleural_effusion=absent"),
        ("EDEMA: NONE SEEN", "edema=absent"),
        ("Fracture: N. Edema: Y.", "fracture=absent edema=present"),
        ("Fracture - no", "fracture=absent"),
        ("Fracture? No.", "fracture=absent"),
        ("Fracture = negative", "fracture=absent"),
        ("Pleural effusion\tNo", "pleural_effusion=absent"),
        ("PTX -ve", "pneumothorax=absent"),
        ("Pneumothorax absent", "pneumothorax=absent"),
        ("Pneumothorax:\nNone\nEdema:\nMild", "pneumothorax=absent edema=present:mild"),
        ("Pneumothorax: No\nEdema: Yes", "pneumothorax=absent edema=present"),
        ("Edema: no, Effusion: yes, right", "edema=absent pleural_effusion=present:right"),
        ("Edema: small Pleural effusion: none", "edema=present:mild pleural_effusion=absent"),
        ("Edema: No Pleural effusion: No", "edema=absent pleural_effusion=absent"),
        ("Pneumothorax: There is no pneumothorax.", "pneumothorax=absent"),
        ("Pneumothorax: no definite evidence", "pneumothorax=absent"),
        ("Pneumothorax: possible", "pneumothorax=uncertain"),
        ("Atelectasis/consolidation: nil", "atelectasis=absent consolidation=absent"),
        ("Lines and tubes: None. Heart: Normal.", "support_devices=absent cardiomegaly=absent"),
        (
            "Heart: enlarged Mediastinum: normal",
            "cardiomegaly=present enlarged_cardiomediastinum=absent",
        ),
        ("Pneumothorax: N/A. Effusion:", ""),
        ("Effusion: no change", "pleural_effusion=present:unchanged"),
        ("Effusion: resolved", "pleural_effusion=absent:resolved"),
        ("Small effusion - no pneumothorax", "pleural_effusion=present:mild pneumothorax=absent"),
        ("Effusion without loculation", "pleural_effusion=present"),
    ]);
}

#[test]
fn shorthand_reads_as_its_plain_words() {
    check(&[
        ("Lg R PTX", "pneumothorax=present:right:severe"),
        ("small Lt effusion", "pleural_effusion=present:left:mild"),
        ("Bilat. effs, L>R", "pleural_effusion=present:bilateral"),
        ("RML consol w/o eff", "consolidation=present:right:middle_lobe pleural_effusion=absent"),
        ("r/o PNA", "pneumonia=uncertain"),
        ("Old # R clavicle", "fracture=present:right:clavicle:old"),
        ("CTR within normal limits", "cardiomegaly=absent"),
        ("NG tube & CVC", "support_devices=present:enteric_tube+present:central_line"),
    ]);
}

#[test]
fn change_is_read_and_only_a_whole_resolution_denies() {
    check(&[
        ("The edema has resolved", "edema=absent:resolved"),
        (
            "Interval removal of the left chest tube",
            "support_devices=absent:left:chest_drain:resolved",
        ),
        ("No change in the edema", "edema=present:unchanged"),
        ("The edema has not resolved", "edema=present:unchanged"),
        ("Without interval change of the atelectasis", "atelectasis=present:unchanged"),
        ("The effusion has almost resolved", "pleural_effusion=present:improved"),
        ("Incomplete resolution of pneumonia", "pneumonia=present:improved"),
        ("Slightly smaller effusion", "pleural_effusion=present:improved"),
        (
            "Pneumothorax resolved. Drain removed.",
            "pneumothorax=absent:resolved support_devices=absent:resolved",
        ),
        (
            "Effusion and resolved pneumothorax",
            "pleural_effusion=present pneumothorax=absent:resolved",
        ),
        ("Not much change in the edema", "edema=present:unchanged"),
        ("The effusion is no larger", "pleural_effusion=present:unchanged"),
        ("Worsening edema", "edema=present:worse"),
        ("Large PTX not seen on the prior study", "pneumothorax=present:severe:new"),
        ("Resolved edema and new pneumothorax", "edema=absent:resolved pneumothorax=present:new"),
    ]);
}

#[test]
fn what_is_not_about_this_image_is_not_stated() {
    check(&[
        ("H/O pneumonia", ""),
        ("Clinical information: fall, ?fracture\nFindings: edema", "edema=present"),
        ("Reason for exam: cough. Pneumonia? Edema.", "edema=present"),
        ("A fold simulates a pneumothorax", ""),
        ("No pneumothorax on the prior study", ""),
        ("A chest drain is advised", ""),
        ("Left pneumothorax - chest drain advised", "pneumothorax=present:left"),
        ("Right effusion drainage is recommended by the team", "pleural_effusion=present:right"),
        ("Cannot assess for cardiomegaly", ""),
        ("Follow up to ensure resolution of the pneumonia", "pneumonia=present"),
        ("CT is needed to exclude a mass", "lung_lesion=uncertain:mass"),
        ("Recommend CT for the nodule", "lung_lesion=present:nodule:recommend_ct"),
        ("Right mass. CT is recommended.", "lung_lesion=present:right:mass:recommend_ct"),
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
            "enlarged_cardiomediastinum=absent cardiomegaly=absent hilar_enlargement=absent",
        ),
        ("The heart is slightly large", "cardiomegaly=present:mild"),
        ("Heart size is borderline enlarged", "cardiomegaly=present:borderline"),
        (
            "Normal heart and large hiatal hernia",
            "cardiomegaly=absent hiatal_hernia=present:severe",
        ),
        ("The heart is not normal", ""),
        ("The heart abuts enlarged lymph nodes", "lymphadenopathy=present"),
    ]);
}

#[test]
fn modifiers_go_to_their_own_occurrence() {
    check(&[
        (
            "Large left pneumothorax and tiny right effusion",
            "pneumothorax=present:left:severe pleural_effusion=present:right:mild",
        ),
        ("Left effusion, none on the right", "pleural_effusion=present:left"),
        ("Nodule of 1,5 cm", "lung_lesion=present:15mm"),
        ("Left and right effusions", "pleural_effusion=present:bilateral"),
        (
            "Large right and small left effusions",
            "pleural_effusion=present:right:severe+present:left:mild",
        ),
        (
            "Small left effusion. Large right effusion.",
            "pleural_effusion=present:left:mild+present:right:severe",
        ),
        (
            "Atelectasis in the right upper lobe and left base",
            "atelectasis=present:right:upper_lobe+present:left:lower",
        ),
        (
            "Scarring at the right apex, cardiomegaly",
            "cardiomegaly=present scarring=present:right:apical",
        ),
        (
            "Left basal opacity, consistent with pneumonia",
            "lung_opacity=present:left:lower pneumonia=present:left:lower",
        ),
        ("A 1.2 x 2.5 cm lingular nodule", "lung_lesion=present:left:lingula:25mm"),
        ("Mass measuring 45mm, right hilum", "lung_lesion=present:right:hilar:45mm"),
        ("Right PICC with its tip in the SVC", "support_devices=present:right:picc:svc"),
        (
            "ETT 3 cm above the carina",
            "support_devices=present:endotracheal_tube:above_carina:30mm",
        ),
        ("The NG tube is malpositioned", "misplaced_tube=present:enteric_tube"),
        ("Effusion beside a small lymph node", "pleural_effusion=present"),
        ("No large left effusion", "pleural_effusion=absent"),
        ("Severe left fracture", "fracture=present:left"),
    ]);
}

#[test]
fn lookalikes_are_told_apart() {
    check(&[
        (
            "Pericardial effusion and subcutaneous emphysema",
            "pericardial_effusion=present subcutaneous_emphysema=present",
        ),
        ("Degenerative left shoulder", "arthritis=present:left"),
        ("A calcified left apical nodule", "calcified_granuloma=present:left:apical"),
        (
            "Calcified hilar nodes, tortuous aorta",
            "calcified_lymph_nodes=present:hilar tortuous_aorta=present",
        ),
    ]);
}

#[test]
fn a_denial_does_not_reach_what_the_sentence_takes_for_granted() {
    check(&[
        ("No edema in spite of the effusion", "edema=absent pleural_effusion=present"),
        ("No fracture to explain right pneumothorax", "fracture=absent pneumothorax=present:right"),
        ("No cavity within the consolidation", "cavity=absent consolidation=present"),
        ("No displacement of the rib fracture", "fracture=present:rib"),
        (
            "The drain has not relieved the pneumothorax",
            "support_devices=present pneumothorax=present",
        ),
        (
            "No effusion post chest drain insertion",
            "pleural_effusion=absent support_devices=present:chest_drain",
        ),
        (
            "No decrease in the effusion or the edema",
            "pleural_effusion=present:unchanged edema=present",
        ),
        ("Possible cavity in the mass", "cavity=uncertain lung_lesion=present:mass"),
        ("No vessels at the apex, in keeping with pneumothorax", "pneumothorax=present:apical"),
        // These are all within its reach.
        ("No post biopsy pneumothorax", "pneumothorax=absent"),
        ("No sign of the earlier pneumothorax", "pneumothorax=absent"),
        ("No evidence on this film of pneumothorax", "pneumothorax=absent"),
        ("No edema in either lung or effusion", "edema=absent pleural_effusion=absent"),
        ("No acute, displaced fracture is seen", "fracture=absent"),
        (
            "The fracture is not associated with a pneumothorax",
            "fracture=present pneumothorax=absent",
        ),
    ]);
}

#[test]
fn each_clause_has_its_own_verdict() {
    check(&[
        ("Edema is present and pneumothorax is not seen", "edema=present pneumothorax=absent"),
        ("No edema and the effusion has increased", "edema=absent pleural_effusion=present:worse"),
        ("No edema, effusion unchanged", "edema=absent pleural_effusion=present:unchanged"),
        ("No edema, heart enlarged", "edema=absent cardiomegaly=present"),
        ("No edema the lungs are hyperinflated", "edema=absent hyperinflation=present"),
        (
            "Edema, effusion and fracture are not seen",
            "edema=absent pleural_effusion=absent fracture=absent",
        ),
        ("The pneumothorax, which was small, has resolved", "pneumothorax=absent:resolved"),
        (
            "The effusion around the drain has resolved",
            "pleural_effusion=absent:resolved support_devices=present",
        ),
        ("After drainage the effusion has resolved", "pleural_effusion=absent:resolved"),
        ("A mass, which is not seen on the lateral view", "lung_lesion=present:mass"),
        (
            "The left effusion has grown, while the right has shrunk",
            "pleural_effusion=present:left:worse+present:right:improved",
        ),
        ("The heart and lungs are normal", "cardiomegaly=absent lung_opacity=absent"),
        (
            "Masses in both lungs, heart normal",
            "lung_lesion=present:bilateral:mass cardiomegaly=absent",
        ),
    ]);
}

#[test]
fn a_negated_verb_denies_or_doubts() {
    check(&[
        ("We didn\u{2019}t find an effusion", "pleural_effusion=absent"),
        ("I don't think there's any edema", "edema=absent"),
        ("A fracture can\u{2019}t be confidently ruled out", "fracture=uncertain"),
        ("This view would not exclude edema", "edema=uncertain"),
        ("Edema is not convincingly demonstrated", "edema=absent"),
        ("It is possible that there is edema", "edema=uncertain"),
    ]);
}

#[test]
fn what_is_supposed_past_or_explained_away_is_not_stated() {
    check(&[
        ("If there is concern for a fracture, obtain rib views", ""),
        ("Repeat the film should edema recur", ""),
        ("Refer if the effusion persists", "pleural_effusion=present"),
        ("Her brother has pneumonia", ""),
        ("The previous film showed edema", ""),
        (
            "The effusion was large on the prior film but is now small",
            "pleural_effusion=present:mild",
        ),
        ("The opacity is due to overlying clothing", ""),
        ("The mass is probably a composite shadow", "lung_lesion=uncertain:mass"),
        ("The mass lies above the nipple shadow", "lung_lesion=present:mass"),
        ("Cough and fever, ?pneumonia", ""),
        ("Indicaton: edema", ""),
        ("Presenting complaint: edema. Findings: fracture", "fracture=present"),
        ("Hardware: pacemaker. Findings: edema", "support_devices=present:pacemaker edema=present"),
    ]);
}

#[test]
fn a_modifier_must_be_true_of_its_finding_today() {
    check(&[
        ("Left pneumothorax without tension", "pneumothorax=present:left"),
        ("The effusion is slightly increased", "pleural_effusion=present:worse"),
        ("Increased basal opacity", "lung_opacity=present:lower"),
        ("The left drain must be removed", "support_devices=present:left"),
        ("Right pneumothorax, the heart lying to the left", "pneumothorax=present:right"),
        ("The effusion is not large", "pleural_effusion=present"),
        ("The nodule has shrunk from 14 to 8 mm", "lung_lesion=present:8mm:improved"),
        ("The nodule measures 9 mm (was 12 mm)", "lung_lesion=present:9mm"),
        ("The nodule has grown by 3 mm", "lung_lesion=present:nodule:worse"),
        ("A nodule 2 cm below the clavicle", "lung_lesion=present:nodule"),
        ("The previously large effusion is now small", "pleural_effusion=present:mild"),
    ]);
}

#[test]
fn a_tubes_position_says_whether_it_is_misplaced() {
    for (text, expected) in [
        (
            "The ET tube ends in the left main bronchus",
            "present:endotracheal_tube:left_main_bronchus",
        ),
        ("ETT in situ. Its tip is in the stomach.", "present:endotracheal_tube:stomach"),
        ("The feeding tube projects over the left lung", "present:enteric_tube"),
        ("The feeding tube ends in the left lung", "present:enteric_tube:left_lung"),
        ("The NG tube does not pass below the diaphragm", "present:enteric_tube"),
        ("The NG tube may be coiled", "uncertain:enteric_tube"),
        ("ETT above the carina, NGT in the trachea", "present:enteric_tube:trachea"),
        ("The NG tube passes down the oesophagus into the stomach", "omitted"),
        ("NG tube in situ, right lower lobe consolidation", "omitted"),
        ("NG tube in the stomach and the left lung is expanded", "omitted"),
        ("The NG tube is not coiled", "omitted"),
        ("The NG tube's tip is not seen", "omitted"),
        ("ETT 3 cm from the carina", "omitted"),
        ("The ETT has been withdrawn from the right main bronchus", "omitted"),
    ] {
        let found = &LANGUAGE.label(text)[FindingId::of("misplaced_tube")];
        assert_eq!(found.to_string(), expected, "{text}");
    }
}

#[test]
fn a_few_typed_words_are_read() {
    check(&[
        (
            "et tube 4 cm above the carina",
            "support_devices=present:endotracheal_tube:above_carina:40mm",
        ),
        ("healed rib fracture", "fracture=present:rib:old"),
        ("no mass", "lung_lesion=absent"),
        ("Heart stable", ""),
        ("No change", ""),
        ("PA", ""),
    ]);
}

#[test]
fn present_beats_uncertain_beats_absent() {
    check(&[
        ("No edema. Possible left edema. No edema.", "edema=uncertain:left"),
        ("Possible left edema. Right edema. Possible edema.", "edema=uncertain:left+present:right"),
        ("Small left effusion. IMPRESSION: Left effusion.", "pleural_effusion=present:left:mild"),
    ]);
}

#[test]
fn a_whole_report_is_read_without_its_referral() {
    check(&[(
        "INDICATION: PNEUMONIA\nFINDINGS:\n1. NO EDEMA\n2. CARDIOMEGALY\nIMPRESSION: FRACTURE",
        "cardiomegaly=present edema=absent fracture=present",
    )]);
}
