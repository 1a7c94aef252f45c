//! The paper's Figure 4: each finding's F1 against how often training has it.

use anyhow::Result;
use plotters::prelude::{
    BLACK, ChartBuilder, Circle, Color, IntoDrawingArea, IntoLogRange, SVGBackend, WHITE,
};

use super::System;
use crate::metrics::clinical::Tally;
use crate::plot::COLOURS;

/// The last arm against the first, as SVG.
pub fn f1_by_frequency(arms: &[System], frequencies: &[usize]) -> Result<String> {
    let points = |system: &System| -> Vec<(f64, f64)> {
        let point = |(place, &count): (usize, &usize)| {
            let tally = Tally::total(system.seeds.iter().map(|seed| seed.findings[place]));
            (tally.agreed + tally.missed > 0).then_some((count.max(1) as f64, tally.f1()?))
        };
        frequencies.iter().enumerate().filter_map(point).collect()
    };
    let (control, arm) = (&arms[0], &arms[arms.len() - 1]);
    let most = frequencies.iter().fold(10, |most, &count| count.max(most)) as f64;

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (560, 380)).into_drawing_area();
        page.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&page)
            .caption(
                format!("{} (dots) and {} (rings)", arm.name, control.name),
                ("sans-serif", 18),
            )
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(44)
            .build_cartesian_2d((0.8..1.3 * most).log_scale(), -0.03..1.03)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .x_label_formatter(&|count| format!("{count:.0}"))
            .x_desc("Training reports with the finding present")
            .y_desc("F1, by the labeller")
            .draw()?;
        chart.draw_series(
            points(arm).into_iter().map(|it| Circle::new(it, 3, COLOURS[0].filled())),
        )?;
        chart.draw_series(points(control).into_iter().map(|it| Circle::new(it, 5, BLACK)))?;
        page.present()?;
    }
    Ok(svg)
}
