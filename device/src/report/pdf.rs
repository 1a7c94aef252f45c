//! The report as A4 pages, with the frontal view and its heat maps.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use dicom_dictionary_std::tags;
use image::ImageFormat;
use image::codecs::jpeg::JpegEncoder;
use krilla::Document;
use krilla::geom::{Point, Size, Transform};
use krilla::image::Image;
use krilla::page::PageSettings;
use krilla::text::{Font, TextDirection};
use plainfilm_models::draft::Draft;
use ttf_parser::Face;

use super::{Frontal, OutgoingReport, Standing};
use crate::wording::percent;
use crate::{clock, overlay};

const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 48.0;
const WIDTH: f32 = PAGE.0 - 2.0 * MARGIN;
const GAP: f32 = 8.0;
const LEADING: f32 = 1.4;
const TITLE_SIZE: f32 = 15.0;
const HEADING_SIZE: f32 = 12.0;
const TEXT_SIZE: f32 = 9.5;
const CAPTION_SIZE: f32 = 7.5;
const MAX_HEAT_MAPS: usize = 2;
const UNPRINTABLE_NAME: &str = "[see the DICOM header]";
const UNPRINTABLE_WORD: &str = "[see the text report] ";

/// The built-in one, then the user's.
pub struct Fonts(Vec<(Arc<Vec<u8>>, Font)>);

enum Mark {
    Text(Font, f32, String),
    Image(Image, Size),
}

/// Marks, each with its page and place.
struct Layout<'a> {
    fonts: &'a Fonts,
    marks: Vec<(usize, Point, Mark)>,
    page: usize,
    top: f32,
}

impl Fonts {
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let font = |bytes: Vec<u8>| {
            let bytes = Arc::new(bytes);
            Face::parse(&bytes, 0).ok()?;
            Some((bytes.clone(), Font::new(bytes.into(), 0)?))
        };
        let mut fonts =
            vec![font(dejavu::sans::regular().to_vec()).expect("the built-in font parses")];
        for file in files {
            let bytes =
                fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            fonts.push(font(bytes).with_context(|| format!("{} is no font", file.display()))?);
        }
        Ok(Self(fonts))
    }

    pub fn can_print(&self, text: &str) -> bool {
        text.split_whitespace().all(|word| self.runs(word).is_some())
    }

    /// The text in pieces that one font has, each with its width at size 1. `None` if no font has some letter.
    fn runs(&self, text: &str) -> Option<Vec<(&Font, String, f32)>> {
        let faces: Vec<_> = self
            .0
            .iter()
            .filter_map(|(bytes, font)| Some((Face::parse(bytes, 0).ok()?, font)))
            .collect();
        let mut runs: Vec<(&Font, String, f32)> = Vec::new();
        for letter in text.chars() {
            let (font, width) = faces.iter().find_map(|(face, font)| {
                let advance = face.glyph_hor_advance(face.glyph_index(letter)?)?;
                Some((*font, f32::from(advance) / f32::from(face.units_per_em())))
            })?;
            match runs.last_mut().filter(|run| run.0 == font) {
                Some(run) => (run.1, run.2) = (format!("{}{letter}", run.1), run.2 + width),
                None => runs.push((font, letter.to_string(), width)),
            }
        }
        Some(runs)
    }
}

impl Layout<'_> {
    /// Moves down by a row of this height, and gives its top.
    fn row(&mut self, height: f32) -> f32 {
        if self.top + height > PAGE.1 - MARGIN {
            (self.page, self.top) = (self.page + 1, MARGIN);
        }
        self.top += height;
        self.top - height
    }

    fn paragraph(&mut self, size: f32, text: &str) {
        let top = self.row(LEADING * size);
        self.flow(size, text, (MARGIN, top), WIDTH);
    }

    /// Word by word, so that each script is shaped in its own font and direction.
    fn flow(&mut self, size: f32, text: &str, (left, mut top): (f32, f32), width: f32) {
        let (fonts, mut x) = (self.fonts, 0.0);
        for word in text
            .split(|letter: char| letter.is_whitespace() || letter.is_control())
            .filter(|word| !word.is_empty())
        {
            let runs = fonts
                .runs(&format!("{word} "))
                .or_else(|| fonts.runs(UNPRINTABLE_WORD))
                .unwrap_or_default();
            if x > 0.0 && x + size * runs.iter().map(|run| run.2).sum::<f32>() > width {
                (x, top) = (0.0, self.row(LEADING * size));
            }
            for (font, text, length) in runs {
                self.marks.push((
                    self.page,
                    Point::from_xy(left + x, top + size),
                    Mark::Text(font.clone(), size, text),
                ));
                x += size * length;
            }
        }
    }

    /// Side by side, each over its caption.
    fn pictures(&mut self, pictures: Vec<(Vec<u8>, Vec<String>)>) -> Result<()> {
        let side = (WIDTH + GAP) / pictures.len().max(2) as f32 - GAP;
        let top = self.row(side + GAP + 2.0 * LEADING * CAPTION_SIZE);
        for (column, (jpeg, captions)) in pictures.into_iter().enumerate() {
            let image = Image::from_jpeg(jpeg.into(), true).map_err(|cause| anyhow!(cause))?;
            let (width, height) = (image.size().0 as f32, image.size().1 as f32);
            let scale = side / width.max(height);
            let size =
                Size::from_wh(scale * width, scale * height).context("the preview is empty")?;
            let left = MARGIN + column as f32 * (side + GAP);
            self.marks.push((self.page, Point::from_xy(left, top), Mark::Image(image, size)));
            for (line, caption) in captions.iter().enumerate() {
                let top = top + size.height() + GAP / 2.0 + line as f32 * LEADING * CAPTION_SIZE;
                self.flow(CAPTION_SIZE, caption, (left, top), f32::MAX);
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<u8>> {
        let mut document = Document::new();
        for marks in self.marks.chunk_by(|a, b| a.0 == b.0) {
            let mut page = document
                .start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).expect("A4 is a size"));
            let mut surface = page.surface();
            for (_, at, mark) in marks {
                match mark {
                    Mark::Text(font, size, word) => surface.draw_text(
                        *at,
                        font.clone(),
                        *size,
                        word,
                        false,
                        TextDirection::Auto,
                    ),
                    Mark::Image(image, size) => {
                        surface.push_transform(&Transform::from_translate(at.x, at.y));
                        surface.draw_image(image.clone(), *size);
                        surface.pop();
                    }
                }
            }
        }
        document.finish().map_err(|_| anyhow!("the PDF could not be written"))
    }
}

