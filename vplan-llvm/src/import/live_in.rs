//! The values that come from outside the region: constants, parameters and their facts.
//!
//! The arithmetic behind a live-in is imported too, into the entry block, so that the planner sees
//! `p = a + 4` and not two unrelated pointers. Emission uses the original instructions for it.

use vplan::ir::{Emit, Op, ParamFacts, Type, Value};
use vplan::transforms::worth_importing::MAX_TABLE_BYTES;

use super::Importer;
use crate::host::{Opcode, Val, ValueKind};
use crate::origin::LiveIn;

/// The arithmetic behind a live-in is followed this far.
const MAX_DEPTH: u32 = 6;

impl Importer {
    pub(super) fn live_in(&mut self, theirs: Val) -> Value {
        let ty = self.origin.types.import(theirs.ty());
        if let Some(constant) = constant(theirs, ty) {
            return self.plan.intern(constant, ty);
        }
        let place = std::mem::replace(&mut self.place, (self.plan.entry(), None));
        self.depth += 1;
        let followed =
            (self.depth <= MAX_DEPTH && is_worth_following(theirs, ty)).then(|| self.translate(theirs));
        let ours = followed.flatten().or_else(|| self.offset_from_object(theirs, ty));
        self.depth -= 1;
        self.place = place;
        ours.unwrap_or_else(|| self.add_param(LiveIn::Value(theirs), ty))
    }

    /// A pointer that was computed in some way from one known object, as an offset from that.
    fn offset_from_object(&mut self, pointer: Val, ty: Type) -> Option<Value> {
        if ty != Type::PTR || !pointer.is_instruction() {
            return None;
        }
        let object = pointer.sole_object().filter(|&object| object != pointer && object.ty() == pointer.ty());
        let object = object.filter(|&object| is_root(object))?;
        let offset =
            self.add_param(LiveIn::Offset { object, pointer }, Type::int(self.plan.layout().pointer_bits));
        let object = self.value(object);
        Some(self.ptr_add(object, offset, 1))
    }

    pub(super) fn add_param(&mut self, live_in: LiveIn, ty: Type) -> Value {
        let param = self.plan.add_param(ty);
        let facts = self.plan.facts_mut(param);
        facts.derived = ty.is_ptr();
        if let LiveIn::Value(value) = live_in {
            facts.noundef = value.is_noundef();
            if ty == Type::PTR {
                describe_pointer(facts, value, value.dereferenceable(self.origin.function));
            }
        }
        self.origin.params.push(live_in);
        param
    }

    /// A pointer that was loaded from memory cannot come from a `noalias` one that never got there.
    pub(super) fn settle_derived_pointers(&mut self) {
        let values =
            self.plan.params().zip(&self.origin.params).filter_map(|(param, live_in)| match *live_in {
                LiveIn::Value(value) if self.plan.ty(param) == Type::PTR => Some((param, value)),
                _ => None,
            });
        let pointers: Vec<_> = values.collect();
        let mut loaded = pointers.iter().filter(|(_, value)| value.is(Opcode::LLVMLoad)).peekable();
        let mut local = pointers.iter().filter(|(_, value)| value.is_local_object());
        if loaded.peek().is_some() && !local.any(|(_, value)| value.may_be_captured()) {
            loaded.for_each(|&(param, _)| self.plan.facts_mut(param).derived = false);
        }
    }
}

/// Whether `pointer` cannot have been computed from another pointer in its function.
fn is_root(pointer: Val) -> bool {
    pointer.kind() == ValueKind::LLVMArgumentValueKind || pointer.is_global() || pointer.is_local_object()
}

fn describe_pointer(facts: &mut ParamFacts, pointer: Val, dereferenceable: u64) {
    facts.derived = !is_root(pointer);
    facts.noalias = pointer.is_local_object();
    facts.object = pointer.is_global() || pointer.is(Opcode::LLVMAlloca);
    facts.dereferenceable = dereferenceable;
    if pointer.is_constant_global() && (1..=MAX_TABLE_BYTES).contains(&dereferenceable) {
        facts.contents = pointer.contents(dereferenceable as usize).map(Into::into);
    }
}

fn constant(theirs: Val, ty: Type) -> Option<Op> {
    if theirs.is_variable() || ty.is_opaque() {
        return None;
    }
    if theirs.is_poison() {
        return Some(Op::Poison);
    }
    if let Some(bits) = theirs.bits() {
        return Some(Op::Const(bits));
    }
    let lane = |lane: Val| if lane.is_poison() { Some(None) } else { lane.bits().map(Some) };
    (0..ty.fixed_lanes()?).map(|at| lane(theirs.lane(at)?)).collect::<Option<_>>().map(Op::ConstVector)
}

/// Whether an address or a trip count may be easier to analyse with this definition in view.
fn is_worth_following(value: Val, ty: Type) -> bool {
    use Opcode::*;
    let by_constant = || !value.operand(1).is_variable();
    match value.opcode() {
        _ if ty.is_vector() || ty.is_bool() => false,
        Some(LLVMGetElementPtr | LLVMAdd | LLVMSub | LLVMMul | LLVMTrunc | LLVMZExt | LLVMSExt) => true,
        Some(LLVMPtrToInt) => true,
        Some(LLVMShl | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor) => by_constant(),
        Some(LLVMSelect) => ty.is_ptr(),
        Some(LLVMCall) => matches!(value.intrinsic(), Some("umin" | "umax" | "smin" | "smax")),
        _ => false,
    }
}
