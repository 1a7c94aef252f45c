//! Setting text and pictures on A4 pages, each with a header and a numbered footer.

use anyhow::{Context, Result, anyhow};
use image::RgbaImage;
use krilla::Document;
use krilla::geom::{PathBuilder, Point, Rect, Size, Transform};
use krilla::image::Image;
use krilla::page::PageSettings;
use krilla::text::TextDirection;

use super::fonts::{Fonts, Run};

const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 48.0;
const WIDTH: f32 = PAGE.0 - 2.0 * MARGIN;
const BOTTOM: f32 = PAGE.1 - MARGIN - 12.0;
const GAP: f32 = 8.0;
const LEADING: f32 = 1.4;
const LABEL_WIDTH: f32 = 84.0;
/// However long a name is, a page has room below its header.
const MAX_HEADER_LINES: usize = 3;

#[derive(Clone, Copy)]
pub struct Style {
    size: f32,
    is_bold: bool,
}

pub const TITLE: Style = Style { size: 15.0, is_bold: true };
pub const HEADING: Style = Style { size: 10.5, is_bold: true };
pub const TEXT: Style = Style { size: 9.5, is_bold: false };
pub const STRONG: Style = Style { size: 9.5, is_bold: true };
pub const SMALL: Style = Style { size: 7.5, is_bold: false };

enum Mark<'a> {
    Text(Run<'a>, f32),
    Image(Image, Size),
    Rule,
}

pub struct Layout<'a> {
    fonts: &'a Fonts,
    header: Vec<(Style, String)>,
    pages: Vec<Vec<(Point, Mark<'a>)>>,
    top: f32,
}

impl<'a> Layout<'a> {
    pub fn new(fonts: &'a Fonts, header: Vec<(Style, String)>) -> Self {
        let mut layout = Self { fonts, header, pages: Vec::new(), top: 0.0 };
        layout.begin_page();
        layout
    }

    pub fn gap(&mut self) {
        self.top += GAP;
    }

    pub fn rule(&mut self) {
        self.mark(MARGIN, self.top + GAP / 2.0, Mark::Rule);
        self.top += 1.5 * GAP;
    }

    /// It is never the last line of a page.
    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.make_room(LEADING * (HEADING.size + TEXT.size));
        self.paragraph(HEADING, text);
    }

    pub fn paragraph(&mut self, style: Style, text: &str) {
        text.lines().for_each(|line| self.flow(style, line, MARGIN));
    }

    pub fn labelled(&mut self, label: &str, text: &str) {
        self.make_room(LEADING * TEXT.size);
        let label = self.lines(STRONG, &format!("{label}:"), LABEL_WIDTH).remove(0);
        self.set(STRONG, label, MARGIN, self.top);
        self.flow(TEXT, text, MARGIN + LABEL_WIDTH);
    }

    /// One JPEG several times side by side, each with a layer over it or none, and a caption.
    pub fn pictures(
        &mut self,
        jpeg: &[u8],
        pictures: Vec<(Option<RgbaImage>, String)>,
    ) -> Result<()> {
        let side = (WIDTH + GAP) / pictures.len().max(2) as f32 - GAP;
        let image = Image::from_jpeg(jpeg.to_vec().into(), true).map_err(|cause| anyhow!(cause))?;
        let (across, down) = (image.size().0 as f32, image.size().1 as f32);
        let scale = side / across.max(down);
        let size = Size::from_wh(scale * across, scale * down).context("the preview is empty")?;
        let height = side + GAP + 3.0 * LEADING * SMALL.size;
        self.make_room(height);
        for (column, (layer, caption)) in pictures.into_iter().enumerate() {
            let (left, below) =
                (MARGIN + column as f32 * (side + GAP), self.top + size.height() + GAP / 2.0);
            self.mark(left, self.top, Mark::Image(image.clone(), size));
            if let Some(layer) = layer {
                let (width, height) = layer.dimensions();
                let layer = Image::from_rgba8(layer.into_raw(), width, height);
                self.mark(left, self.top, Mark::Image(layer, size));
            }
            for (number, line) in self.lines(SMALL, &caption, side).into_iter().enumerate() {
                self.set(SMALL, line, left, below + number as f32 * LEADING * SMALL.size);
            }
        }
        self.top += height;
        Ok(())
    }

    /// `footer` follows each page's number.
    pub fn finish(mut self, footer: &str) -> Result<Vec<u8>> {
        let (mut document, pages) = (Document::new(), std::mem::take(&mut self.pages));
        let count = pages.len();
        for (number, marks) in (1..).zip(pages) {
            self.pages.push(marks);
            let line =
                self.lines(SMALL, &format!("Page {number} of {count}. {footer}"), WIDTH).remove(0);
            self.set(SMALL, line, MARGIN, PAGE.1 - MARGIN);
            draw(&mut document, self.pages.remove(0));
        }
        document.finish().map_err(|_| anyhow!("the PDF could not be written"))
    }

    fn begin_page(&mut self) {
        self.pages.push(Vec::new());
        self.top = MARGIN;
        for (style, text) in self.header.clone() {
            for line in self.lines(style, &text, WIDTH).into_iter().take(MAX_HEADER_LINES) {
                self.set(style, line, MARGIN, self.top);
                self.top += LEADING * style.size;
            }
        }
        self.rule();
    }

    fn make_room(&mut self, height: f32) {
        if self.top + height > BOTTOM {
            self.begin_page();
        }
    }

    fn lines(&self, style: Style, text: &str, width: f32) -> Vec<Vec<Run<'a>>> {
        self.fonts.typesetter(style.is_bold).lines(text, width / style.size)
    }

    fn flow(&mut self, style: Style, text: &str, left: f32) {
        for line in self.lines(style, text, PAGE.0 - MARGIN - left) {
            self.make_room(LEADING * style.size);
            self.set(style, line, left, self.top);
            self.top += LEADING * style.size;
        }
    }

    fn set(&mut self, style: Style, line: Vec<Run<'a>>, mut left: f32, top: f32) {
        for run in line {
            let width = style.size * run.width;
            self.mark(left, top + style.size, Mark::Text(run, style.size));
            left += width;
        }
    }

    fn mark(&mut self, x: f32, y: f32, mark: Mark<'a>) {
        self.pages.last_mut().expect("a page is begun").push((Point::from_xy(x, y), mark));
    }
}

fn draw(document: &mut Document, marks: Vec<(Point, Mark)>) {
    let mut page =
        document.start_page_with(PageSettings::from_wh(PAGE.0, PAGE.1).expect("A4 is a size"));
    let mut surface = page.surface();
    for (at, mark) in marks {
        match mark {
            Mark::Text(Run { font, text, .. }, size) => surface.draw_text(
                at,
                font.embedded.clone(),
                size,
                text.trim_end(),
                false,
                TextDirection::Auto,
            ),
            Mark::Image(image, size) => {
                surface.push_transform(&Transform::from_translate(at.x, at.y));
                surface.draw_image(image, size);
                surface.pop();
            }
            Mark::Rule => {
                let mut path = PathBuilder::new();
                path.push_rect(Rect::from_xywh(at.x, at.y, WIDTH, 0.6).expect("it is finite"));
                surface.draw_path(&path.finish().expect("it is not empty"));
            }
        }
    }
}
