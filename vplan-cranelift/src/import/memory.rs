//! Addresses, loads and stores, with their alias regions and trap codes.

use cranelift_codegen::ir::{self as clif, Endianness, Inst, MemFlagsData, Opcode, StackSlot};
use vplan::ir::{AliasClass, Binary, Emit, Flags, Op, Plan, Recipe, Type, Unary, Value};

use super::Importer;

/// Only this many alias classes of a plan are told apart, since the plan holds each pair.
const MAX_DISJOINT_CLASSES: usize = 64;

/// What a plan's alias classes stand for: each is one alias region with one trap code.
#[derive(Default)]
pub(crate) struct Handles {
    classes: Vec<MemFlagsData>,
}

impl Handles {
    /// The flags for an access of `class`. Cranelift takes a load with no region to be apart from
    /// stores with one, so an access whose class is unknown has flags only if all share them.
    pub(crate) fn flags(&self, class: AliasClass) -> Option<MemFlagsData> {
        match (class.0.checked_sub(1), &self.classes[..]) {
            (Some(position), classes) => classes.get(position as usize).copied(),
            (None, &[only]) => Some(only),
            (None, _) => None,
        }
    }

    fn class(&mut self, plan: &mut Plan, flags: MemFlagsData) -> AliasClass {
        let region = flags.alias_region();
        let flags = MemFlagsData::new().with_alias_region(region).with_trap_code(flags.trap_code());
        let class_at = |position: usize| AliasClass(position as u32 + 1);
        if let Some(position) = self.classes.iter().position(|&known| known == flags) {
            return class_at(position);
        }
        let class = class_at(self.classes.len());
        for (position, other) in self.classes.iter().enumerate().take(MAX_DISJOINT_CLASSES) {
            if region.zip(other.alias_region()).is_some_and(|(this, that)| this != that) {
                plan.declare_disjoint(class_at(position), class);
            }
        }
        self.classes.push(flags);
        class
    }
}

