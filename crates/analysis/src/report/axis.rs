//! A chart's axis: its range, and ticks at values that people use, with their units.

use itertools::Itertools;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use results::Unit;
use results::units::{self, Scale};
use std::ops::Range;

#[derive(Clone)]
pub struct ChartAxis {
    range: Range<f64>,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
    /// Of its values, which its ticks may show in a multiple.
    pub unit: String,
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.minmax().into_option().unwrap_or((1.0, 1.0))
}

fn multiples(range: &Range<f64>, step: f64) -> impl Iterator<Item = f64> + use<> {
    ((range.start / step).ceil() as i64..=(range.end / step).floor() as i64)
        .map(move |it| it as f64 * step)
}

/// A round figure without trailing zeros, such as `2 GB/s`.
fn round_figure(value: f64, unit: &Unit) -> String {
    let scale = Scale::of(value, unit);
    let short = scale.number(value).parse().unwrap_or(value);
    if value == 0.0 { "0".to_owned() } else { format!("{short} {}", scale.unit) }
}

impl ChartAxis {
    /// Logarithmic, with ticks at powers of two, for positive sizes in bytes or for counts.
    pub fn binary(values: impl Iterator<Item = f64>, bytes: bool) -> Self {
        let (low, high) = extent(values);
        let (first, last) = (low.log2().floor() as i32, high.log2().ceil() as i32);
        let step = [1, 2, 5, 10].into_iter().find(|step| (last - first) / step <= 5).unwrap_or(20);
        let label = |value: f64| if bytes { units::size(value as u64) } else { value.to_string() };
        let ticks = (first..=last).filter(|power| power % step == 0).map(|power| 2_f64.powi(power));
        let margin = 2_f64.powf(f64::from((last - first).max(1)) * 0.03);
        Self {
            range: 2_f64.powi(first) / margin..2_f64.powi(last) * margin,
            logarithmic: true,
            ticks: ticks.map(|value| (value, label(value))).collect(),
            unit: if bytes { "B" } else { "" }.to_owned(),
        }
    }

    /// Logarithmic, for positive figures.
    pub fn logarithmic(values: impl Iterator<Item = f64>, unit: &Unit) -> Self {
        let (low, high) = extent(values);
        // At least a factor of five, so that noise does not look like a trend and two ticks show.
        let margin = (5.0 / (high / low)).sqrt().max(1.15);
        let range = low / margin..high * margin;
        let decades = (range.end / range.start).log10();
        let multiples: &[f64] = if decades < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
        let ticks = powers
            .step_by((decades / 8.0) as usize + 1)
            .flat_map(|power| multiples.iter().map(move |multiple| multiple * 10_f64.powi(power)))
            .filter(|value| range.contains(value))
            .map(|value| (value, round_figure(value, unit)))
            .collect();
        Self { range, logarithmic: true, ticks, unit: unit.to_string() }
    }

    /// Logarithmic, for the number of operations of which one is slower: 100 is p99.
    pub fn percentiles(values: impl Iterator<Item = f64>) -> Self {
        let end = extent(values).1.max(10.0) * 1.3;
        let tick = |nines: i32| {
            let share = 100.0 - 10_f64.powi(2 - nines);
            (10_f64.powi(nines), format!("p{share:.0$}", (nines - 2).max(0) as usize))
        };
        // Longer labels would touch.
        let ticks = [(2.0, "p50".to_owned())].into_iter().chain([1, 2, 3, 5, 7].map(tick));
        let ticks = ticks.filter(|tick| tick.0 < end && (tick.0 != 10.0 || end < 1e5));
        Self {
            range: 1.3..end,
            logarithmic: true,
            ticks: ticks.collect(),
            unit: "slowest 1 in".to_owned(),
        }
    }

    /// Linear, from nothing to the whole at least, for fractions.
    pub fn fraction(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values.chain([0.0, 1.0]));
        let step = 0.25 * ((high - low) / 2.0).log2().ceil().max(0.0).exp2();
        let (first, last) = ((low / step).floor() as i32, (high / step).ceil() as i32);
        let ticks: Vec<_> = (first..=last).map(|index| f64::from(index) * step).collect();
        Self {
            range: ticks[0] - step / 8.0..ticks[ticks.len() - 1] + step / 8.0,
            logarithmic: false,
            ticks: ticks
                .into_iter()
                .map(|value| (value, round_figure(value, &Unit::Fraction)))
                .collect(),
            unit: Unit::Fraction.to_string(),
        }
    }

    /// Linear, round the figures, and wide enough that noise of a few percent looks small.
    pub fn linear(values: impl Iterator<Item = f64>, unit: &Unit) -> Self {
        let (low, high) = extent(values);
        let least = if *unit == Unit::Fraction { 0.2 } else { high * 0.4 };
        let margin = ((least - (high - low)) / 2.0).max((high - low) * 0.08);
        let range =
            (low - margin).max(if *unit == Unit::Fraction { f64::MIN } else { 0.0 })..high + margin;
        let power = 10_f64.powf(((range.end - range.start) / 6.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|it| it * power)
            .into_iter()
            .find(|it| (range.end - range.start) / it <= 6.0);
        let ticks = multiples(&range, step.unwrap_or(power))
            .map(|it| (it, round_figure(it, unit)))
            .collect();
        Self { range, logarithmic: false, ticks, unit: unit.to_string() }
    }

    /// Linear, for seconds since 1970, with ticks at whole days or minutes.
    pub fn dates(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let margin = ((high - low) * 0.08).max(60.0);
        let (whole, shown) =
            if high - low > 2.0 * 86_400.0 { (86_400.0, 0..10) } else { (60.0, 11..16) };
        let label = |it: f64| {
            units::date(it as u64).map(|date| date[shown.clone()].to_owned()).unwrap_or_default()
        };
        let step = ((high - low) / 3.0 / whole).ceil().max(1.0) * whole;
        let ticks = multiples(&(low - 60.0..high), step).map(|it| (it, label(it))).collect();
        Self {
            range: low - margin..high + margin,
            logarithmic: false,
            ticks,
            unit: "s since 1970".to_owned(),
        }
    }

    /// One unit for each of `ranks`, in order or from the top down.
    pub fn ranks(ranks: &[u64], downwards: bool) -> Self {
        let (start, end) = (-0.5, ranks.len() as f64 - 0.5);
        let step = if ranks.len() <= 12 { 1 } else { ranks.len().div_ceil(8).next_power_of_two() };
        let ticks = ranks.iter().enumerate().step_by(step);
        Self {
            range: if downwards { end..start } else { start..end },
            logarithmic: false,
            ticks: ticks.map(|(index, rank)| (index as f64, rank.to_string())).collect(),
            unit: String::new(),
        }
    }

    /// The nearest value that the axis shows.
    pub fn clamp(&self, value: f64) -> f64 {
        value.max(self.range.start).min(self.range.end)
    }
}

impl Ranged for ChartAxis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let place = |value: f64| if self.logarithmic { value.ln() } else { value };
        let (start, end) = (place(self.range.start), place(self.range.end));
        first + ((place(*value) - start) / (end - start) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let minor = hint.weight().allow_light_points();
        self.ticks.iter().map(|(value, _)| *value).filter(|_| !minor).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for ChartAxis {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(tick, _)| tick == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
