//! The invariants of one recipe: its types, its mask and its attributes.

use smallvec::SmallVec;

use super::{Invariant, Result};
use crate::{
    AccessForm, Binary, Cast, DataLayout, Flags, Lanes, Op, Plan, Recipe, Scalar, Scale, Ternary, Type,
};
use crate::{Unary, Value, truncate};

/// The largest multiple of `vf` or `ve`: eight members of a group, each cast to bytes.
const MAX_SYMBOL_FACTOR: u32 = 64;

/// The rule that is broken, if one is.
type Check = std::result::Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

pub(super) fn check_recipe(plan: &Plan, value: Value) -> Result {
    let (recipe, layout) = (&plan[value], plan.layout());
    let operands: SmallVec<[Type; 4]> = recipe.operands.iter().map(|&operand| plan.ty(operand)).collect();
    let mistyped = |rule: &str| {
        let found: Vec<_> = operands.iter().take(8).map(Type::to_string).collect();
        Invariant::Types.broken_by(
            plan,
            value,
            format!("{rule}; here it is ({}) -> {}", found.join(", "), recipe.ty),
        )
    };
    check_values(plan, recipe)
        .and_then(|()| check_types(&recipe.op, &operands, recipe.ty, layout))
        .map_err(mistyped)?;
    check_mask(plan, recipe, &operands).map_err(|rule| Invariant::Mask.broken_by(plan, value, rule))?;
    check_attributes(recipe, &operands).map_err(|rule| Invariant::Attributes.broken_by(plan, value, rule))
}

/// Whether there are values of type `ty`.
pub(super) fn is_value(ty: Type) -> bool {
    let in_range = |lanes: Lanes| !lanes.is_symbolic() || lanes.min_count() <= MAX_SYMBOL_FACTOR;
    match ty.scalar() {
        Scalar::Void => false,
        Scalar::Opaque(_) => !ty.is_vector(),
        _ => (1..=64).contains(&ty.bits()) && ty.lanes().is_none_or(in_range),
    }
}

fn check_values(plan: &Plan, recipe: &Recipe) -> Check {
    let may_be_void = recipe.op.is_terminator() || matches!(recipe.op, Op::Store | Op::Opaque(_));
    require(is_value(recipe.ty) || (may_be_void && recipe.ty == Type::VOID), "no value has its type")?;
    recipe.inputs().try_for_each(|input| {
        let Recipe { op, ty, .. } = &plan[input];
        require(is_value(*ty), "an operand is no value")?;
        let fits = |bits: u64| bits == truncate(bits, plan.layout().bits(*ty));
        let fits = match op {
            Op::Const(bits) => fits(*bits),
            Op::ConstVector(lanes) => {
                ty.fixed_lanes() == Some(lanes.len() as u32) && lanes.iter().flatten().copied().all(fits)
            }
            _ => true,
        };
        require(fits, "a constant does not fit its type")
    })
}

