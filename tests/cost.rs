//! Each term of the cost model, seen in the decision that it should sway.

use vplan::cost::{Bottleneck, CostModel, Estimate, Estimator, Guesses, Problem, Setting, Unit};
use vplan::ir::{Choice, Lanes, Plan, Reason, Tail};
use vplan::{LoopReport, Machine, Options, Planner};

const COPY: &str = "%v = load i32 %p align(4)\n store %q, %v align(4)";
const SUM: &str = "%v = load f32 %p align(4)\n %total = fadd reassoc nsz %sum, %v";
const DIVIDE: &str = "%v = load f32 %p align(4)\n %w = fdiv 1.0, %v\n store %q, %w align(4)";
const GATHER: &str = "%k = load i32 %p align(4)\n %at = ptradd inbounds %table, %k * 4
    %v = load f32 %at align(4)\n %total = fadd reassoc nsz %sum, %v";

/// A loop of `trips` iterations around `body`, in which `%p` and `%q` walk through two arrays and
/// `%total` may follow `%sum`.
fn function(body: &str, trips: &str) -> Plan {
    let total = if body.contains("%total") { "%total" } else { "0.0" };
    let text = format!(
        "func @f(ptr noalias %x, ptr noalias %y, ptr noalias %table, i64 %n, i64 %gap) {{
           jump loop
         loop:
           %i = phi i64 [0, entry], [%next, loop]
           {phi}
           %p = ptradd inbounds %x, %i * 4
           %q = ptradd inbounds %y, %i * 4
           {body}
           %next = add nuw nsw %i, 1
           %more = icmp ne %next, {trips}
           branch %more, loop, exit
         exit:
           return f32 {total}
         }}",
        phi = if total == "0.0" { "" } else { "%sum = phi f32 [0.0, entry], [%total, loop]" },
    );
    text.parse().unwrap()
}

/// Adds to each element the one `distance` before it.
fn carried(distance: &str) -> String {
    format!(
        "%to = ptradd inbounds %p, {distance} * 4\n %v = load i32 %p align(4)\n %w = load i32 %q align(4)
         %z = add %v, %w\n store %to, %z align(4)"
    )
}

fn target(parent: &str, lines: &str) -> Machine {
    Machine::parse(&format!("version = 1\ninherits = '{parent}'\n{lines}"), "test.toml").unwrap()
}

fn planner(machine: Machine, options: &str) -> Planner {
    Planner::new(machine).with_options(Options::parse(options).unwrap())
}

fn report(body: &str, machine: Machine, options: &str) -> LoopReport {
    planner(machine, options).vectorize(&mut function(body, "%n")).loops.remove(0)
}

fn choice(body: &str, machine: Machine, options: &str) -> Choice {
    report(body, machine, options).outcome.unwrap()
}

fn estimate(body: &str, machine: Machine, options: &str) -> Estimate {
    report(body, machine, options).winner().unwrap().estimate
}

fn avx2() -> Machine {
    target("x86-64-v3", "")
}

fn lanes(choice: Choice) -> u32 {
    choice.vf.min_count() * choice.interleave
}

#[test]
fn a_carried_chain_takes_its_latency_until_interleaving_hides_it() {
    let slow = || target("x86-64-v3", "[vector]\nfadd = { latency = 16 }");
    let alone = estimate(SUM, slow(), "--vf 8 --interleave 1 --reductions out-of-loop");
    assert_eq!(alone.bottleneck, Bottleneck::Latency);
    assert!((16.0..17.0).contains(&(8.0 * alone.per_element)), "{alone:?}");
    let chosen = report(SUM, slow(), "--vf 8 --trip-count 4000");
    assert_eq!(chosen.choice().unwrap().interleave, 8);
    assert!(7.0 * chosen.winner().unwrap().estimate.per_element < alone.per_element);
}

#[test]
fn the_additive_model_knows_no_latency() {
    let cycles = |latency| {
        let machine = target("x86-64-v3", &format!("[vector]\nfadd = {{ latency = {latency} }}"));
        estimate(SUM, machine, "--cost-model additive --vf 8 --interleave 1").per_element
    };
    assert_eq!(cycles(1), cycles(16));
}

#[test]
fn the_busiest_unit_is_named() {
    assert_eq!(estimate(DIVIDE, avx2(), "--vf 8").bottleneck, Bottleneck::Unit(Unit::Divide));
    let narrow = target("x86-64-v3", "[core]\nissue-width = 1");
    assert_eq!(estimate(COPY, narrow, "--vf 8").bottleneck, Bottleneck::FrontEnd);
    assert_eq!(estimate(COPY, avx2(), "--vf 8 --trip-count 1000000").bottleneck, Bottleneck::Cache);
}