impl Importer<'_> {
    /// An addition to a pointer, or a subtraction from one, as a `ptradd`.
    pub(super) fn on_addresses(
        &mut self,
        opcode: Opcode,
        arguments: [clif::Value; 2],
        result: clif::Value,
    ) -> Option<Value> {
        let [base, offset] = match opcode {
            Opcode::Iadd => self.subject.pointers.base_first(arguments),
            Opcode::Isub => arguments,
            _ => return None,
        };
        let [on_pointer, by_pointer] =
            [base, offset].map(|each| self.value(each)).map(|each| self.ty(each).is_ptr());
        if !(self.subject.pointers.contains(result) || on_pointer && !by_pointer) {
            return None;
        }
        let (base, mut offset) = (self.value_as(base, Type::PTR), self.plain(offset));
        if opcode == Opcode::Isub {
            offset = self.negated(offset);
        }
        let (index, scale) = self.scaled(offset).unwrap_or((offset, 1));
        Some(self.ptr_add(base, index, scale))
    }

    /// `offset` as an index times a positive constant.
    fn scaled(&self, offset: Value) -> Option<(Value, u64)> {
        let plan = self.plan();
        let (Op::Binary(op), &[index, by]) = (&plan[offset].op, &plan[offset].operands[..]) else {
            return None;
        };
        let scale = match op {
            Binary::Shl => 1 << plan.as_const(by)?,
            Binary::Mul => plan.as_const(by)?,
            _ => return None,
        };
        (1..1 << 31).contains(&scale).then_some((index, scale))
    }

    fn displaced(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes);
        self.ptr_add(pointer, bytes, 1)
    }

    /// The first address that a nest takes of a stack slot from before it is a parameter and an
    /// object of its own. Other addresses in that slot are offsets from it.
    pub(super) fn stack_address(
        &mut self,
        slot: StackSlot,
        offset: i64,
        result: clif::Value,
    ) -> Option<Value> {
        if let Some(&(known, at)) = self.slots.get(&slot) {
            return Some(self.displaced(known, offset - at));
        }
        if self.look_back == 0 {
            return None;
        }
        let param = self.param(result);
        if self.ty(param).is_ptr() {
            let size = i64::from(self.func.sized_stack_slots[slot].size);
            let facts = self.out.plan.facts_mut(param);
            facts.object = true;
            facts.dereferenceable = if (0..size).contains(&offset) { (size - offset) as u64 } else { 0 };
            self.slots.insert(slot, (param, offset));
        }
        Some(param)
    }

    pub(super) fn import_load(&mut self, inst: Inst, result: clif::Value) -> Value {
        match self.heap_base(result) {
            Some(base) => base,
            None if self.memory_flags(inst).readonly() => self.readonly_load(inst, result),
            None => self.plain_load(inst, result),
        }
    }

    pub(super) fn plain_load(&mut self, inst: Inst, result: clif::Value) -> Value {
        let opcode = self.func.dfg.insts[inst].opcode();
        let ty = if self.is_swapped(inst) { self.plain_type(result) } else { self.type_of(result) };
        let Some(narrow) = narrow_type(opcode) else {
            let loaded = self.access(inst, Op::Load, ty, None);
            return self.in_order(inst, loaded);
        };
        let loaded = self.access(inst, Op::Load, narrow, None);
        let loaded = self.in_order(inst, loaded);
        let signed = matches!(opcode, Opcode::Sload8 | Opcode::Sload16 | Opcode::Sload32);
        self.resize(loaded, self.plain_type(result), signed)
    }

    pub(super) fn import_store(&mut self, inst: Inst) {
        let mut value = self.plain(self.func.dfg.inst_args(inst)[0]);
        if let Some(narrow) = narrow_type(self.func.dfg.insts[inst].opcode()) {
            value = self.resize(value, narrow, false);
        }
        let value = self.in_order(inst, value);
        self.access(inst, Op::Store, Type::VOID, Some(value));
    }

    fn access(&mut self, inst: Inst, op: Op, ty: Type, stored: Option<Value>) -> Value {
        let base = *self.func.dfg.inst_args(inst).last().expect("an access has an address");
        let base = self.value_as(base, Type::PTR);
        let offset = self.func.dfg.insts[inst].load_store_offset().unwrap_or(0);
        let mut recipe = Recipe::new(op, ty, &[self.displaced(base, offset.into())]);
        recipe.operands.extend(stored);

        let flags = self.memory_flags(inst);
        recipe.flags.set(Flags::MAY_TRAP, !flags.notrap() && !self.subject.options.waives_trap_order);
        recipe.flags.set(Flags::READONLY, flags.readonly() && stored.is_none());
        if flags.aligned() {
            recipe.align = stored.map_or(ty, |value| self.ty(value)).bits() / 8;
        }
        recipe.class = self.out.handles.class(&mut self.out.plan, flags);
        self.emit(recipe)
    }

    pub(super) fn memory_flags(&self, inst: Inst) -> MemFlagsData {
        self.func.dfg.insts[inst].memflags_data(&self.func.dfg).expect("an access has flags")
    }

    fn is_swapped(&self, inst: Inst) -> bool {
        self.memory_flags(inst).explicit_endianness() == Some(Endianness::Big)
    }

    /// `value` with its bytes reversed if the access is big-endian.
    fn in_order(&mut self, inst: Inst, value: Value) -> Value {
        if !self.is_swapped(inst) || self.ty(value) == Type::I8 {
            return value;
        }
        self.on_bits([value], |this, [bits]| this.unary(Unary::Bswap, bits))
    }
}

/// What an extending load or a narrowing store has in memory.
fn narrow_type(opcode: Opcode) -> Option<Type> {
    match opcode {
        Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => Some(Type::I8),
        Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => Some(Type::I16),
        Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => Some(Type::I32),
        _ => None,
    }
}
