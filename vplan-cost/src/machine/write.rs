//! Writes a machine as a target file that states everything and inherits nothing.

use std::fmt::{self, Display, Formatter};

use strum::IntoEnumIterator;
use vplan_core::Target;

use super::file::FEATURES;
use super::{Class, Machine, Parameter, Timing, Unit};

impl Machine {
    /// Its features, as a target file names them.
    pub(crate) fn feature_names(&self) -> Vec<&'static str> {
        FEATURES.iter().filter(|(_, feature)| self.has(*feature)).map(|(name, _)| *name).collect()
    }
}

/// A whole target file.
impl Display for Machine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let description = &*self.description;
        writeln!(f, "version = 1")?;
        writeln!(f, "summary = {}", toml::Value::from(self.summary()))?;
        writeln!(f, "provenance = {}", toml::Value::from(self.provenance()))?;
        writeln!(f, "features = {:?}\n\n[core]", self.feature_names())?;
        for parameter in Parameter::iter() {
            writeln!(f, "{} = {}", <&str>::from(parameter), self.parameter(parameter))?;
        }
        for (section, pipes) in
            [("units", description.pipes.map(Some)), ("wide-units", description.wide_pipes)]
        {
            writeln!(f, "\n[{section}]")?;
            for (unit, pipes) in Unit::iter().zip(pipes) {
                pipes.map_or(Ok(()), |pipes| writeln!(f, "{} = {pipes}", unit.name()))?;
            }
        }
        for (section, classes) in ["scalar", "vector"].into_iter().zip(&*self.timings) {
            writeln!(f, "\n[{section}]")?;
            for (class, widths) in Class::iter().zip(classes) {
                write_class(f, class.into(), widths, section == "vector")?;
            }
        }
        writeln!(f, "\n[lacks]")?;
        std::collections::BTreeMap::from_iter(&description.lacks).into_iter().try_for_each(
            |(operation, patterns)| {
                writeln!(
                    f,
                    "{operation} = {:?}",
                    patterns.iter().map(ToString::to_string).collect::<Vec<_>>()
                )
            },
        )
    }
}

/// Writes a line for lanes of 32 bits, and one for each width that differs.
fn write_class(
    f: &mut Formatter<'_>,
    name: &str,
    widths: &[Option<Timing>; 4],
    is_vector: bool,
) -> fmt::Result {
    let usual = widths[2];
    let others = [8, 16, 32, 64].into_iter().zip(widths).filter(|&(_, &timing)| timing != usual);
    for (key, timing) in [(name.into(), usual)]
        .into_iter()
        .chain(others.map(|(bits, &timing)| (format!("{name}-{bits}"), timing)))
    {
        match timing {
            Some(Timing { unit, uops, busy, latency }) => {
                writeln!(
                    f,
                    "{key} = {{ unit = {:?}, latency = {latency}, uops = {uops}, busy = {busy} }}",
                    unit.name()
                )?;
            }
            None if is_vector => writeln!(f, "{key} = false")?,
            None => {}
        }
    }
    Ok(())
}
