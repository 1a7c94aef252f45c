//! Line plots, as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::{
    BLACK, ChartBuilder, Color, IntoDrawingArea, LineSeries, PathElement, RGBColor, SVGBackend,
    SeriesLabelPosition, WHITE,
};

/// Okabe and Ito's, told apart with any colour vision.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(204, 121, 167),
    RGBColor(0, 0, 0),
];
/// A line with more points is drawn without them.
const MAX_MARKED_POINTS: usize = 12;

pub struct Plot<'a> {
    pub title: &'a str,
    pub x: (&'a str, Range<f64>),
    pub y: (&'a str, Range<f64>),
    pub legend: SeriesLabelPosition,
    pub lines: Vec<(String, Vec<(f64, f64)>)>,
}

impl Plot<'_> {
    pub fn svg(self) -> Result<String> {
        let mut svg = String::new();
        {
            let page = SVGBackend::with_string(&mut svg, (520, 400)).into_drawing_area();
            page.fill(&WHITE)?;
            let mut chart = ChartBuilder::on(&page)
                .caption(self.title, ("sans-serif", 18))
                .margin(14)
                .x_label_area_size(40)
                .y_label_area_size(50)
                .build_cartesian_2d(self.x.1, self.y.1)?;
            let label = |value: &f64| ((value * 1e3).round() / 1e3).to_string();
            chart
                .configure_mesh()
                .max_light_lines(0)
                .label_style(("sans-serif", 15))
                .x_label_formatter(&label)
                .y_label_formatter(&label)
                .x_desc(self.x.0)
                .y_desc(self.y.0)
                .draw()?;
            for ((name, points), colour) in self.lines.into_iter().zip(COLOURS.into_iter().cycle())
            {
                let (style, mark) = (
                    colour.filled().stroke_width(2),
                    3 * u32::from(points.len() <= MAX_MARKED_POINTS),
                );
                chart
                    .draw_series(LineSeries::new(points, style).point_size(mark))?
                    .label(name)
                    .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
            }
            chart
                .configure_series_labels()
                .position(self.legend)
                .label_font(("sans-serif", 15))
                .background_style(WHITE.mix(0.85))
                .border_style(BLACK.mix(0.2))
                .draw()?;
            page.present()?;
        }
        Ok(svg)
    }
}