pub fn title(outgoing: &OutgoingReport) -> &'static str {
    match outgoing.standing() {
        Standing::Addendum => "Chest radiograph report, with an ADDENDUM",
        Standing::Signed => "Chest radiograph report",
        Standing::Draft => "Chest radiograph: UNREVIEWED DRAFT",
        Standing::NotAnalysed => "Radiograph: NOT ANALYSED",
    }
}

pub fn render(outgoing: &OutgoingReport, fonts: &Fonts) -> Result<Vec<u8>> {
    let (identity, revision) = (&outgoing.identity, &outgoing.revision);
    let mut layout = Layout { fonts, marks: Vec::new(), page: 0, top: MARGIN };
    layout.paragraph(TITLE_SIZE, title(outgoing));
    let date = |tag| identity.date(tag).map(|date| date.to_string()).unwrap_or_default();
    let name = |(_, [family, given, middle, prefix, suffix]): (usize, [&str; 5])| {
        let rest = [prefix, given, middle, suffix]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>();
        if rest.is_empty() { family.to_owned() } else { format!("{family}, {}", rest.join(" ")) }
    };
    let printable =
        |name: String| if fonts.runs(&name).is_some() { name } else { UNPRINTABLE_NAME.to_owned() };
    let made = clock::local(revision.created).format("%F %R %:z");
    for (label, value) in [
        ("Patient", identity.names().map(name).map(printable).collect::<Vec<_>>().join(" = ")),
        ("ID", identity.text(tags::PATIENT_ID).to_owned()),
        ("Born", date(tags::PATIENT_BIRTH_DATE)),
        ("Study date", date(tags::STUDY_DATE)),
        ("Accession", identity.text(tags::ACCESSION_NUMBER).to_owned()),
        match &revision.signer {
            Some(signer) => ("Signed", format!("{}, {made}", signer.replace('^', " "))),
            None => ("Drafted", format!("{made}, revision {}", revision.number)),
        },
    ] {
        if !value.is_empty() {
            layout.paragraph(TEXT_SIZE, &format!("{label}: {value}"));
        }
    }
    layout.row(GAP);
    if let Some((frontal, draft)) = outgoing.frontal.as_ref().zip(revision.coded_findings()) {
        layout.pictures(pictures(frontal, draft)?)?;
    }
    for texts in outgoing.sections().chunk_by(|a, b| a.0 == b.0) {
        layout.row(GAP);
        layout.paragraph(HEADING_SIZE, texts[0].0.heading());
        let lines = texts.iter().flat_map(|(_, text)| text.lines());
        lines.for_each(|line| layout.paragraph(TEXT_SIZE, line));
    }
    layout.finish()
}

/// JPEG, each with its caption.
fn pictures(
    Frontal { chest, preview, .. }: &Frontal,
    draft: &Draft,
) -> Result<Vec<(Vec<u8>, Vec<String>)>> {
    let grey = image::load_from_memory_with_format(preview, ImageFormat::Jpeg)?.into_luma16();
    let background = plainfilm_models::image::Image {
        width: grey.width(),
        height: grey.height(),
        pixels: grey.into_raw(),
    };
    let mut pictures = vec![(
        preview.clone(),
        vec!["Frontal view".to_owned(), "Reduced; not for diagnosis".to_owned()],
    )];
    let maps = draft.with_heat_maps().into_iter().filter_map(|(entry, observation)| {
        Some((entry, chest.scores.heat.get(observation.row())?))
    });
    for (entry, heat) in maps.take(MAX_HEAT_MAPS) {
        let mut jpeg = Vec::new();
        JpegEncoder::new(&mut jpeg).encode_image(&overlay::overlay(&background, heat))?;
        let probability = entry.probability.map(percent).unwrap_or_default();
        pictures.push((
            jpeg,
            vec![
                format!("{}: {}", entry.name, entry.state()),
                format!("Model's heat map; it gave {probability}"),
            ],
        ));
    }
    Ok(pictures)
}
