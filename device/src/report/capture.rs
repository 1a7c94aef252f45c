//! The frontal view with findings and measurements drawn on it, for viewers that show no SR.

use anyhow::{Context, Result};
use dicom_dictionary_std::tags;
use image::{ImageFormat, Rgb, RgbImage, imageops};
use plainfilm_models::anatomy::{Point, Span, Structure, Zone};
use plainfilm_models::findings::{Occurrence, Side, State};
use plainfilm_models::image::Image;
use plainfilm_models::reading::ChestView;

use super::body::communication;
use super::canvas::{self, Colour};
use super::fonts::Fonts;
use super::names::{listed, spoken};
use super::outgoing::{Frontal, OutgoingReport, Standing};
use super::statements::in_words;
use super::triage;
use crate::wording::{NOTICE, SIGNED_NOTICE};
use crate::{clock, overlay};

const WHITE: Colour = [255, 255, 255];
const GREY: Colour = [175, 175, 175];
const AMBER: Colour = [255, 200, 60];
const CYAN: Colour = [90, 220, 255];
const RED: Colour = [255, 110, 110];
/// For findings that are not urgent, so that outlines that cross can be told apart.
const PALETTE: [Colour; 4] = [AMBER, [130, 230, 130], [205, 165, 255], [255, 255, 160]];
const BANNER: Colour = [150, 20, 20];
const BANNER_WORDS: &str = "UNREVIEWED AI DRAFT";
const BANNER_HEIGHT: u32 = 44;
const BANNER_TEXT_SIZE: f32 = 26.0;
const MARGIN: f32 = 14.0;
const TEXT_SIZE: f32 = 16.0;
const LINE_HEIGHT: f32 = 22.0;
const MARKER_RADIUS: f32 = 14.0;
/// More would not be read, and the report has them all.
const MAX_LINES: usize = 60;

