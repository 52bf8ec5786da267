//! The fields of the object that holds the limit, such as a vector's length, capacity and pointer.
//! The strip keeps them in values: it reads them before it starts, and writes them as it ends.

use vplan_core::{Block, Builder, Emit, Flags, Op, Plan, Predicate, Type, Unary, Value};

use super::copy::Strip;
use crate::analysis::leads::plus_constant;
use crate::pattern::{Pattern, any, int, ptr_add};

/// Fields further into an object are not looked for.
const MAX_OFFSET: i64 = 1 << 12;

/// All that a fast path accesses at constant offsets from one parameter. No two overlap.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) object: Option<Value>,
    pub(super) all: Vec<Cell>,
}

pub(super) struct Cell {
    pub(super) offset: i64,
    pub(super) ty: Type,
    pub(super) accesses: Vec<Value>,
    /// One of its stores, if it has any.
    pub(super) store: Option<Value>,
    pub(super) kind: Kind,
}

/// Where the strip gets a cell's value from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// From memory, before it starts.
    Loaded,
    /// From this header phi: the cell is only written, and seems to be given each new value of it.
    Mirror(Value),
    /// From nowhere: each iteration writes it before it makes any other access.
    Renewed,
}

impl Cells {
    /// The cells among `recipes` of the object from which one of the `compared` values is loaded.
    pub(super) fn of(plan: &Plan, header: Block, recipes: &[Value], compared: &[Value]) -> Option<Self> {
        let is_own_load = |&&value: &&Value| plan[value].op == Op::Load && recipes.contains(&value);
        let Some(&load) = compared.iter().find(is_own_load) else { return Some(Self::default()) };
        let object = place(plan, plan[load].address())?.0;
        let (size, mut all) = (plan.facts(object)?.dereferenceable, Vec::<Cell>::new());
        for &access in recipes.iter().filter(|&&value| plan[value].is_access()) {
            let recipe = &plan[access];
            // A trap would show a cell that is not yet written back.
            (!recipe.flags.contains(Flags::MAY_TRAP)).then_some(())?;
            let Some((_, offset)) = place(plan, recipe.address()).filter(|&(base, _)| base == object) else {
                continue;
            };
            let ty = plan.ty(recipe.stored().unwrap_or(access));
            let end = |offset: i64, ty| offset + i64::from(plan.layout().bytes(ty));
            ((ty.is_int() || ty.is_ptr()) && !ty.is_vector() && end(offset, ty) as u64 <= size)
                .then_some(())?;
            let overlaps = |cell: &Cell| cell.offset < end(offset, ty) && offset < end(cell.offset, cell.ty);
            let position = all.iter().position(overlaps).unwrap_or(all.len());
            if position == all.len() {
                all.push(Cell { offset, ty, accesses: Vec::new(), store: None, kind: Kind::Loaded });
            }
            let cell = Some(&mut all[position]).filter(|cell| (cell.offset, cell.ty) == (offset, ty))?;
            cell.accesses.push(access);
            cell.store = cell.store.or(recipe.stored().map(|_| access));
        }
        for cell in
            all.iter_mut().filter(|cell| cell.accesses.iter().all(|&access| plan[access].op == Op::Store))
        {
            if plan.recipes(header).find(|&value| plan[value].is_access()) == Some(cell.accesses[0]) {
                cell.kind = Kind::Renewed;
                continue;
            }
            let increased = |&store: &Value| {
                let stored = plan[store].stored()?;
                let by_pointer = || {
                    ptr_add(any, int)
                        .of(plan, stored)
                        .filter(|&(.., scale)| scale > 0)
                        .map(|(x, by, _)| (x, by))
                };
                let (phi, by) = plus_constant(plan, stored).or_else(by_pointer)?;
                (by > 0 && plan[phi].op == Op::Phi && plan.block_of(phi) == Some(header)).then_some(phi)
            };
            let phi = increased(&cell.accesses[0]).filter(|_| plan.layout().bits(cell.ty) >= 32)?;
            cell.accesses.iter().all(|store| increased(store) == Some(phi)).then_some(())?;
            cell.kind = Kind::Mirror(phi);
        }
        Some(Self { object: Some(object), all })
    }

    /// The position of the cell that `access` reads or writes.
    pub(super) fn position(&self, access: Value) -> Option<usize> {
        self.all.iter().position(|cell| cell.accesses.contains(&access))
    }

    pub(super) fn address(&self, b: &mut Builder<'_>, offset: i64) -> Value {
        let offset = b.int(Type::I64, offset);
        b.ptr_add(self.object.expect("there is a cell"), offset, 1)
    }
}

/// An address as a constant number of bytes past another.
fn place(plan: &Plan, mut address: Value) -> Option<(Value, i64)> {
    let mut offset = 0;
    while let Some((pointer, index, scale)) = ptr_add(any, int).of(plan, address) {
        let total = index.checked_mul(scale as i64)?.checked_add(offset)?;
        (address, offset) = (pointer, Some(total).filter(|total| (0..MAX_OFFSET).contains(total))?);
    }
    Some((address, offset))
}

/// From `block` on, gives the cells their `values`, and returns the block where that ends. An induction
/// that has not moved was not stored, and is not now. Unless the loop `ends`, it renews a cell itself.
pub(super) fn write_back(
    plan: &mut Plan,
    block: Block,
    strip: &Strip,
    values: &[Value],
    ends: bool,
) -> Block {
    let mut b = Builder::at_end(plan, block);
    for (cell, &value) in strip.cells.iter().zip(values) {
        let Some(store) = cell.store else { continue };
        let store = b.plan()[store].retyped(Type::VOID, &[cell.address, value]);
        if let Some(phi) = cell.phi {
            let (write, after) = (b.add_block("strip.write"), b.add_block("strip.written"));
            let first = b.plan()[phi].incoming_from(strip.check).expect("the check leads to the strip");
            let differs = b.compare(Predicate::Ne, value, first);
            let differs = b.unary(Unary::Freeze, differs);
            b.branch(differs, write, after);
            b.switch_to(write);
            b.emit(store);
            b.jump(after);
            b.switch_to(after);
        } else if ends {
            b.emit(store);
        }
    }
    b.block()
}
