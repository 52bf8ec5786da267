//! Shuffle algebra over random masks, lengths and lane types, in both byte orders.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use vplan_core::*;
use vplan_transforms::Context;

use crate::support::{Having, run};

/// One step of a random function. Its numbers are taken modulo whatever they choose among.
#[derive(Clone, Debug)]
enum Step {
    Shuffle(Vec<Option<u32>>),
    /// Every n-th lane, from the given one.
    Strided(u32, u32),
    /// Each lane among zeros, in groups of n, at the given place.
    Weave(u32, u32),
    Bitcast(u32),
    Resize(u32, bool),
    ByConstant(Binary, u32),
    /// Lanes of earlier values, one by one.
    Build(Vec<(usize, u32)>),
    Extract(u32),
}

fn step() -> impl Strategy<Value = Step> {
    let (factor, bits) = (prop::sample::select(&[2, 4, 8][..]), prop::sample::select(&[8, 16, 32, 64][..]));
    let op = prop::sample::select(&[Binary::Shl, Binary::LShr, Binary::AShr, Binary::And, Binary::Mul][..]);
    prop_oneof![
        vec(prop::option::weighted(0.9, 0..64u32), 1..12).prop_map(Step::Shuffle),
        (factor.clone(), 0..8u32).prop_map(|(stride, first)| Step::Strided(stride, first % stride)),
        (factor, 0..8u32).prop_map(|(group, place)| Step::Weave(group, place % group)),
        bits.clone().prop_map(Step::Bitcast),
        (bits, any::<bool>()).prop_map(|(bits, signed)| Step::Resize(bits, signed)),
        (op, 0..8u32).prop_map(|(op, eighths)| Step::ByConstant(op, eighths)),
        vec((0..8usize, 0..64u32), 2..9).prop_map(Step::Build),
        (0..64u32).prop_map(Step::Extract),
    ]
}

fn apply(b: &mut Builder<'_>, step: &Step, earlier: &[Value]) -> Option<Value> {
    let x = *earlier.iter().rfind(|&&x| b.ty(x).is_vector())?;
    let (ty, count) = (b.ty(x), b.ty(x).fixed_lanes().filter(|&count| count <= 64)?);
    let zeros = b.int(ty, 0);
    Some(match *step {
        Step::Shuffle(ref positions) => {
            let y = *earlier.iter().find(|&&y| b.ty(y) == ty)?;
            b.shuffle(x, y, &Vec::from_iter(positions.iter().map(|at| at.map(|at| at % (2 * count)))))
        }
        Step::Strided(stride, first) if first < count => {
            b.shuffle(x, zeros, &Vec::from_iter((first..count).step_by(stride as usize).map(Some)))
        }
        Step::Weave(group, place) => {
            let position = |lane| Some(if lane % group == place { lane / group } else { count });
            b.shuffle(x, zeros, &Vec::from_iter((0..count * group).map(position)))
        }
        Step::Bitcast(bits) if (count * ty.bits()).is_multiple_of(bits) => {
            b.bitcast(x, Type::int(bits).with_lanes(Lanes::fixed(count * ty.bits() / bits)))
        }
        Step::Resize(bits, signed) => b.resize(x, Type::int(bits), signed),
        Step::ByConstant(op, eighths) => b.binary_int(op, x, (eighths * ty.bits() / 8).into()),
        Step::Build(ref lanes) => {
            let like = Vec::from_iter(
                earlier.iter().filter(|&&y| b.ty(y).is_vector() && b.ty(y).bits() == ty.bits()),
            );
            let blank = b.poison(ty.with_lanes(Lanes::fixed(lanes.len() as u32)));
            (0..).zip(lanes).fold(blank, |built, (to, &(which, at))| {
                let from = *like[which % like.len()];
                let scalar = b.extract_at(from, at % b.ty(from).fixed_lanes().unwrap());
                b.insert_at(built, scalar, to)
            })
        }
        Step::Extract(at) => b.extract_at(x, at % count),
        _ => return None,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn simplifying_and_lowering_keep_the_meaning(
        params in vec((0..4u32, 0..5u32, any::<bool>()), 1..4),
        steps in vec(step(), 1..7),
        order in prop::sample::select(&[ByteOrder::Little, ByteOrder::Big][..]),
        seed in any::<u64>(),
    ) {
        let mut plan = Plan::new("shuffles");
        plan.set_layout(DataLayout::new(order, 64));
        let mut values = Vec::new();
        for (bytes, count, noundef) in params {
            values.push(plan.add_param(Type::int(8 << bytes).with_lanes(Lanes::fixed(1 << count))));
            plan.facts_mut(values[values.len() - 1]).noundef = noundef;
        }
        let entry = plan.entry();
        let mut b = Builder::at_end(&mut plan, entry);
        for step in &steps {
            let value = apply(&mut b, step, &values);
            values.extend(value);
        }
        // The constant is there to compare even if the other result is all poison.
        let known = b.int(Type::I8, 1);
        b.ret(&[values[values.len() - 1], known]);
        run(&plan, &["simplify", "unroll", "lower", "simplify"], &Context::new(&Having::Some(seed)));
    }
}
