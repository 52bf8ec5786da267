//! Draws predicted against measured cycles.

use anyhow::Result;
use plotters::prelude::*;

use super::Swept;
use super::statistics::pairs;

const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

/// A point for each candidate and predictor. A perfect prediction lies on the diagonal.
pub(super) fn svg(loops: &[Swept], names: &[&str]) -> Result<String> {
    let points = |predictor| loops.iter().flat_map(move |each| pairs(each, predictor));
    let cycles = (0..names.len()).flat_map(points).flat_map(<[f64; 2]>::from);
    let (least, most) = cycles.fold((f64::MAX, 1.0_f64), |(least, most), x| (least.min(x), most.max(x)));
    let range = least.clamp(1.0, most) / 1.25..most * 1.25;

    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, (720, 680)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(20)
            .x_label_area_size(50)
            .y_label_area_size(80)
            .build_cartesian_2d(range.clone().log_scale(), range.clone().log_scale())?;
        (chart.configure_mesh())
            .label_style(("sans-serif", 16))
            .light_line_style(BLACK.mix(0.05))
            .x_label_formatter(&|x| format!("{x:.0}"))
            .y_label_formatter(&|y| format!("{y:.0}"))
            .x_desc("measured cycles")
            .y_desc("predicted cycles")
            .draw()?;
        chart.draw_series([PathElement::new([(range.start, range.start), (range.end, range.end)], BLACK)])?;
        for ((predictor, &name), colour) in names.iter().enumerate().zip(COLOURS.iter().cycle()) {
            let dots = points(predictor).map(|point| Circle::new(point, 3, colour.mix(0.45).filled()));
            chart
                .draw_series(dots)?
                .label(name)
                .legend(|(x, y)| Circle::new((x + 10, y), 5, colour.filled()));
        }
        (chart.configure_series_labels())
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 16))
            .background_style(WHITE)
            .draw()?;
        area.present()?;
    }
    Ok(text)
}
