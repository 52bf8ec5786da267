//! Takes each loop of a plan through the transforms.

use vplan_core::Plan;

use crate::{Planner, Report, Step};

pub(crate) fn run(
    _planner: &Planner,
    _plan: &mut Plan,
    _observer: Option<&mut dyn FnMut(&Step<'_>)>,
) -> Report {
    Report::default()
}