#[test]
fn accumulators_beyond_the_registers_spill() {
    let cramped = || target("x86-64-v3", "[core]\nvector-registers = 4");
    assert_eq!(
        estimate(SUM, cramped(), "--vf 8 --interleave 8 --reductions out-of-loop").bottleneck,
        Bottleneck::Spills
    );
    assert!(choice(SUM, cramped(), "--trip-count 4000 --reductions out-of-loop").interleave < 8);
}

#[test]
fn wide_registers_must_pay_for_a_slower_clock() {
    let throttled = || target("x86-64-v4", "[core]\nwide-slowdown = 1.4");
    assert!(choice(DIVIDE, throttled(), "").vf.min_count() < 16);
    assert_eq!(choice(COPY, throttled(), "--trip-count 2000").vf, Lanes::fixed(16));
}

#[test]
fn a_known_trip_count_needs_no_idle_tail() {
    let chosen = |trips| planner(avx2(), "").vectorize(&mut function(COPY, trips)).loops[0].choice().unwrap();
    assert_eq!((lanes(chosen("4")), chosen("4").tail), (4, Tail::Scalar));
    assert_eq!(chosen("1024").tail, Tail::Scalar);
    assert_ne!(choice(COPY, target("x86-64-v4", ""), "").tail, Tail::Scalar);
}

#[test]
fn slow_gathers_become_one_load_a_lane() {
    let loads = |name| {
        let mut plan = function(GATHER, "%n");
        planner(target(name, ""), "--vf 8 --interleave 1 --tail scalar").vectorize(&mut plan);
        let text = plan.to_string();
        (text.matches("load <8 x f32>").count(), text.matches("load f32").count())
    };
    assert_eq!((loads("sapphirerapids"), loads("skylake-avx512")), ((1, 1), (0, 9)));
}

#[test]
fn a_load_that_straddles_two_stores_stalls() {
    assert_eq!(choice(&carried("8"), avx2(), "").vf, Lanes::fixed(8));
    assert_eq!(report(&carried("3"), avx2(), "").outcome.unwrap_err().reason, Reason::NotProfitable);
    assert_eq!(estimate(&carried("12"), avx2(), "--vf 8").bottleneck, Bottleneck::StoreForwarding);
}

#[test]
fn a_run_time_check_turns_away_a_distance_that_would_stall() {
    let passes = |gap: u32| {
        let mut plan = function(&format!("%d = freeze i64 {gap}\n{}", carried("%d")), "%n");
        assert!(planner(target("x86-64-v4", ""), "").vectorize(&mut plan).changed());
        // The finished plan has folded the check.
        plan.to_string().contains(" x i32>")
    };
    assert!(!passes(19) && passes(64));
}

#[test]
fn a_short_run_takes_the_scalar_loop_unless_the_factor_is_forced() {
    assert!(report(SUM, avx2(), "").min_trip_count >= 4);
    assert_eq!(report(SUM, avx2(), "--vf 8").min_trip_count, 1);
}

#[test]
fn a_shift_by_an_induction_bounds_the_trip_count() {
    let shifted = |step: u32| {
        let body = format!(
            "%v = load i32 %p\n %k = trunc %i to i32\n %by = mul %k, {step}\n %w = shl %v, %by\n store %q, %w"
        );
        report(&body, avx2(), "").choice().map(lanes)
    };
    assert_eq!(shifted(16), None);
    assert!(shifted(1).is_some_and(|lanes| lanes <= 32));
}

#[test]
fn no_mask_hangs_below_the_start_of_an_array() {
    let downwards = "%j = sub nsw %n, %next0\n %r = ptradd inbounds %x, %j * 4\n %v = load i32 %r align(4)
        %w = add %v, 1\n store %r, %w align(4)";
    let body = format!("%next0 = add nuw nsw %i, 1\n{downwards}");
    let tail = |fault| {
        choice(&body, target("zen4", &format!("[core]\nmasked-fault = {fault}")), "--vf 16 --trip-count 15")
            .tail
    };
    assert!(matches!(tail(0), Tail::Mask | Tail::MaskedEpilogue));
    assert!(matches!(tail(1000), Tail::Scalar | Tail::Epilogue));
}

#[test]
fn optimizing_for_size_makes_one_small_loop() {
    let size = |options| {
        let mut plan = function(SUM, "%n");
        let chosen = planner(avx2(), options).vectorize(&mut plan).loops[0].choice().unwrap();
        (chosen, plan.to_string().lines().count())
    };
    let ((small, short), (_, long)) = (size("--optimize-for size"), size(""));
    assert!(small.interleave == 1 && matches!(small.tail, Tail::Scalar | Tail::Mask), "{small:?}");
    assert!(short < long);
}