fn is_index(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

fn is_vector_mask(ty: Type) -> bool {
    ty.is_bool() && ty.is_vector()
}

fn suits(op: Binary, ty: Type) -> bool {
    if op.is_float() { ty.is_float() } else { ty.is_int() }
}

fn check_types(op: &Op, operands: &[Type], ty: Type, layout: DataLayout) -> Check {
    match op {
        Op::Cast(cast) => match *operands {
            [from] => check_cast(*cast, from, ty, layout),
            _ => Err("a cast has one operand"),
        },
        Op::Load | Op::Store => check_access(op, operands, ty),
        Op::Opaque(_) => {
            let mut lengths = operands.iter().chain([&ty]).filter_map(|ty| ty.lanes());
            let is_symbolic = lengths.clone().any(Lanes::is_symbolic);
            let first = lengths.next();
            require(!is_symbolic || lengths.all(|lanes| Some(lanes) == first), "its vectors have one length")
        }
        Op::Phi => require(operands.iter().all(|&x| x == ty), "its operands have its type"),
        op if op.is_terminator() => check_terminator(op, operands, ty),
        op if op.is_lanewise() => check_lanewise(op, operands, ty),
        Op::Reduce(_) | Op::Scan(_) | Op::Partial(_) | Op::CountTrue | Op::FirstTrue => {
            check_summary(op, operands, ty)
        }
        _ => check_movement(op, operands, ty),
    }
}

fn check_lanewise(op: &Op, operands: &[Type], ty: Type) -> Check {
    const KIND: &str = "the operation is not for lanes of this kind";
    match (op, operands) {
        (Op::Unary(op), _) => {
            require(operands == [ty], "it has one operand, of its own type")?;
            match op {
                Unary::Freeze => Ok(()),
                Unary::Bswap => require(ty.is_int() && ty.bits().is_multiple_of(8), "it swaps whole bytes"),
                Unary::Abs | Unary::Ctpop | Unary::Ctlz | Unary::Cttz | Unary::BitReverse => {
                    require(ty.is_int(), KIND)
                }
                _ => require(ty.is_float(), KIND),
            }
        }
        (Op::Binary(op), _) => require(operands == [ty; 2], "it has two operands, of its own type")
            .and(require(suits(*op, ty), KIND)),
        (Op::Ternary(op), _) => {
            require(operands == [ty; 3], "it has three operands, of its own type")?;
            require(
                if matches!(op, Ternary::Fshl | Ternary::Fshr) { ty.is_int() } else { ty.is_float() },
                KIND,
            )
        }
        (Op::Compare(predicate), &[x, y]) => {
            require(
                x == y && ty == x.mask(),
                "it compares operands of one type, giving a truth value a lane",
            )?;
            require(if predicate.is_float() { x.is_float() } else { x.is_int() || x.is_ptr() }, KIND)
        }
        (Op::Select, &[condition, x, y]) => {
            require(x == ty && y == ty, "it chooses between operands of its own type")?;
            require(
                condition == Type::BOOL || condition == ty.mask(),
                "its condition is an i1, or one a lane",
            )
        }
        (Op::PtrAdd(_), &[pointer, index]) => require(
            ty.is_ptr() && pointer == ty && index.is_int() && index.lanes() == ty.lanes(),
            "it takes an address and an integer for each lane",
        ),
        _ => Err("it has the wrong number of operands"),
    }
}

fn check_cast(cast: Cast, from: Type, to: Type, layout: DataLayout) -> Check {
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let size = |ty: Type| match ty.lanes() {
        None => (Scale::Fixed, layout.bits(ty)),
        Some(lanes) if lanes.scale() == Scale::Fixed => (Scale::Fixed, layout.bits(ty) * lanes.min_count()),
        Some(lanes) => (lanes.scale(), layout.bits(ty) * lanes.count_with(64)),
    };
    let (holds, rule) = match cast {
        Cast::Bitcast => return require(size(from) == size(to) && !to.is_opaque(), "it keeps the size"),
        Cast::Trunc => (ints && to.bits() < from.bits(), "it makes an integer narrower"),
        Cast::ZExt | Cast::SExt => (ints && to.bits() > from.bits(), "it makes an integer wider"),
        Cast::FpTrunc => (floats && to.bits() < from.bits(), "it makes a float narrower"),
        Cast::FpExt => (floats && to.bits() > from.bits(), "it makes a float wider"),
        Cast::FpToSi | Cast::FpToUi | Cast::FpToSiSat | Cast::FpToUiSat => {
            (from.is_float() && to.is_int(), "it turns a float into an integer")
        }
        Cast::SiToFp | Cast::UiToFp => (from.is_int() && to.is_float(), "it turns an integer into a float"),
        Cast::PtrToInt => (from.is_ptr() && to.is_int(), "it turns an address into an integer"),
        Cast::IntToPtr => (from.is_int() && to.is_ptr(), "it turns an integer into an address"),
    };
    require(holds, rule).and(require(from.lanes() == to.lanes(), "it keeps the number of lanes"))
}

fn check_access(op: &Op, operands: &[Type], ty: Type) -> Check {
    let (address, data) = match (op, operands) {
        (Op::Load, &[address]) => (address, ty),
        (Op::Store, &[address, data]) if ty == Type::VOID => (address, data),
        _ => return Err("a load takes an address; a store takes an address and a value, and gives nothing"),
    };
    require(!data.is_opaque(), "an opaque type has no size")?;
    let has_whole_rows = |rows| data.lanes().is_some_and(|lanes| lanes.ratio(rows).is_some());
    let is_address = address.is_ptr() && address.lanes().is_none_or(has_whole_rows);
    require(is_address, "its first operand is one address, or one for each lane or row of lanes")
}

fn check_terminator(op: &Op, operands: &[Type], ty: Type) -> Check {
    require(ty == Type::VOID, "a terminator gives no value")?;
    match op {
        Op::Branch => require(operands == [Type::BOOL], "its condition is one i1"),
        Op::Switch(cases) => require(
            matches!(*operands, [x] if is_index(x) && cases.iter().all(|&case| case == truncate(case, x.bits()))),
            "it tests one integer against cases of that type",
        ),
        Op::Return(_) => Ok(()),
        _ => require(operands.is_empty(), "it has no operands"),
    }
}

/// The operations that combine lanes.
fn check_summary(op: &Op, operands: &[Type], ty: Type) -> Check {
    if let Op::Reduce(op) | Op::Scan(op) = op {
        require(op.reduces() && suits(*op, ty), "the operation cannot combine lanes of this kind")?;
    }
    match op {
        Op::Reduce(_) => require(
            matches!(*operands, [start, x] if start == ty && x.element() == ty),
            "it takes a scalar start and lanes of that type",
        ),
        Op::Scan(_) => require(operands == [ty] && ty.is_vector(), "it takes one vector, of its own type"),
        Op::Partial(_) => {
            let narrows = |x: Type| x.is_int() && x.bits() < ty.bits();
            let divides =
                |x: Type| x.lanes().zip(ty.lanes()).is_some_and(|(many, few)| many.ratio(few).is_some());
            require(
                ty.is_int()
                    && matches!(*operands, [sums, x, y] if sums == ty && x == y && narrows(x) && divides(x)),
                "it takes integer sums, and two vectors of one type with a multiple as many narrower lanes",
            )
        }
        _ => require(
            is_index(ty) && matches!(*operands, [x] if is_vector_mask(x)),
            "it gives an integer for a mask",
        ),
    }
}

/// The operations that make vectors and move lanes.
fn check_movement(op: &Op, operands: &[Type], ty: Type) -> Check {
    let is_vector = ty.is_vector();
    // How many times as long as the vector `part` the vector `whole` is.
    let ratio = |whole: Type, part: Type| {
        whole.lanes()?.ratio(part.lanes()?).filter(|_| whole.scalar() == part.scalar())
    };
    match (op, operands) {
        (Op::LaneCount(_), []) => require(is_index(ty), "it gives one integer"),
        (Op::StepVector, []) => require(is_vector && ty.is_int(), "it gives a vector of integers"),
        (Op::LaneMask, &[base, limit]) => require(
            is_vector_mask(ty) && is_index(base) && limit == base,
            "it gives a mask for two like integers",
        ),
        (Op::Splat, &[x]) => {
            require(is_vector && x == ty.element(), "it gives a vector of its scalar operand")
        }
        (Op::Extract, &[x, lane]) => {
            require(x.is_vector() && x.element() == ty && is_index(lane), "it takes a vector and an integer")
        }
        (Op::Insert, &[into, x, lane]) => require(
            is_vector && into == ty && x == ty.element() && is_index(lane),
            "it takes a vector, one lane for it and an integer",
        ),
        (Op::Shuffle(positions), &[x, y]) => {
            let length =
                x.fixed_lanes().filter(|_| x == y).ok_or("it takes two fixed vectors of one type")?;
            require(
                positions.iter().flatten().all(|&at| at < 2 * length),
                "a position is past both operands",
            )?;
            let fits = ty.scalar() == x.scalar() && ty.fixed_lanes() == Some(positions.len() as u32);
            require(fits, "it gives a lane of its operands for each position")
        }
        (Op::Permute, &[table, positions]) => require(
            is_vector && table.is_vector() && positions.is_int() && ty == positions.with_element(table),
            "it gives a lane of the table for each lane of integer positions",
        ),
        (Op::Reverse, [_]) | (Op::Splice, [_, _]) => {
            require(is_vector && operands.iter().all(|&x| x == ty), "it takes vectors of its own type")
        }
        (Op::Interleave | Op::Concat, &[first, ..]) => require(
            operands.iter().all(|&x| x == first) && ratio(ty, first) == Some(operands.len() as u32),
            "it gives all the lanes of vectors of one type",
        ),
        (Op::Deinterleave(index) | Op::Part(index), &[x]) => require(
            ratio(x, ty).is_some_and(|parts| *index < parts),
            "it gives one of the equal parts of a vector",
        ),
        (Op::Compress, &[x, mask]) => {
            require(is_vector && x == ty && mask == ty.mask(), "it takes a vector and its mask")
        }
        _ => Err("it has the wrong number of operands"),
    }
}

/// The length of the vectors that a recipe works on.
fn lanes(recipe: &Recipe, operands: &[Type]) -> Option<Lanes> {
    operands.iter().chain([&recipe.ty]).find_map(|ty| ty.lanes())
}

fn check_mask(plan: &Plan, recipe: &Recipe, operands: &[Type]) -> Check {
    let Some(mask) = recipe.mask.map(|mask| plan.ty(mask)) else { return Ok(()) };
    let lanes = match recipe.op {
        Op::Load | Op::Store if AccessForm::row_length(plan, recipe) > 1 => return Err("rows take no mask"),
        Op::Load | Op::Store | Op::Binary(_) | Op::Reduce(_) => lanes(recipe, operands),
        Op::Opaque(_) => lanes(recipe, operands).or(mask.lanes().filter(|_| recipe.ty == Type::VOID)),
        _ => return Err("this operation takes no mask"),
    };
    require(mask == Type::BOOL.with_lanes(lanes), "a mask has one i1 for each lane")
}

fn check_attributes(recipe: &Recipe, operands: &[Type]) -> Check {
    let Recipe { op, flags, .. } = recipe;
    let has_lanes = lanes(recipe, operands).is_some();
    require(recipe.align.is_power_of_two(), "an alignment is a power of two")?;
    let is_for_loads = flags.intersects(Flags::READONLY | Flags::SPECULATIVE);
    require(!is_for_loads || *op == Op::Load, "only a load is readonly or speculative")?;
    let can_pack = recipe.is_access() && has_lanes && recipe.mask.is_some() && operands[0] == Type::PTR;
    require(
        !flags.contains(Flags::PACKED) || can_pack,
        "only a masked vector access at one address is packed",
    )?;
    let can_replicate = (has_lanes || recipe.mask.is_some()) && !op.is_terminator();
    require(!flags.contains(Flags::REPLICATE) || can_replicate, "only a recipe with lanes is replicated")
}