/// A signed report's.
pub fn render(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<RgbImage> {
    let revision = &outgoing.revision;
    let frontal = outgoing.frontal.as_ref().context("the study has no frontal view")?;
    let (chest, mut picture) = (&frontal.chest, background(&frontal.preview)?);
    let pixel = projection(frontal, picture.dimensions());
    let mut legend = vec![(WHITE, patient(outgoing, fonts))];
    legend.extend(communication(revision).map(|communication| (AMBER, communication)));
    legend.extend(draw_ratio(outgoing, frontal, &mut picture));
    let mut marked = Vec::new();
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
            draw_number(&mut picture, &mut marked, pixel(place), (AMBER, number), fonts);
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

/// A draft's, under a banner that even a thumbnail shows.
pub fn overlay(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<RgbImage> {
    let (revision, frontal) = (&outgoing.revision, outgoing.outlined.as_ref());
    let (draft, frontal) = revision.draft().zip(frontal).context("there is no draft to outline")?;
    let mut picture = background(&frontal.preview)?;
    let pixel = projection(frontal, picture.dimensions());
    let mut legend = vec![(WHITE, patient(outgoing, fonts))];
    legend
        .extend(triage::of(revision).map(|it| (WHITE, format!("Priority: {}", it.code.meaning()))));
    let ratio = draw_ratio(outgoing, frontal, &mut picture);

    let (mut statements, mut marked, mut numbers) = (outgoing.statements(), Vec::new(), Vec::new());
    statements.sort_by_key(|statement| !statement.entry.urgent);
    let mut outlines = Vec::new();
    let raised = statements.iter().filter(|it| it.occurrence.state.is_raised());
    for (number, statement) in (1..).zip(raised) {
        let colour = if statement.entry.urgent {
            RED
        } else {
            PALETTE[(number as usize - 1) % PALETTE.len()]
        };
        let own = outgoing.regions.iter().filter(|it| it.finding == statement.entry.id);
        let (here, elsewhere): (Vec<_>, Vec<_>) = own.partition(|it| it.image == frontal.image);
        for region in &here {
            let corners: Vec<_> = region.outline.points().map(&pixel).collect();
            let top = corners.iter().copied().min_by(|a, b| a[1].total_cmp(&b[1]));
            numbers.extend(
                top.map(|[x, y]| ([x, (y - MARKER_RADIUS).max(MARKER_RADIUS)], (colour, number))),
            );
            outlines.push((corners, colour));
        }
        let note = match (&here[..], &elsewhere[..]) {
            ([], []) => " (not outlined)",
            ([], _) => " (on another image)",
            _ => "",
        };
        legend.push((
            colour,
            format!("{number}. {}{note}", in_words(statement.entry, statement.occurrence)),
        ));
    }
    // The most pressing one lies on top.
    for (corners, colour) in outlines.iter().rev() {
        canvas::outline(&mut picture, corners, *colour);
    }
    for (at, number) in numbers {
        draw_number(&mut picture, &mut marked, at, number, fonts);
    }
    let questions = draft.names_in(State::Undecided);
    legend.extend(
        (!questions.is_empty())
            .then(|| (WHITE, format!("Needs a look, not outlined: {questions}."))),
    );
    legend.extend(ratio);
    let flaws = Vec::from_iter(draft.quality.iter().map(ToString::to_string)).join(", ");
    legend.extend((!flaws.is_empty()).then(|| (AMBER, format!("Image quality: {flaws}."))));
    if !marked.is_empty() {
        legend.push((
            GREY,
            "An outline shows roughly where the evidence is, not a lesion's edge.".into(),
        ));
    }
    legend.push((GREY, "What is not marked is not ruled out. The image is reduced.".into()));
    let (model, made) = (&revision.record.model, clock::local(revision.created).format("%F %R"));
    let replaces =
        if outgoing.delivered.is_empty() { "" } else { " It replaces the earlier draft." };
    legend.push((GREY, format!("Plainfilm model {model}, {made}.{replaces}")));
    legend.push((GREY, NOTICE.to_owned()));
    Ok(under_banner(&with_legend(&picture, &legend, fonts), fonts))
}

fn under_banner(picture: &RgbImage, fonts: &Fonts) -> RgbImage {
    let mut whole =
        RgbImage::from_pixel(picture.width(), picture.height() + BANNER_HEIGHT, Rgb(BANNER));
    imageops::replace(&mut whole, picture, 0, BANNER_HEIGHT.into());
    let line = fonts.typesetter(true).lines(BANNER_WORDS, f32::MAX).remove(0);
    let width: f32 = line.iter().map(|run| run.width).sum();
    let size = BANNER_TEXT_SIZE.min(picture.width() as f32 / width);
    let at = [(picture.width() as f32 - size * width) / 2.0, 0.72 * BANNER_HEIGHT as f32];
    canvas::text(&mut whole, at, size, &line, WHITE);
    whole
}

fn patient(OutgoingReport { identity, .. }: &OutgoingReport, fonts: &Fonts) -> String {
    let name = listed(identity.text(tags::PATIENT_NAME)).find(|name| fonts.can_print(name));
    format!("{} {}", name.unwrap_or_default(), identity.text(tags::PATIENT_ID))
}

/// From the upright image to a picture of its preview.
fn projection(frontal: &Frontal, (width, height): (u32, u32)) -> impl Fn(Point) -> [f32; 2] {
    let frame = overlay::pictured(&frontal.chest);
    move |Point { x, y }| {
        let across = (x - frame.left) / frame.width();
        [
            if frontal.is_flipped { 1.0 - across } else { across } * width as f32,
            (y - frame.top) / frame.height() * height as f32,
        ]
    }
}

/// If it was measured on this view. Gives its line of the legend.
fn draw_ratio(
    outgoing: &OutgoingReport,
    frontal: &Frontal,
    picture: &mut RgbImage,
) -> Option<(Colour, String)> {
    let is_measured = outgoing.frontal.as_ref().is_some_and(|it| it.image == frontal.image);
    let lines = outgoing.ratio_lines().filter(|_| is_measured)?;
    let pixel = projection(frontal, picture.dimensions());
    for Span { left, right, y } in [lines.heart, lines.thorax] {
        let [[from, y], [to, _]] = [left, right].map(|x| pixel(Point { x, y }));
        canvas::measure(picture, [from.min(to), y], from.max(to), CYAN);
    }
    Some((CYAN, format!("Cardiothoracic ratio {}", lines.stated())))
}

/// Below any that is there already.
fn draw_number(
    picture: &mut RgbImage,
    marked: &mut Vec<[f32; 2]>,
    mut at: [f32; 2],
    (colour, number): (Colour, u32),
    fonts: &Fonts,
) {
    while marked.iter().any(|[x, y]| (x - at[0]).hypot(y - at[1]) < 2.0 * MARKER_RADIUS) {
        at[1] += 2.2 * MARKER_RADIUS;
    }
    marked.push(at);
    let label = fonts.typesetter(true).lines(&number.to_string(), f32::MAX).remove(0);
    canvas::marker(picture, at, MARKER_RADIUS, &label, colour);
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