#[test]
fn the_search_comes_near_the_best_of_all_and_explaining_does_not_change_it() {
    for name in Machine::names() {
        for body in [COPY, SUM, DIVIDE, GATHER, &carried("16")] {
            let (machine, options) = (Machine::named(name).unwrap(), Options::new().with_explain(true));
            let quick = report(body, machine.clone(), "");
            let full = Planner::new(machine)
                .with_options(options)
                .vectorize(&mut function(body, "%n"))
                .loops
                .remove(0);
            assert_eq!(quick.outcome, full.outcome, "{name}: {body}");
            assert!(quick.candidates.len() <= full.candidates.len());
            // Much larger code has to be much faster.
            let winner = full.winner().unwrap().estimate;
            let rivals = full.candidates.iter().filter(|each| each.estimate.size < 4.0 * winner.size);
            let least = rivals.map(|each| each.estimate.cycles).fold(f64::MAX, f64::min);
            assert!(winner.cycles < 1.1 * least, "{name}: {body}");
        }
    }
}

#[test]
fn a_search_within_another_loop_stays_scalar_for_longer() {
    let prologue = |hint: &str| {
        let text = format!(
            "func @length(ptr %s) {{
               jump loop
             loop: {hint}
               %i = phi i64 [0, entry], [%next, loop]
               %p = ptradd inbounds %s, %i
               %c = load i8 %p
               %next = add nuw nsw %i, 1
               %more = icmp ne %c, 0
               branch %more, loop, exit
             exit:
               return %i
             }}"
        );
        planner(avx2(), "").vectorize(&mut text.parse().unwrap()).loops[0].prologue
    };
    assert_eq!([prologue(""), prologue("inner")], [2, 8]);
}

#[test]
fn stores_are_aligned_only_where_long_runs_wait_for_the_cache() {
    assert!(report(COPY, avx2(), "").aligns_stores);
    assert!(!report(DIVIDE, avx2(), "").aligns_stores);
    assert!(!report(COPY, avx2(), "--trip-count 100").aligns_stores);
    assert!(!report(COPY, Machine::load("x86-64-v2").unwrap(), "").aligns_stores);
}

#[test]
fn a_loop_among_many_gets_less_code() {
    let size = |peers| {
        let mut plan = function(SUM, "%n");
        let header = plan.successors(plan.entry())[0];
        plan.hints_mut(header).peers = peers;
        lanes(planner(avx2(), "").vectorize(&mut plan).loops.remove(0).outcome.unwrap())
    };
    assert_eq!(size(3), size(0));
    assert!(size(200) < size(0));
}

#[test]
fn an_impatient_planner_leaves_a_crowded_function_alone() {
    let changes = |peers, options| {
        let mut plan = function(COPY, "%n");
        let header = plan.successors(plan.entry())[0];
        plan.hints_mut(header).peers = peers;
        planner(avx2(), options).with_guesses(Guesses::impatient(100)).vectorize(&mut plan).changed()
    };
    assert_eq!([changes(8, ""), changes(9, ""), changes(9, "--vf 4")], [true, false, true]);
}

#[test]
fn the_rows_of_a_table_share_their_checks() {
    let mut plan: Plan = include_str!("regressions/rows-of-a-table.vplan").parse().unwrap();
    assert_eq!(planner(avx2(), "--vf 2").vectorize(&mut plan).loops[0].features.checks, 4);
}

#[test]
fn no_main_loop_is_longer_than_its_count() {
    let report = planner(avx2(), "--vf 4").vectorize(&mut function(GATHER, "11"));
    assert!(report.loops[0].candidates.iter().filter_map(|it| it.choice).all(|choice| lanes(choice) <= 8));
}

#[test]
fn a_loop_that_only_counts_stays_scalar() {
    assert_eq!(report("", avx2(), "").outcome.unwrap_err().reason, Reason::NotProfitable);
}

#[test]
fn a_model_of_the_hosts_own_decides() {
    struct Pairs;
    impl CostModel for Pairs {
        fn study<'a>(&'a self, _: &'a Problem<'a>, _: Setting<'a>) -> Box<dyn Estimator + 'a> {
            Box::new(Self)
        }
    }
    impl Estimator for Pairs {
        fn estimate(&mut self, choice: Option<Choice>) -> Estimate {
            Estimate::new(choice.map_or(100.0, |choice| lanes(choice).into()), 1.0)
        }
    }
    let report = Planner::new(avx2()).with_cost_model(Pairs).vectorize(&mut function(COPY, "%n"));
    assert_eq!(report.loops[0].choice().map(lanes), Some(2));
}
