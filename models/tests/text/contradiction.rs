use plainfilm_models::findings::{Edits, Findings, Scheme};
use plainfilm_models::text::{Language, STANDARD_LANGUAGE};

#[test]
fn typed_text_is_held_against_the_findings() {
    let scheme = Scheme::standard();
    let language = Language::parse(STANDARD_LANGUAGE, &scheme).unwrap();
    for (findings, text, expected) in [
        ("pneumothorax=absent", "Small LEFT apical pneumothorax", "pneumothorax=present:left:mild"),
        ("pneumothorax=present", "Stable.\nNo pneumothorax.", "pneumothorax=absent"),
        ("pneumothorax=present", "Possible pneumothorax.", "pneumothorax=uncertain"),
        ("pneumothorax=undecided", "No pneumothorax.", ""),
        ("pneumothorax=present:left", "The left pneumothorax measures 2.5 cm.", ""),
        ("pneumothorax=present:left", "Right pneumothorax.", "pneumothorax=present:right"),
        ("pneumothorax=present:left", "No right pneumothorax.", ""),
        ("pneumothorax=present:left", "No left pneumothorax.", "pneumothorax=absent"),
        ("pleural_effusion=present:bilateral", "The left effusion is loculated.", ""),
        ("cardiomegaly=present:mild", "Severe cardiomegaly.", "cardiomegaly=present:severe"),
        ("cardiomegaly=present", "Heart size is normal.", "cardiomegaly=absent"),
        ("fracture=not_assessed", "Old rib fracture.", "fracture=present"),
        ("fracture=omitted", "No fracture.", ""),
        ("scarring=present", "The lungs are clear.", "scarring=absent"),
        ("scarring=present", "The lungs are otherwise clear.", ""),
        ("consolidation=present lung_opacity=absent", "The opacity is new.", ""),
        ("cardiomegaly=present edema=absent", "Normal chest X-ray.", "cardiomegaly=absent"),
        (
            "cardiomegaly=present edema=uncertain",
            "No acute cardiopulmonary disease.",
            "edema=absent",
        ),
        ("cardiomegaly=absent", "Normal study.", ""),
        ("pneumonia=absent", "History: pneumonia.\nFindings: discussed with the ward.", ""),
        (
            "pneumothorax=present:right",
            "No pneumothorax or other acute abnormality.",
            "pneumothorax=absent",
        ),
        (
            "pneumothorax=present:right",
            "No pneumothorax following left subclavian line placement.",
            "pneumothorax=absent",
        ),
        ("pneumothorax=present:right", "No PTX.", "pneumothorax=absent"),
        ("pneumothorax=present:right", "Pneumothorax: none.", "pneumothorax=absent"),
        (
            "pneumothorax=present:right",
            "No acute cardiopulmonary abnormality is demonstrated.",
            "pneumothorax=absent",
        ),
        ("pneumothorax=present:right", "Stable chest, no acute findings.", "pneumothorax=absent"),
        ("pneumothorax=present:right", "Normal PA and lateral chest.", "pneumothorax=absent"),
        (
            "pneumothorax=present:right",
            "Lungs and pleural spaces are clear.",
            "pneumothorax=absent",
        ),
        ("pneumothorax=present:right", "No tension pneumothorax.", ""),
        ("pneumothorax=present:right", "No large pneumothorax.", ""),
        ("pneumothorax=present:right", "No pneumothorax on the prior study.", ""),
        ("pneumothorax=present:right", "Bones:\nNormal.", ""),
        (
            "pneumothorax=absent pleural_effusion=absent",
            "Effusion: absent. Pneumothorax: none.",
            "",
        ),
        ("pneumothorax=absent pleural_effusion=absent", "Pneumothorax ruled out.", ""),
        ("pneumothorax=absent pleural_effusion=absent", "Neg for pneumothorax.", ""),
        ("pneumothorax=absent pleural_effusion=absent", "Pneumothorax isn't seen.", ""),
        ("pneumothorax=absent pleural_effusion=absent", "Skin fold mimicking a pneumothorax.", ""),
        ("pneumothorax=present:right", "Lt pneumothorax.", "pneumothorax=present:left"),
        (
            "pneumothorax=absent",
            "Large PTX not seen on the prior study.",
            "pneumothorax=present:severe",
        ),
        ("pneumonia=absent", "RLL PNA.", "pneumonia=present:right"),
        ("pneumonia=absent", "History of pneumonia.", ""),
        (
            "pleural_effusion=absent",
            "Nearly resolved left effusion.",
            "pleural_effusion=present:left",
        ),
        ("support_devices=absent", "Lines and tubes: None.", ""),
        ("support_devices=absent", "ETT 3 cm above the carina.", "support_devices=present"),
        ("consolidation=present", "No airspace disease.", "consolidation=absent"),
        (
            "cardiomegaly=present",
            "Heart size normal, lungs otherwise clear.",
            "cardiomegaly=absent",
        ),
        ("pneumothorax=omitted", "A 2 cm right apical pneumothorax.", ""),
    ] {
        let edits = Edits::parse_list(&scheme, findings).unwrap();
        let found = language.contradictions(&edits.applied_to(&scheme, &Findings::default()), text);
        let found: Vec<_> = found.iter().map(|it| format!("{}={}", it.finding, it.said)).collect();
        assert_eq!(found.join(" "), expected, "{text}");
    }
}
