//! The paper's Figure 4: each finding's F1 against how often training has it.

use anyhow::Result;
use plainfilm_models::findings::{Scheme, State};
use plotters::prelude::{
    BLACK, ChartBuilder, Circle, Color, IntoDrawingArea, IntoLogRange, SVGBackend, WHITE,
};

use super::{CONTROL, System};
use crate::metrics::clinical::Tally;
use crate::plot::COLOURS;
use crate::train::writer::text::Example;

/// One panel for each kind of reinforcement, as SVG.
pub fn f1_by_frequency(
    systems: &[System],
    training: &[Example],
    scheme: &Scheme,
) -> Result<String> {
    let frequency = |place: usize| {
        training
            .iter()
            .filter(|example| {
                example.topic.findings().state(scheme.kinds()[place].id) == State::Present
            })
            .count()
            .max(1) as f64
    };
    let points = |system: &System| -> Vec<(f64, f64)> {
        let tallies = || system.seeds.iter().map(|seed| &seed.by_labeller.clinical_f1.findings);
        let point =
            |place| Some((frequency(place), Tally::total(tallies().map(|seed| seed[place])).f1()?));
        (0..tallies().next().map_or(0, Vec::len)).filter_map(point).collect()
    };
    let mut arms = systems.iter().skip_while(|system| system.name != CONTROL);
    let control = arms.next().map(points).unwrap_or_default();
    let most = control.iter().map(|point| point.0).fold(10.0, f64::max);

    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (900, 640)).into_drawing_area();
        page.fill(&WHITE)?;
        for ((panel, arm), colour) in page.split_evenly((2, 2)).iter().zip(arms).zip(COLOURS) {
            let mut chart = ChartBuilder::on(panel)
                .caption(format!("{} (dots) and {CONTROL} (rings)", arm.name), ("sans-serif", 18))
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
                points(arm).into_iter().map(|point| Circle::new(point, 3, colour.filled())),
            )?;
            chart.draw_series(control.iter().map(|&point| Circle::new(point, 5, BLACK)))?;
        }
        page.present()?;
    }
    Ok(svg)
}
