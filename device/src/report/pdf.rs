//! The report as a document for the referrer.

use anyhow::Result;
use dicom_dictionary_std::tags;
use image::RgbaImage;
use plainfilm_models::draft::Draft;
use plainfilm_models::reading::ChestView;

use super::fonts::Fonts;
use super::layout::{HEADING, Layout, SMALL, STRONG, TEXT, TITLE};
use super::names::{listed, spoken};
use super::outgoing::{OutgoingReport, Standing};
use super::sections::Section;
use crate::config::UNSTATED_INSTITUTION;
use crate::wording::percent;
use crate::{clock, overlay};

const MAX_HEAT_MAPS: usize = 2;
/// Enough for a heat map to look smooth.
const HEAT_SIDE: u32 = 96;
const UNPRINTABLE_NAME: &str = "[see the DICOM header]";

pub fn title(outgoing: &OutgoingReport) -> &'static str {
    match outgoing.standing() {
        Standing::Addendum => "Chest radiograph report, with an ADDENDUM",
        Standing::Signed => "Chest radiograph report",
        Standing::Draft => "Chest radiograph: UNREVIEWED DRAFT",
        Standing::NotAnalysed => "Radiograph: NOT ANALYSED",
    }
}

pub fn render(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<Vec<u8>> {
    let (identity, revision, order) =
        (&outgoing.identity, &outgoing.revision, outgoing.identity.order());
    let printable =
        |name: String| if fonts.can_print(&name) { name } else { UNPRINTABLE_NAME.to_owned() };
    let date = |tag| identity.date(tag).map(|date| date.to_string());
    let stated = |tag| Some(identity.text(tag).to_owned()).filter(|text| !text.is_empty());
    let texts = |wanted: Section| {
        outgoing
            .sections
            .iter()
            .filter(move |(section, _)| *section == wanted)
            .map(|(_, text)| text)
    };

    let names: Vec<_> = listed(identity.text(tags::PATIENT_NAME)).map(printable).collect();
    let patient = [
        Some(names.join(" = ")).filter(|names| !names.is_empty()),
        stated(tags::PATIENT_ID).map(|id| format!("ID {id}")),
        date(tags::PATIENT_BIRTH_DATE).map(|date| format!("born {date}")),
        identity.sex().map(str::to_owned),
    ];
    let patient = patient.into_iter().flatten().reduce(|all, next| format!("{all} · {next}"));
    let hospital = Some(outgoing.institution.clone()).filter(|name| name != UNSTATED_INSTITUTION);
    let hospital = hospital.or_else(|| stated(tags::INSTITUTION_NAME)).map(|name| (TEXT, name));
    let patient = (STRONG, patient.unwrap_or("No patient is named".to_owned()));
    let mut layout = Layout::new(fonts, hospital.into_iter().chain([patient]).collect());

    layout.paragraph(TITLE, title(outgoing));
    if revision.critical.is_some() {
        layout.paragraph(HEADING, "CRITICAL RESULT");
    }
    for addendum in texts(Section::Addendum) {
        layout.heading(Section::Addendum.heading());
        layout.paragraph(STRONG, addendum);
        layout.rule();
    }
    layout.gap();
    let particulars = [
        ("Study date", date(tags::STUDY_DATE)),
        ("Accession", stated(tags::ACCESSION_NUMBER)),
        ("Order", order.placer_number),
        ("Referrer", order.referrer.map(|name| printable(spoken(&name)))),
        ("Location", order.location),
        ("Priority", order.priority),
    ];
    let context =
        [Section::Examination, Section::Indication, Section::History, Section::Comparison]
            .map(|section| (section.heading(), texts(section).next().cloned()));
    for (label, value) in particulars.into_iter().chain(context) {
        value.inspect(|value| layout.labelled(label, value));
    }
    for section in [Section::Findings, Section::Measurements, Section::Impression] {
        for text in texts(section) {
            layout.heading(section.heading());
            layout.paragraph(TEXT, text);
        }
    }
    layout.gap();
    let made = clock::local(revision.created).format("%F %R %:z");
    match &revision.signer {
        Some(signer) => {
            layout.labelled("Signed", &format!("{}, {made}", printable(spoken(signer))))
        }
        None => layout.labelled("Drafted", &format!("{made}, revision {}", revision.number)),
    }
    layout.gap();
    let comment_style = if revision.signer.is_some() { SMALL } else { TEXT };
    texts(Section::Comment).for_each(|text| layout.paragraph(comment_style, text));
    if let Some(frontal) = &outgoing.frontal {
        let mut pictures = vec![(None, "Frontal view, reduced. Not for diagnosis.".to_owned())];
        // A signer has not put their name to the model's heat maps or probabilities.
        if let Some(draft) = revision.draft().filter(|_| revision.signer.is_none()) {
            pictures.extend(heat_maps(&frontal.chest, draft));
        }
        layout.gap();
        layout.pictures(&frontal.preview, pictures)?;
    }
    layout.finish(title(outgoing))
}

/// Each with its caption.
fn heat_maps(chest: &ChestView, draft: &Draft) -> Vec<(Option<RgbaImage>, String)> {
    let unedited = draft.with_heat_maps().into_iter().filter(|(entry, _)| !entry.edited);
    let maps = unedited.filter_map(|(entry, observation)| {
        let heat = chest.scores.heat.get(observation.row())?;
        let layer = overlay::heat_layer(chest, heat, [HEAT_SIDE; 2]);
        let (name, state) = (&entry.name, entry.state());
        let probability = entry.probability.map(percent).unwrap_or_default();
        Some((Some(layer), format!("The model's heat map for {name}: {state}, {probability}.")))
    });
    maps.take(MAX_HEAT_MAPS).collect()
}
