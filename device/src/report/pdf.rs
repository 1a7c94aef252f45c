//! The report as a document for the referrer.

use anyhow::Result;
use dicom_dictionary_std::tags;
use image::{RgbaImage, imageops};
use plainfilm_models::draft::Draft;

use super::addressee::Addressee;
use super::content::{patient_line, patient_parts};
use super::fonts::Fonts;
use super::layout::{HEADING, Layout, SMALL, STRONG, TEXT, TITLE};
use super::notice::{self, Notice};
use super::outgoing::{Frontal, OutgoingReport};
use super::sections::Section;
use crate::config::UNSTATED_INSTITUTION;
use crate::overlay;
use crate::wording::percent;

const MAX_HEAT_MAPS: usize = 2;
/// Enough for a heat map to look smooth.
const HEAT_SIDE: u32 = 96;
const UNPRINTABLE_NAME: &str = "[see the DICOM header]";

pub fn render(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<Vec<u8>> {
    let (report, revision) = (&outgoing.report, &outgoing.revision);
    let printable = |name: &String| match fonts.can_print(name) {
        true => name.clone(),
        false => UNPRINTABLE_NAME.to_owned(),
    };
    let texts = |wanted: Section| {
        outgoing
            .sections
            .iter()
            .filter(move |(section, _)| *section == wanted)
            .map(|(_, text)| text)
    };

    let mut layout = headed(outgoing.addressee(), fonts);

    layout.paragraph(TITLE, report.title);
    if report.critical {
        layout.paragraph(HEADING, "CRITICAL RESULT");
    }
    for addendum in texts(Section::Addendum) {
        layout.heading(Section::Addendum.heading());
        layout.paragraph(STRONG, addendum);
        layout.rule();
    }
    layout.gap();
    report.particulars.iter().for_each(|(label, value)| layout.labelled(label, &printable(value)));
    for section in
        [Section::Examination, Section::Indication, Section::History, Section::Comparison]
    {
        texts(section).for_each(|text| layout.labelled(section.heading(), text));
    }
    for section in [Section::Findings, Section::Measurements, Section::Impression] {
        for text in texts(section) {
            layout.heading(section.heading());
            layout.paragraph(TEXT, text);
        }
    }
    layout.gap();
    report.made.iter().for_each(|(label, value)| layout.labelled(label, value));
    layout.gap();
    let comment_style = if revision.signer.is_some() { SMALL } else { TEXT };
    texts(Section::Comment).for_each(|text| layout.paragraph(comment_style, text));
    if let Some(frontal) = &outgoing.frontal {
        let flip = if frontal.is_flipped { " and flipped to set it right" } else { "" };
        let mut pictures = vec![(None, format!("Frontal view, reduced{flip}. Not for diagnosis."))];
        // A signer has not put their name to the model's heat maps or probabilities.
        if let Some(draft) = revision.draft().filter(|_| revision.signer.is_none()) {
            pictures.extend(heat_maps(frontal, draft));
        }
        layout.gap();
        layout.pictures(&frontal.preview, pictures)?;
    }
    layout.finish(report.title)
}

pub fn notice(notice: &Notice, fonts: &Fonts) -> Result<Vec<u8>> {
    let (mut layout, identity) = (headed(notice.addressee(), fonts), notice.addressee().identity);
    layout.paragraph(TITLE, notice::TITLE);
    layout.gap();
    let accession = identity.text(tags::ACCESSION_NUMBER);
    if !accession.is_empty() {
        layout.labelled("Accession", accession);
    }
    layout.paragraph(STRONG, &notice.text());
    layout.finish(notice::TITLE)
}

/// With the hospital and the patient on every page.
fn headed<'a>(Addressee { identity, institution, .. }: Addressee, fonts: &'a Fonts) -> Layout<'a> {
    let printable =
        |name: String| if fonts.can_print(&name) { name } else { UNPRINTABLE_NAME.into() };
    let (names, details) = patient_parts(identity);
    let patient =
        (STRONG, patient_line(&Vec::from_iter(names.into_iter().map(printable)), &details));
    let hospital = match institution {
        UNSTATED_INSTITUTION => identity.text(tags::INSTITUTION_NAME),
        name => name,
    };
    let hospital = Some((TEXT, hospital.to_owned())).filter(|(_, name)| !name.is_empty());
    Layout::new(fonts, hospital.into_iter().chain([patient]).collect())
}

/// Each with its caption.
fn heat_maps(
    Frontal { chest, is_flipped, .. }: &Frontal,
    draft: &Draft,
) -> Vec<(Option<RgbaImage>, String)> {
    let unedited = draft.with_heat_maps().into_iter().filter(|(entry, _)| !entry.edited);
    let maps = unedited.filter_map(|(entry, observation)| {
        let heat = chest.scores.heat.get(observation.row())?;
        let layer = overlay::heat_layer(chest, heat, [HEAT_SIDE; 2]);
        let layer = if *is_flipped { imageops::flip_horizontal(&layer) } else { layer };
        let (name, state) = (&entry.name, entry.state());
        let probability = entry.probability.map(percent).unwrap_or_default();
        Some((Some(layer), format!("The model's heat map for {name}: {state}, {probability}.")))
    });
    maps.take(MAX_HEAT_MAPS).collect()
}
