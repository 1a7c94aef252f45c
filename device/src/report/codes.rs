//! Coded concepts. What no standard code means exactly has one of our own.

use plainfilm_models::draft::Entry;
use plainfilm_models::findings::{Occurrence, State};

pub const OWN_SCHEME: &str = "99PLAINFILM";

/// Value, scheme and meaning.
#[derive(Clone, Copy, PartialEq)]
pub struct Code<'a>(pub &'a str, pub &'a str, pub &'a str);

pub const CHEST_X_RAY: Code = Code("30745-4", "LN", "XR Chest Views");
pub const IMAGING_REPORT: Code = Code("18748-4", "LN", "Diagnostic Imaging Report");
pub const CERTAINTY: Code = Code("111012", "DCM", "Certainty of Finding");
pub const FINDING: Code = Code("121071", "DCM", "Finding");
pub const FINDING_SITE: Code = Code("363698007", "SCT", "Finding Site");
pub const CRITICAL_RESULT: Code = Code("RID49480", "RADLEX", "ACR Category 1 Actionable Finding");
pub const CARDIOTHORACIC_RATIO: Code =
    Code("cardiothoracic_ratio", OWN_SCHEME, "Cardiothoracic ratio");
const LATERALITY: Code = Code("272741003", "SCT", "Laterality");
const SEVERITY: Code = Code("246112005", "SCT", "Severity");
const RECOMMENDATION: Code = Code("121075", "DCM", "Recommendation");
const CHANGE: Code = Code("change", OWN_SCHEME, "Change since the prior study");
const DESCRIPTOR: Code = Code("descriptor", OWN_SCHEME, "Descriptor");

impl Code<'_> {
    pub fn meaning(self) -> String {
        self.2.replace('_', " ")
    }
}

pub fn finding<'a>(entry: &'a Entry, occurrence: &Occurrence) -> Code<'a> {
    let (value, meaning) = match entry.id.as_str() {
        "aortic_aneurysm" => ("67362008", "Aortic aneurysm"),
        "atelectasis" => ("46621007", "Atelectasis"),
        "bronchiectasis" => ("12295008", "Bronchiectasis"),
        "cardiomegaly" => ("8186001", "Cardiomegaly"),
        "consolidation" => ("95436008", "Lung consolidation"),
        "edema" => ("19242006", "Pulmonary edema"),
        "fibrosis" => ("51615001", "Fibrosis of lung"),
        "foreign_body" => ("19227008", "Foreign body"),
        "fracture" => ("125605004", "Fracture of bone"),
        "hiatal_hernia" => ("84089009", "Hiatal hernia"),
        "kyphosis" => ("414564002", "Kyphosis"),
        "lung_lesion" if occurrence.has("nodule") => ("786838002", "Nodule of lung"),
        "lymphadenopathy" => ("30746006", "Lymphadenopathy"),
        "osteopenia" => ("312894000", "Osteopenia"),
        "pericardial_effusion" => ("373945007", "Pericardial effusion"),
        "pleural_effusion" => ("60046008", "Pleural effusion"),
        "pneumomediastinum" => ("16838000", "Pneumomediastinum"),
        "pneumonia" => ("233604007", "Pneumonia"),
        "pneumothorax" => ("36118008", "Pneumothorax"),
        "scoliosis" => ("298382003", "Scoliosis deformity of spine"),
        id => return Code(id, OWN_SCHEME, &entry.name),
    };
    Code(value, "SCT", meaning)
}

/// `None` for a finding that is not to be mentioned.
pub fn state(state: State) -> Option<Code<'static>> {
    match state {
        State::Present => Some(Code("52101004", "SCT", "Present")),
        State::Absent => Some(Code("272519000", "SCT", "Absent")),
        State::Uncertain => Some(Code("uncertain", OWN_SCHEME, "Uncertain")),
        State::Undecided => Some(Code("undecided", OWN_SCHEME, "Undecided, needs a look")),
        State::NotAssessed => Some(Code("not_assessed", OWN_SCHEME, "Not assessed")),
        State::Omitted => None,
    }
}

/// The concept that a modifier is a value of, and that value. A later model's words are descriptors.
pub fn modifier(word: &str) -> (Code<'static>, Code<'_>) {
    let snomed = |value, meaning| Code(value, "SCT", meaning);
    let own = Code(word, OWN_SCHEME, word);
    match word {
        "left" => (LATERALITY, snomed("7771000", "Left")),
        "right" => (LATERALITY, snomed("24028007", "Right")),
        "bilateral" => (LATERALITY, snomed("51440002", "Bilateral")),
        "mild" => (SEVERITY, snomed("255604002", "Mild")),
        "moderate" => (SEVERITY, snomed("6736007", "Moderate")),
        "severe" => (SEVERITY, snomed("24484000", "Severe")),
        "borderline" => (SEVERITY, own),
        "apical" => (FINDING_SITE, snomed("86598002", "Apex of lung")),
        "upper" => (FINDING_SITE, snomed("281392002", "Upper zone of lung")),
        "middle" => (FINDING_SITE, snomed("281393007", "Middle zone of lung")),
        "lower" => (FINDING_SITE, snomed("281394001", "Lower zone of lung")),
        "hilar" => (FINDING_SITE, snomed("46750007", "Hilum of lung")),
        "upper_lobe" => (FINDING_SITE, snomed("45653009", "Upper lobe of lung")),
        "middle_lobe" => (FINDING_SITE, snomed("72481006", "Middle lobe of right lung")),
        "lower_lobe" => (FINDING_SITE, snomed("90572001", "Lower lobe of lung")),
        "lingula" | "retrocardiac" => (FINDING_SITE, own),
        "new" => (CHANGE, snomed("129721008", "New finding")),
        "unchanged" => (CHANGE, snomed("260388006", "No change")),
        "resolved" => (CHANGE, snomed("413322009", "Problem resolved")),
        "improved" | "worse" => (CHANGE, own),
        "nodule" => (DESCRIPTOR, snomed("27925004", "Nodule")),
        "mass" => (DESCRIPTOR, snomed("4147007", "Mass")),
        "endotracheal_tube" => (DESCRIPTOR, snomed("26412008", "Endotracheal tube")),
        "catheter" => (DESCRIPTOR, snomed("19923001", "Catheter")),
        "pacemaker" => (DESCRIPTOR, snomed("14106009", "Cardiac pacemaker")),
        "defibrillator" => (DESCRIPTOR, snomed("72506001", "Defibrillator")),
        "valve" => (DESCRIPTOR, snomed("25510005", "Cardiac valve prosthesis")),
        "stent" => (DESCRIPTOR, snomed("65818007", "Stent")),
        "clips" => (DESCRIPTOR, snomed("77720000", "Clip")),
        "sutures" => (DESCRIPTOR, snomed("27065002", "Suture")),
        "central_line" => (DESCRIPTOR, Code("112174", "DCM", "Central line")),
        "chest_drain" => (DESCRIPTOR, Code("112173", "DCM", "Chest tube")),
        _ if word.starts_with("recommend_") => (RECOMMENDATION, own),
        _ => (DESCRIPTOR, own),
    }
}

/// What an occurrence's millimetres measure.
pub fn length(occurrence: &Occurrence) -> Code<'static> {
    match occurrence.has("above_carina") {
        true => Code("carina_distance", OWN_SCHEME, "Distance above the carina"),
        false => Code("size", OWN_SCHEME, "Size"),
    }
}
