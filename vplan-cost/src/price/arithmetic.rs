//! Prices operations that work lane by lane.

use vplan_core::{Binary, Cast, Feature, Flags, Op, Opaque, Recipe, Ternary, Unary, Value};

use super::{Motion, Pricer};
use crate::count::{Count, Per, Shape};
use crate::machine::Class;

/// Instructions in a row: how many of each class.
type Sequence = &'static [(Class, f32)];

/// The instructions of a binary operation whose operands are unknown.
pub(super) fn sequence_of(op: Binary) -> Sequence {
    use Binary::*;
    match op {
        And | Or | Xor => &[(Class::Logic, 1.0)],
        Mul => &[(Class::Mul, 1.0)],
        UDiv | SDiv | URem | SRem => &[(Class::Div, 1.0)],
        Shl | LShr | AShr => &[(Class::ShiftLanes, 1.0)],
        SMin | SMax | UMin | UMax => &[(Class::MinMax, 1.0)],
        UAddSat | SAddSat | USubSat | SSubSat | UAvg => &[(Class::Saturate, 1.0)],
        UMulHi | SMulHi => &[(Class::MulHigh, 1.0)],
        DotHalves => &[(Class::DotHalves, 1.0)],
        DotBytes => &[(Class::DotBytes, 1.0)],
        FAdd | FSub => &[(Class::Fadd, 1.0)],
        FMul => &[(Class::Fmul, 1.0)],
        FDiv => &[(Class::Fdiv, 1.0)],
        FRem | Pow => &[(Class::Math, 2.0)],
        PickMin | PickMax => &[(Class::Fpick, 1.0)],
        MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => &[(Class::FminMax, 1.0)],
        CopySign => &[(Class::Logic, 2.0)],
        _ => &[(Class::Add, 1.0)],
    }
}

/// What stands in for an instruction that a machine lacks.
fn substitute(class: Class) -> Option<Sequence> {
    Some(match class {
        Class::Rotate => &[(Class::Shift, 2.0), (Class::Logic, 1.0)],
        Class::Fma => &[(Class::Fmul, 1.0), (Class::Fadd, 1.0)],
        Class::MulHigh => &[(Class::MulWide, 4.0), (Class::Add, 6.0), (Class::Shift, 4.0)],
        Class::DotHalves | Class::DotBytes => &[(Class::Shift, 6.0), (Class::Mul, 2.0), (Class::Add, 1.0)],
        Class::Round => {
            &[(Class::Logic, 4.0), (Class::Fadd, 3.0), (Class::Fcompare, 2.0), (Class::Select, 1.0)]
        }
        _ => return None,
    })
}

