//! Drawing text and marks on a picture. Points are x and y, in pixels.

use ab_glyph_rasterizer::{Point, Rasterizer, point};
use image::RgbImage;
use ttf_parser::OutlineBuilder;

use super::fonts::{Run, is_right_to_left};

pub type Colour = [u8; 3];

/// Letter by letter, without the shaping that Arabic needs.
pub fn text(
    picture: &mut RgbImage,
    [mut left, baseline]: [f32; 2],
    size: f32,
    line: &[Run],
    colour: Colour,
) {
    // Each letter is drawn in the middle of a square, which is large enough for any.
    let (side, origin) = ((4.0 * size) as usize, 1.5 * size);
    for run in line {
        let face = run.font.face();
        let scale = size / f32::from(face.units_per_em());
        let mut glyphs: Vec<_> =
            run.text.chars().filter_map(|letter| face.glyph_index(letter)).collect();
        if is_right_to_left(&run.text) {
            glyphs.reverse();
        }
        for glyph in glyphs {
            let corner = [(left - origin).floor(), (baseline - 2.0 * size).floor()];
            let at = point(left - corner[0], baseline - corner[1]);
            let mut pen =
                Pen { raster: Rasterizer::new(side, side), origin: at, scale, start: at, last: at };
            face.outline_glyph(glyph, &mut pen);
            pen.raster.for_each_pixel_2d(|x, y, cover| {
                blend(picture, [corner[0] + x as f32, corner[1] + y as f32], colour, cover)
            });
            left += scale * f32::from(face.glyph_hor_advance(glyph).unwrap_or(0));
        }
    }
}

/// A ring around a label, on a darkened disc.
pub fn marker(
    picture: &mut RgbImage,
    [x, y]: [f32; 2],
    radius: f32,
    label: &[Run],
    colour: Colour,
) {
    let reach = radius as i32 + 2;
    for (dx, dy) in
        (-reach..=reach).flat_map(|dx| (-reach..=reach).map(move |dy| (dx as f32, dy as f32)))
    {
        let outside = dx.hypot(dy) - radius;
        blend(picture, [x + dx, y + dy], [0; 3], (-outside).min(0.55));
        blend(picture, [x + dx, y + dy], colour, 1.5 - outside.abs());
    }
    let width: f32 = label.iter().map(|run| run.width).sum();
    // The label ends in a space.
    text(picture, [x - radius * (width - 0.4) / 2.0, y + 0.4 * radius], radius, label, colour);
}

/// A closed line, with a dark rim so that it shows on white too.
pub fn outline(picture: &mut RgbImage, corners: &[[f32; 2]], colour: Colour) {
    for (reach, colour) in [(2.8_f32, [0; 3]), (1.6, colour)] {
        for (&[x, y], &[to_x, to_y]) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            let (dx, dy) = (to_x - x, to_y - y);
            let span = |a: f32, b: f32| (a.min(b) - reach) as i32..=(a.max(b) + reach) as i32;
            for (column, row) in
                span(x, to_x).flat_map(|it| span(y, to_y).map(move |row| (it, row)))
            {
                let (across, down) = (column as f32 + 0.5 - x, row as f32 + 0.5 - y);
                let along =
                    ((across * dx + down * dy) / (dx * dx + dy * dy).max(1e-6)).clamp(0.0, 1.0);
                let distance = (across - along * dx).hypot(down - along * dy);
                blend(picture, [column as f32, row as f32], colour, reach - distance);
            }
        }
    }
}

/// A level line with a tick at each end.
pub fn measure(picture: &mut RgbImage, [left, y]: [f32; 2], right: f32, colour: Colour) {
    for x in left as i32..=right as i32 {
        let reach = if x < left as i32 + 2 || x > right as i32 - 2 { 8 } else { 1 };
        (-reach..reach).for_each(|dy| blend(picture, [x as f32, y + dy as f32], colour, 1.0));
    }
}

fn blend(picture: &mut RgbImage, [x, y]: [f32; 2], colour: Colour, cover: f32) {
    let is_drawn = x >= 0.0 && y >= 0.0 && cover > 0.0;
    let Some(pixel) = picture.get_pixel_mut_checked(x as u32, y as u32).filter(|_| is_drawn) else {
        return;
    };
    for (old, new) in pixel.0.iter_mut().zip(colour) {
        *old = (f32::from(*old) + (f32::from(new) - f32::from(*old)) * cover.min(1.0)) as u8;
    }
}

/// Follows a letter's outline, whose y goes upwards.
struct Pen {
    raster: Rasterizer,
    origin: Point,
    scale: f32,
    start: Point,
    last: Point,
}

impl Pen {
    fn placed(&self, x: f32, y: f32) -> Point {
        point(self.origin.x + x * self.scale, self.origin.y - y * self.scale)
    }

    /// Gives the segment's two ends.
    fn go(&mut self, x: f32, y: f32) -> (Point, Point) {
        let to = self.placed(x, y);
        (std::mem::replace(&mut self.last, to), to)
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.start = self.go(x, y).1;
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let (from, to) = self.go(x, y);
        self.raster.draw_line(from, to);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let (control, (from, to)) = (self.placed(x1, y1), self.go(x, y));
        self.raster.draw_quad(from, control, to);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let (first, second, (from, to)) = (self.placed(x1, y1), self.placed(x2, y2), self.go(x, y));
        self.raster.draw_cubic(from, first, second, to);
    }

    fn close(&mut self) {
        self.raster.draw_line(self.last, self.start);
    }
}
