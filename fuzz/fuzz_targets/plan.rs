//! No valid plan makes the planner or `simplify` panic or change its meaning.

#![no_main]

use vplan::ir::check::Settings;
use vplan::ir::text;
use vplan::transforms::passes;
use vplan::{Machine, Options, Planner};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Ok(plans) = text::parse_verified(input) else { return };
    let options = input.lines().find_map(|line| line.strip_prefix("; options:"));
    // Options can name files, and a run must depend on its input alone.
    let options = options.filter(|line| !line.contains(['/', '.']) && !line.contains("decisions"));
    let options = options.and_then(|line| Options::parse(line).ok()).unwrap_or_default();
    let planner = Planner::new(Machine::named("generic").unwrap()).with_options(options);
    let settings = Settings::default().with_inputs(3).with_fuel(3000);
    for plan in plans {
        let simplify = passes().filter(|pass| pass.name == "simplify");
        planner.check_passes(&mut plan.clone(), simplify, &settings).unwrap_or_else(|wrong| panic!("{wrong}"));
        planner.check(&mut plan.clone(), &settings).unwrap_or_else(|wrong| panic!("{wrong}"));
    }
});
