//! Lets a vector loop run its last, short vector iteration too: its header mask becomes a real one.
//!
//! ```text
//! %stop = sub %end, (urem %left, vf)                      %stop = %end
//! %active = active-lane-mask header-mask %i, %stop   =>   %active = active-lane-mask %i, %stop
//! %goes_on = ne %following, %stop                         %goes_on = ult %following, %stop
//! ```
//!
//! Where a mask is bits that take a row of scalar instructions to make, that of the short iteration
//! is made before the loop, and the loop selects between it and a full one.

use vplan_core::{Binary, Block, Builder, Emit, Flags, Op, Plan, Predicate, Recipe, Tail, Type, Value};

use super::{VectorLoop, is_header_mask};
use crate::pattern::{Pattern, compare, exactly, is};
use crate::{Context, Pass};

pub(crate) const FOLD_TAIL: Pass =
    Pass::new("fold-tail", "runs the last iterations in the vector loop, under its header mask", fold_tails);

fn fold_tails(plan: &mut Plan, context: &Context<'_>) {
    if matches!(context.choice.tail, Tail::Mask | Tail::Evl) {
        for found in VectorLoop::all(plan).iter().filter(|found| found.header_mask.is_some()) {
            found.fold_tail(plan, &found.blocks(plan), context);
        }
    }
}

/// How the masks of a vector iteration are made.
struct Masks<'a> {
    of: &'a VectorLoop,
    /// The number of active lanes.
    length: Value,
    /// If the masks of the short iteration are made ahead: its length, and whether it is yet to come.
    ahead: Option<(Value, Value)>,
}

impl VectorLoop {
    /// `blocks` are those that belong to it.
    pub(super) fn fold_tail(&self, plan: &mut Plan, blocks: &[Block], context: &Context<'_>) {
        let Some(active) = self.header_mask else { return };
        self.run_to_the_end(plan);
        let has_length = context.choice.tail == Tail::Evl;
        let masks = Masks::new(plan, self, active, !has_length && context.target.has_mask_registers());

        let is_padding =
            |plan: &Plan, x: Value| is_header_mask(plan, x) && plan[x].operands[..] == [self.stop; 2];
        for user in distinct_users(plan, active) {
            let fields = &plan[user].operands;
            let used = fields.iter().take_while(|&&field| field == active).count();
            let new = match plan[user].op {
                Op::CountTrue if plan.ty(user) == Type::I64 => masks.length,
                // The padding of all records but the last lies before one that is read.
                Op::Interleave if used > 0 && fields[used..].iter().all(|&field| is_padding(plan, field)) => {
                    let (factor, unused) = (fields.len() as u32, (fields.len() - used) as u32);
                    masks.first_elements(plan, user, factor, unused)
                }
                _ => continue,
            };
            plan.replace_all_uses(user, new);
        }
        if has_length || masks.ahead.is_some() {
            let new = masks.first_elements(plan, active, 1, 0);
            plan.replace_all_uses(active, new);
        }
        let recipes = blocks.iter().flat_map(|&block| plan.recipes(block));
        for mask in recipes.filter(|&x| is_header_mask(plan, x)).collect::<Vec<_>>() {
            plan.set_flags(mask, Flags::empty());
        }
    }

    /// Leaves no iterations over.
    fn run_to_the_end(&self, plan: &mut Plan) {
        let is_done = compare(is(self.rest), exactly(0));
        let leaves_by_exit = plan.users(self.rest).any(|user| is_done.matches(plan, user));
        let [zero, one] = [0, 1].map(|number| plan.constant(Type::I64, number));
        plan.replace_all_uses(self.rest, zero);
        // Whatever comes before a loop that leaves by the scalar loop's exit hands over only with work left.
        if leaves_by_exit {
            let yes = plan.constant(Type::BOOL, 1);
            plan.replace_all_uses(self.is_enough, yes);
        } else {
            plan.set_operand(self.is_enough, 1, one);
        }
        let goes_on = Recipe::new(Op::Compare(Predicate::Ult), Type::BOOL, &plan[self.goes_on].operands);
        plan.replace(self.goes_on, goes_on.with_source(plan[self.goes_on].source));
    }
}

impl<'a> Masks<'a> {
    fn new(plan: &mut Plan, of: &'a VectorLoop, active: Value, is_ahead: bool) -> Self {
        let start = plan[of.index].incoming_from(of.preheader).expect("it is a predecessor");
        let b = &mut at_end(plan, of.preheader, active);
        let width = b.lane_count(of.lanes, Type::I64);
        let short = is_ahead.then(|| {
            let count = b.binary(Binary::Sub, of.stop, start);
            let before = b.binary_int(Binary::Sub, count, 1);
            let lane = b.binary(Binary::URem, before, width);
            b.binary_int(Binary::Add, lane, 1)
        });
        let b = &mut Builder::before(plan, active);
        let left = b.binary(Binary::Sub, of.stop, of.index);
        let length = b.binary(Binary::UMin, left, width);
        let ahead = short.map(|short| {
            let following = b.binary_with(Binary::Add, of.index, width, Flags::NUW);
            (short, b.compare(Predicate::Ult, following, of.stop))
        });
        Self { of, length, ahead }
    }

    /// The mask of `factor` elements for each active lane, without the last `unused` of them, made
    /// before `anchor`.
    fn first_elements(&self, plan: &mut Plan, anchor: Value, factor: u32, unused: u32) -> Value {
        let ty = Type::BOOL.with_lanes(self.of.lanes.times(factor));
        let first = |b: &mut Builder<'_>, length| {
            let (zero, all) = (b.int(Type::I64, 0), b.binary_int(Binary::Mul, length, factor.into()));
            let used = b.binary_int(Binary::Sub, all, unused.into());
            b.op(Op::LaneMask, ty, &[zero, used])
        };
        let Some((short, is_to_come)) = self.ahead else {
            return first(&mut Builder::before(plan, anchor), self.length);
        };
        let b = &mut at_end(plan, self.of.preheader, anchor);
        let width = b.lane_count(self.of.lanes, Type::I64);
        let [full, short] = [if unused == 0 { b.int(ty, 1) } else { first(b, width) }, first(b, short)];
        Builder::before(plan, anchor).select(is_to_come, full, short)
    }
}

/// Builds at the end of `block`, with the source tag of `like`.
fn at_end(plan: &mut Plan, block: Block, like: Value) -> Builder<'_> {
    let source = plan[like].source;
    let mut b = Builder::at_end(plan, block);
    b.set_source(source);
    b
}

fn distinct_users(plan: &Plan, value: Value) -> indexmap::IndexSet<Value, rustc_hash::FxBuildHasher> {
    plan.users(value).collect()
}
