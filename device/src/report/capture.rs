//! The frontal view with the signed findings and measurements drawn on it, for viewers that show no SR.

use anyhow::{Context, Result};
use dicom_dictionary_std::tags;
use image::{ImageFormat, Rgb, RgbImage, imageops};
use plainfilm_models::anatomy::{Point, Span, Structure, Zone};
use plainfilm_models::findings::{Occurrence, Side};
use plainfilm_models::image::Image;
use plainfilm_models::reading::ChestView;

use super::body::communication;
use super::canvas::{self, Colour};
use super::fonts::Fonts;
use super::names::{listed, spoken};
use super::outgoing::{OutgoingReport, Standing};
use super::statements::in_words;
use crate::wording::SIGNED_NOTICE;
use crate::{clock, overlay};

const WHITE: Colour = [255, 255, 255];
const GREY: Colour = [175, 175, 175];
const AMBER: Colour = [255, 200, 60];
const CYAN: Colour = [90, 220, 255];
const MARGIN: f32 = 14.0;
const TEXT_SIZE: f32 = 16.0;
const LINE_HEIGHT: f32 = 22.0;
const MARKER_RADIUS: f32 = 14.0;
/// More would not be read, and the report has them all.
const MAX_LINES: usize = 60;

pub fn render(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<RgbImage> {
    let (revision, identity) = (&outgoing.revision, &outgoing.identity);
    let frontal = outgoing.frontal.as_ref().context("the study has no frontal view")?;
    let mut picture = background(&frontal.preview)?;
    let (chest, width, height) = (&frontal.chest, picture.width() as f32, picture.height() as f32);
    let pixel = |Point { x, y }| {
        let frame = overlay::pictured(chest);
        let across = (x - frame.left) / frame.width();
        [
            if frontal.is_flipped { 1.0 - across } else { across } * width,
            (y - frame.top) / frame.height() * height,
        ]
    };

    let name = listed(identity.text(tags::PATIENT_NAME)).find(|name| fonts.can_print(name));
    let mut legend =
        vec![(WHITE, format!("{} {}", name.unwrap_or_default(), identity.text(tags::PATIENT_ID)))];
    legend.extend(communication(revision).map(|communication| (AMBER, communication)));
    if let Some(lines) = outgoing.ratio_lines() {
        for Span { left, right, y } in [lines.heart, lines.thorax] {
            let [[from, y], [to, _]] = [left, right].map(|x| pixel(Point { x, y }));
            canvas::measure(&mut picture, [from.min(to), y], from.max(to), CYAN);
        }
        legend.push((CYAN, format!("Cardiothoracic ratio {}", lines.stated())));
    }
    let (typesetter, mut marked) = (fonts.typesetter(true), Vec::<[f32; 2]>::new());
    let mut statements = outgoing.statements();
    statements.sort_by_key(|statement| !statement.entry.urgent);
    for (number, statement) in (1..).zip(statements.iter().filter(|it| it.occurrence.is_reported()))
    {
        legend.push((
            AMBER,
            format!("{number}. {}", in_words(statement.entry, statement.occurrence)),
        ));
        // On a mirror image, or one of several, a mark could lie on the wrong side or the wrong view.
        let is_markable = frontal.is_alone && !chest.looks_mirrored();
        for place in places(chest, statement.occurrence).filter(|_| is_markable) {
            let mut at = pixel(place);
            while marked.contains(&at) {
                at[1] += 2.2 * MARKER_RADIUS;
            }
            marked.push(at);
            let label = typesetter.lines(&number.to_string(), f32::MAX).remove(0);
            canvas::marker(&mut picture, at, MARKER_RADIUS, &label, AMBER);
        }
    }
    let signer = spoken(revision.signer.as_deref().unwrap_or_default());
    let verb = if outgoing.standing() == Standing::Addendum { "Amended" } else { "Signed" };
    let made = clock::local(revision.created).format("%F %R");
    legend.push((WHITE, format!("{verb} by {signer}, {made}. The report has the whole text.")));
    if !marked.is_empty() {
        legend.push((
            GREY,
            "A number marks the reported zone, or at the edge the side alone.".to_owned(),
        ));
    }
    legend.push((GREY, format!("Reduced; not for diagnosis. {SIGNED_NOTICE}")));
    Ok(with_legend(&picture, &legend, fonts))
}

fn background(preview: &[u8]) -> Result<RgbImage> {
    let grey = image::load_from_memory_with_format(preview, ImageFormat::Jpeg)?.into_luma16();
    let grey = Image { width: grey.width(), height: grey.height(), pixels: grey.into_raw() };
    let Image { width, height, pixels } = overlay::enlarged(&grey);
    let shade = |x, y| Rgb([(pixels[(y * width + x) as usize] >> 8) as u8; 3]);
    Ok(RgbImage::from_fn(width, height, shade))
}

/// A point of the upright image for each side that the occurrence is on.
fn places<'a>(
    chest: &'a ChestView,
    occurrence: &'a Occurrence,
) -> impl Iterator<Item = Point> + 'a {
    const STEPS: usize = 40;
    let zone = Zone::ALL.into_iter().find(|zone| occurrence.has(zone.word()));
    let is_on = |side: &Side| {
        occurrence.state.is_raised() && occurrence.side().is_some_and(|own| own.and(*side) == own)
    };
    [Side::Right, Side::Left].into_iter().filter(is_on).filter_map(move |side| {
        let is_right = side == Side::Right;
        let Some(zone) = zone else {
            return Some(
                Point { x: if is_right { 0.035 } else { 0.965 }, y: 0.3 }
                    .out_of(overlay::pictured(chest)),
            );
        };
        let lung = if is_right { Structure::RightLung } else { Structure::LeftLung };
        let heights = (STEPS / 10..STEPS * 17 / 20).map(|step| step as f32 / STEPS as f32);
        let middles = heights.filter_map(|y| {
            let usual = Point { x: if is_right { 0.3 } else { 0.7 }, y }.out_of(chest.frame);
            let Some(anatomy) = &chest.anatomy else { return Some(usual) };
            let edges = anatomy.outline(lung).crossings(usual.y);
            Some(Point { x: (edges.first()? + edges.last()?) / 2.0, ..usual })
        });
        let in_zone: Vec<Point> =
            middles.filter(|&point| chest.place(point).zone == zone).collect();
        in_zone.get(in_zone.len() / 2).copied()
    })
}

fn with_legend(picture: &RgbImage, legend: &[(Colour, String)], fonts: &Fonts) -> RgbImage {
    let (typesetter, room) =
        (fonts.typesetter(false), (picture.width() as f32 - 2.0 * MARGIN) / TEXT_SIZE);
    let lines = legend.iter().flat_map(|(colour, text)| {
        typesetter.lines(text, room).into_iter().map(move |line| (*colour, line))
    });
    let lines: Vec<_> = lines.take(MAX_LINES).collect();
    let added = 2.0 * MARGIN + lines.len() as f32 * LINE_HEIGHT;
    let mut whole = RgbImage::new(picture.width(), picture.height() + added as u32);
    imageops::replace(&mut whole, picture, 0, 0);
    for (number, (colour, line)) in lines.iter().enumerate() {
        let baseline = picture.height() as f32 + MARGIN + TEXT_SIZE + number as f32 * LINE_HEIGHT;
        canvas::text(&mut whole, [MARGIN, baseline], TEXT_SIZE, line, *colour);
    }
    whole
}
