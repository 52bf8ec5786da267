//! How well predictions match measurements.

use super::Swept;

/// How one predictor did. A figure is missing where there is nothing to take it from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Score {
    /// The time of its choice over the best time: the geometric mean over the loops.
    pub(super) regret: Option<f64>,
    /// Spearman's correlation of predicted with measured cycles: the median over the loops.
    pub(super) correlation: Option<f64>,
    /// The difference between predicted and measured cycles, as a share of the measured ones: the
    /// median over the candidates of those loops that take their function's whole time.
    pub(super) error: Option<f64>,
}

impl Score {
    pub(super) fn of(loops: &[Swept], predictor: usize) -> Self {
        let regrets =
            loops.iter().map(|each| each.rows[each.chosen[predictor]].measured / each.rows[0].measured);
        let whole = loops.iter().filter(|each| each.is_whole).flat_map(|each| pairs(each, predictor));
        Self {
            regret: (!loops.is_empty())
                .then(|| (regrets.map(f64::ln).sum::<f64>() / loops.len() as f64).exp()),
            correlation: median(loops.iter().filter_map(|each| rank_correlation(pairs(each, predictor)))),
            error: median(whole.map(|(measured, predicted)| (predicted - measured).abs() / measured)),
        }
    }
}

/// The measured and the predicted cycles of each candidate.
pub(super) fn pairs(swept: &Swept, predictor: usize) -> impl Iterator<Item = (f64, f64)> + '_ {
    swept.rows.iter().filter_map(move |row| Some((row.measured, row.cycles(predictor)?)))
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}

/// Each value's distance from the middle rank. Equal values share their ranks.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    values
        .iter()
        .map(|value| values.iter().map(|other| f64::from(value.total_cmp(other) as i8)).sum())
        .collect()
}

fn rank_correlation(pairs: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (xs, ys): (Vec<_>, Vec<_>) = pairs.unzip();
    let (xs, ys) = (centred_ranks(&xs), centred_ranks(&ys));
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    Some(dot(&xs, &ys) / (dot(&xs, &xs) * dot(&ys, &ys)).sqrt()).filter(|correlation| correlation.is_finite())
}

#[cfg(test)]
mod tests {
    use vplan::LoopId;
    use vplan::cost::Estimate;

    use super::super::Row;
    use super::*;

    #[test]
    fn ranks_ignore_scale_and_share_ties() {
        let of = |pairs: &[(f64, f64)]| rank_correlation(pairs.iter().copied());
        assert_eq!(of(&[(1.0, 10.0), (2.0, 11.0), (3.0, 900.0)]), Some(1.0));
        assert_eq!(of(&[(1.0, 3.0), (2.0, 2.0), (3.0, 1.0)]), Some(-1.0));
        assert_eq!(of(&[(1.0, 5.0), (2.0, 5.0)]), None);
        assert!((of(&[(1.0, 1.0), (2.0, 1.0), (3.0, 2.0)]).unwrap() - 0.75_f64.sqrt()).abs() < 1e-12);
    }

    #[test]
    fn regret_is_the_chosen_time_over_the_best() {
        let row = |measured, predicted| Row {
            choice: None,
            measured,
            spread: 0.0,
            predicted: vec![Some(Estimate::new(predicted, 1.0))],
        };
        let rows = vec![row(100.0, 150.0), row(200.0, 140.0), row(400.0, 400.0)];
        let swept = Swept {
            file: "f".into(),
            id: LoopId::new("f", 0),
            target: None,
            features: Default::default(),
            graph: Default::default(),
            n: 100,
            is_whole: true,
            rows,
            chosen: vec![1],
        };
        let expected = Score { regret: Some(2.0), correlation: Some(0.5), error: Some(0.3) };
        assert_eq!(Score::of(&[swept], 0), expected);
    }
}