impl Pricer<'_> {
    pub(super) fn lanewise(&mut self, value: Value, recipe: &Recipe) {
        if let Op::Cast(cast) = recipe.op {
            return self.cast(value, cast, recipe.first());
        }
        if recipe.op == Op::Select && recipe.ty.is_bool() && self.is_choice_of_masks(recipe) {
            return self.run(self.vector(Class::LaneMask, 32), Count::new(Per::Part, self.shape(value)), 1.0);
        }
        let data = if matches!(recipe.op, Op::Compare(_)) { recipe.first() } else { value };
        let (sequence, shape) = (self.sequence(value, recipe), self.shape(data));
        if !recipe.ty.is_vector() {
            for &(class, times) in sequence {
                self.run(self.machine.scalar(class, shape.bits), Count::ONCE, times);
            }
        } else if recipe.flags.contains(Flags::REPLICATE) || !self.has_vector_form(sequence, shape.bits) {
            let lanes = Count::new(Per::Lane, shape);
            self.unpack(value, lanes);
            for &(class, times) in sequence {
                self.run(self.machine.scalar(class, shape.bits), lanes, times);
            }
        } else {
            self.widened(sequence, Count::new(Per::Register, shape));
        }
        if recipe.mask.is_some() && !recipe.ty.is_vector() {
            self.run(self.machine.scalar(Class::Select, shape.bits), Count::ONCE, 1.0);
        } else if recipe.mask.is_some() && !self.has_mask_registers() {
            self.beside_total(|this| this.each_register(Class::Logic, shape, 1.0));
        }
    }

    /// Adds `count` copies of a sequence of vector instructions.
    pub(super) fn widened(&mut self, sequence: Sequence, count: Count) {
        for &(class, times) in sequence {
            match (self.machine.vector(class, count.shape.bits), substitute(class)) {
                (None, Some(others)) => self.widened(others, count),
                _ => self.run(self.vector(class, count.shape.bits), count, times),
            }
        }
    }

    fn has_vector_form(&self, sequence: Sequence, bits: u32) -> bool {
        sequence.iter().all(|&(class, _)| match class {
            Class::Math => self.setting.target.has(Feature::VectorMath),
            _ => self.machine.vector(class, bits).is_some() || substitute(class).is_some(),
        })
    }

    fn sequence(&self, value: Value, recipe: &Recipe) -> Sequence {
        let is_vector = recipe.ty.is_vector();
        match recipe.op {
            Op::Compare(_) if !is_vector && self.is_fused_with_branch(value, recipe) => &[],
            Op::Compare(predicate) if predicate.is_float() => &[(Class::Fcompare, 1.0)],
            Op::Compare(_) => &[(Class::Compare, 1.0)],
            Op::Unary(op) => unary_sequence(op),
            _ if is_vector && recipe.ty.is_bool() => self.mask_sequence(recipe),
            Op::Binary(op) => self.binary_sequence(value, op, recipe),
            Op::Ternary(Ternary::Fma | Ternary::FMulAdd) => &[(Class::Fma, 1.0)],
            Op::Ternary(_) => &[(Class::Rotate, 1.0)],
            Op::Select if is_vector && self.has_mask_registers() && self.takes_fresh_splat(recipe) => {
                &[(Class::Splat, 1.0)]
            }
            Op::Select if is_vector && self.has_mask_registers() && self.is_merged(recipe) => &[],
            Op::Select if !is_vector && recipe.ty.is_float() => &[(Class::Fpick, 1.0)],
            Op::Select => &[(Class::Select, 1.0)],
            // An access adds a scaled index to one base by itself.
            Op::PtrAdd(_) if !self.varies_by_lane(recipe.first()) && self.is_address(value) => &[],
            _ => &[(Class::Add, 1.0)],
        }
    }

    fn is_choice_of_masks(&self, select: &Recipe) -> bool {
        select.ty.is_vector() && !self.plan.ty(select.condition()).is_vector()
    }

    fn is_fused_with_branch(&self, value: Value, compare: &Recipe) -> bool {
        !self.plan.ty(compare.first()).is_float() && self.feeds_only(value, |user| user.op == Op::Branch)
    }

    /// A comparison takes over a negation, and where there are mask registers a conjunction too.
    fn mask_sequence(&self, recipe: &Recipe) -> Sequence {
        let is_own_compare =
            |&x: &Value| matches!(self.plan[x].op, Op::Compare(_)) && self.plan.users(x).len() == 1;
        let is_absorbed = match recipe.op {
            Op::Binary(Binary::Xor) => self.plan[recipe.second()].op.is_constant(),
            Op::Binary(Binary::And) | Op::Select => self.has_mask_registers(),
            _ => false,
        };
        if is_absorbed && recipe.operands.iter().any(is_own_compare) {
            &[]
        } else {
            &[(Class::MaskLogic, 1.0)]
        }
    }

    /// Whether a select becomes the mask of the instruction that computes one of its arms.
    fn is_merged(&self, select: &Recipe) -> bool {
        select.operands[1..].iter().any(|&arm| {
            matches!(self.plan[arm].op, Op::Binary(_) | Op::Ternary(_) | Op::Load)
                && self.plan.users(arm).len() == 1
        })
    }

    /// Whether a select becomes a masked broadcast, which each register needs for itself.
    fn takes_fresh_splat(&self, select: &Recipe) -> bool {
        select.operands[1..]
            .iter()
            .any(|&arm| self.plan[arm].op == Op::Splat && self.motion(arm) > Motion::Fixed)
    }

    fn is_address(&self, value: Value) -> bool {
        self.plan.users(value).all(|user| self.plan[user].is_access() && self.plan[user].address() == value)
    }

    fn binary_sequence(&self, value: Value, op: Binary, recipe: &Recipe) -> Sequence {
        use Binary::*;
        let [x, y] = recipe.unpack();
        let constant = self.plan.as_const(y);
        let is_power =
            constant.is_some_and(u64::is_power_of_two) || matches!(self.plan[y].op, Op::LaneCount(_));
        let contracts = |user: &Recipe| {
            matches!(user.op, Op::Binary(FAdd | FSub)) && user.flags.contains(Flags::CONTRACT)
        };
        match op {
            Shl | LShr | AShr if !self.varies_by_lane(y) => &[(Class::Shift, 1.0)],
            Mul | UDiv | URem if is_power => &[(Class::Shift, 1.0)],
            SDiv | SRem if is_power => &[(Class::Shift, 3.0), (Class::Add, 1.0)],
            UDiv | SDiv if constant.is_some() => {
                &[(Class::MulHigh, 1.0), (Class::Shift, 1.0), (Class::Add, 1.0)]
            }
            URem | SRem if constant.is_some() => {
                &[(Class::MulHigh, 1.0), (Class::Shift, 1.0), (Class::Mul, 1.0), (Class::Add, 2.0)]
            }
            Mul if constant.is_some_and(is_near_power) => &[(Class::Shift, 1.0), (Class::Add, 1.0)],
            Mul if recipe.ty.is_vector() && self.is_half_wide(x) && self.is_half_wide(y) => {
                &[(Class::MulWide, 1.0)]
            }
            FMul if recipe.flags.contains(Flags::CONTRACT) && self.feeds_only(value, contracts) => &[],
            MinNum | MaxNum if recipe.flags.contains(Flags::NNAN) => &[(Class::Fpick, 1.0)],
            _ => sequence_of(op),
        }
    }

    /// Whether the upper half of each lane says nothing.
    fn is_half_wide(&self, value: Value) -> bool {
        let (recipe, half) = (&self.plan[value], self.plan.ty(value).bits() / 2);
        match recipe.op {
            Op::Cast(Cast::SExt | Cast::ZExt) => self.plan.ty(recipe.first()).bits() <= half,
            Op::Const(bits) => bits >> half == 0,
            _ => false,
        }
    }

    fn cast(&mut self, value: Value, cast: Cast, operand: Value) {
        let (from, to) = (self.shape(operand), self.shape(value));
        let (source, result) = (self.plan.ty(operand), self.plan.ty(value));
        let is_loaded = self.plan[operand].op == Op::Load;
        let converts = cast != Cast::Bitcast && (source.is_float() || result.is_float());
        if !result.is_vector() {
            match cast {
                _ if converts => self.run(self.machine.scalar(Class::Convert, to.bits), Count::ONCE, 1.0),
                Cast::Bitcast if source.is_vector() => self.mask_bits(operand),
                Cast::SExt | Cast::ZExt if !is_loaded => {
                    self.run(self.machine.scalar(Class::Extend, to.bits), Count::ONCE, 1.0);
                }
                _ => {}
            }
            return;
        }
        let wider = if from.bits > to.bits { from } else { to };
        if converts {
            let bits =
                [source, result].iter().filter(|ty| ty.is_int()).map(|ty| ty.bits()).max().unwrap_or(32);
            self.run(self.vector(Class::Convert, bits), Count::new(Per::Register, wider), 1.0);
        }
        match cast {
            Cast::Bitcast => {}
            _ if source.is_bool() || result.is_bool() => {
                let (mask, data) = if source.is_bool() { (operand, to) } else { (value, from) };
                self.each_register(Class::Logic, data, 1.0);
                self.fit_mask(mask, data);
            }
            // A gather takes 32-bit indices as they are.
            Cast::SExt | Cast::ZExt if from.bits == 32 && self.is_gather_index(value) => {}
            _ if to.bits > from.bits => {
                self.each_register(Class::Extend, to, 1.0);
                if !is_loaded {
                    self.regroup(to, from);
                }
            }
            _ if to.bits < from.bits => {
                self.each_register(Class::Truncate, from, if converts { 0.5 } else { 1.0 });
                self.regroup(from, to);
            }
            _ => {}
        }
    }

    fn is_gather_index(&self, value: Value) -> bool {
        self.plan
            .users(value)
            .all(|user| matches!(self.plan[user].op, Op::PtrAdd(_)) && self.is_address(user))
    }

    /// Adds the shuffles that split or join the registers of `narrow` to match those of `wide`.
    fn regroup(&mut self, wide: Shape, narrow: Shape) {
        if self.setting.target.vector_bits() > 128 {
            let shuffle = self.vector(Class::ShuffleNarrow, 64);
            self.spend(shuffle, Count::new(Per::Register, wide), 1.0);
            self.spend(shuffle, Count::new(Per::Register, narrow), -1.0);
        }
    }

    /// Adds the moves that bring `mask` to the registers of `data`.
    pub(super) fn fit_mask(&mut self, mask: Value, data: Shape) {
        let own = self.shape(mask);
        if own.bits == data.bits || !self.varies_by_lane(mask) {
            return;
        }
        let (wide, narrow) = if own.bits > data.bits { (own, data) } else { (data, own) };
        let shuffle = self.vector(Class::ShuffleNarrow, 64);
        // The users of a mask share these moves, as far as the few mask registers let them.
        let share = (self.plan.users(mask).len().max(1) as f32).sqrt().recip();
        self.spend(shuffle, Count::new(Per::Register, wide), share);
        if self.has_mask_registers() {
            self.spend(shuffle, Count::new(Per::Register, narrow), -share);
        }
    }

    /// A call is made for each lane, unless a vector variant is no wider than a part.
    pub(super) fn call(&mut self, value: Value, opaque: &Opaque) {
        let recipe = &self.plan[value];
        let call = self.machine.scalar(Class::Call, 64);
        let mut types = [value].into_iter().chain(recipe.inputs()).map(|value| self.plan.ty(value));
        let Some(shape) = types.find(|ty| ty.is_vector()).map(Shape::of) else {
            return self.run(call, Count::ONCE, 1.0);
        };
        let variant_lanes =
            opaque.variants.iter().map(|variant| variant.lanes.count_with(self.machine.vscale()));
        let narrowest = variant_lanes.min().unwrap_or(u32::MAX);
        let (by_lane, by_variant) = Count::new(Per::Lane, shape).split_at(narrowest - 1);
        self.unpack(value, by_lane);
        self.run(call, by_lane, 1.0);
        self.run(call, by_variant.per(Per::Register), 1.5);
        if recipe.mask.is_some() {
            self.guess(by_lane, 0.5, 1.0);
        }
    }
}

fn is_near_power(factor: u64) -> bool {
    factor.wrapping_add(1).is_power_of_two() || factor.wrapping_sub(1).is_power_of_two()
}

fn unary_sequence(op: Unary) -> Sequence {
    use Unary::*;
    match op {
        Freeze => &[],
        Abs => &[(Class::MinMax, 1.0)],
        Ctpop => &[(Class::CountBits, 1.0)],
        Ctlz | Cttz => &[(Class::CountZeros, 1.0)],
        Bswap => &[(Class::ShuffleNarrow, 1.0)],
        BitReverse => &[(Class::ShuffleNarrow, 3.0), (Class::Logic, 4.0)],
        FNeg | FAbs => &[(Class::Logic, 1.0)],
        Sqrt => &[(Class::Sqrt, 1.0)],
        Floor | Ceil | FTrunc | RoundEven => &[(Class::Round, 1.0)],
        Round => &[(Class::Logic, 1.0), (Class::Fadd, 1.0), (Class::Round, 1.0)],
        _ => &[(Class::Math, 1.0)],
    }
}
