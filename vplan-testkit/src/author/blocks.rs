//! Blocks: one statement written out for each element of a few short rows, as an unrolled loop or a
//! small transform leaves it. Each load is made when it is first needed, and so between the stores.

use std::collections::HashMap;

use vplan::ir::{Binary, Cast, Emit, Flags, Op, Predicate, Ternary, Type, Unary, Value};

use super::Author;
use super::addresses::{Array, Place};

/// Where the elements of a block lie.
#[derive(Clone, Copy)]
struct Grid {
    array: Array,
    first: Value,
    stride: Value,
    step: i64,
}

/// What is done to each element of the stage before.
#[derive(Clone, Copy)]
enum Stage {
    /// An operation with an element of another grid, in either order.
    With(Binary, Grid),
    /// An operation with a constant of its own, left out where that would change nothing.
    By(Binary, i64),
    /// The sum or the difference of the elements this far apart.
    Butterfly(usize),
    /// The sum or the difference with an element of another grid, by turns.
    Alternate(Grid),
    /// The element at this multiple of its position, plus one.
    Moved(usize),
    Transposed,
    Clamped,
    /// The element with its neighbour, through a funnel shift or a multiply-add.
    Joined,
    /// The element before it in this very stage, combined with its own.
    Running,
}

struct Block {
    columns: usize,
    count: usize,
    ty: Type,
    signed: bool,
    flags: Flags,
    source: Grid,
    stages: Vec<Stage>,
    known: HashMap<(usize, usize), Value>,
}

impl Author {
    pub(super) fn block(&mut self) {
        use Binary::*;
        let (element, columns) = (self.any_type(), self.choices.pick(&[4, 8, 4, 2, 3, 16, 6, 7]));
        let count = columns * if columns > 8 { 1 } else { self.choices.pick(&[1, 1, 4, 2]) };
        let ty = if element.bits() < 32 && !self.choices.one_in(4) { Type::I32 } else { element };
        let (ending, signed) = (self.choices.below(8), self.choices.one_in(2));
        let flags = if ty.is_float() { self.fast_math() } else { Flags::empty() };
        let source = self.grid(element, columns, false);
        let mut block =
            Block { columns, count, ty, signed, flags, source, stages: Vec::new(), known: HashMap::new() };
        let (ops, by): (&[_], &[_]) = match ty.is_float() {
            true => (&[FAdd, FMul, FSub, MaxNum], &[FMul, FAdd]),
            false => (&[Add, Mul, Sub, Xor, SMax, UMin], &[Add, Mul, LShr, Shl, AShr, And]),
        };
        for _ in 0..self.choices.pick(&[1, 2, 3, 4]) {
            block.stages.push(match self.choices.below(12) {
                0..3 => Stage::With(self.choices.pick(ops), self.grid(element, columns, false)),
                3..5 => Stage::By(self.choices.pick(by), self.choices.pick(&[0, 1, 3])),
                5 => Stage::Butterfly(self.choices.pick(&[1, 2, 4])),
                6 => Stage::Alternate(self.grid(element, columns, false)),
                7 => Stage::Moved(self.choices.pick(&[1, count - 1, 3, 2])),
                8 => Stage::Transposed,
                9 => Stage::Clamped,
                10 => Stage::Joined,
                _ => Stage::Running,
            });
        }
        let (last, add) = (block.stages.len(), if ty.is_float() { FAdd } else { Add });
        let (is_looped, start) = (!self.frames.is_empty(), self.fixed(ty));
        match ending {
            4..6 => {
                let op = if ty.is_float() {
                    self.choices.pick(&[FAdd, PickMax, PickMin])
                } else {
                    self.choices.pick(&[Add, Add, Or, SMin])
                };
                let sum = (is_looped && ending == 5).then(|| self.declare(start, true));
                let mut total = sum.map_or(start, |sum| self.get(sum));
                for lane in 0..count {
                    let term = self.lane(&mut block, last, lane);
                    let [x, y] = self.choices.either_way(total, term);
                    total = self.binary_with(op, x, y, flags);
                }
                match sum {
                    Some(sum) => self.set(sum, total),
                    None => self.keep(total),
                }
            }
            6 if is_looped => {
                for lane in 0..count {
                    let (sum, term) = (self.declare(start, true), self.lane(&mut block, last, lane));
                    let next = self.binary_with(add, self.get(sum), term, flags);
                    self.set(sum, next);
                }
            }
            _ => {
                let target = if ending == 3 { source } else { self.grid(element, columns, true) };
                for lane in 0..count {
                    let (value, place) =
                        (self.lane(&mut block, last, lane), self.cell(target, columns, lane));
                    let narrow = if ty == element { value } else { self.cast(Cast::Trunc, value, element) };
                    self.assign(place, narrow);
                    if ending == 2 && lane == 1 {
                        self.keep(value);
                    }
                }
            }
        }
    }

    /// Makes `value` count, in a loop or outside any.
    fn keep(&mut self, value: Value) {
        if self.frames.is_empty() {
            self.results.push(super::Variable { start: value, current: value, is_result: true, kind: None });
        } else {
            self.publish(value);
        }
    }

    fn grid(&mut self, element: Type, columns: usize, is_output: bool) -> Grid {
        let (array, word) = (self.array(element, is_output), Type::int(self.plan.layout().pointer_bits));
        let (columns, step) = (columns as i64, self.choices.pick(&[1, 1, 1, 1, 1, 2, -1]));
        let index = if self.frames.is_empty() { self.some_int(word, &[0, 1]) } else { self.subscript() };
        let index = self.resize(index, word, true);
        let first = self.binary_int(Binary::Mul, index, columns);
        let first = self.binary_int(Binary::Add, first, if step < 0 { columns } else { 0 });
        let stride = match self.choices.one_in(3) {
            true => self.distance(word),
            false => self.some_int(word, &[columns, columns, 32, 1]),
        };
        Grid { array, first, stride, step }
    }

    fn cell(&mut self, grid: Grid, columns: usize, lane: usize) -> Place {
        let row = self.binary_int(Binary::Mul, grid.stride, (lane / columns) as i64);
        let row = self.binary(Binary::Add, grid.first, row);
        let index = self.binary_int(Binary::Add, row, (lane % columns) as i64 * grid.step);
        let ty = grid.array.element;
        Place { address: self.ptr_add(grid.array.base, index, (ty.bits() / 8).into()), ty }
    }

    fn cell_value(&mut self, block: &Block, grid: Grid, lane: usize) -> Value {
        let place = self.cell(grid, block.columns, lane);
        let value = self.fetch(place);
        if block.ty.is_float() { value } else { self.resize(value, block.ty, block.signed) }
    }

    /// One element, after so many `stages`.
    fn lane(&mut self, block: &mut Block, stages: usize, lane: usize) -> Value {
        use Binary::*;
        let lane = lane % block.count;
        if let Some(&known) = block.known.get(&(stages, lane)) {
            return known;
        }
        let Some(before) = stages.checked_sub(1) else {
            let value = self.cell_value(block, block.source, lane);
            return *block.known.entry((0, lane)).or_insert(value);
        };
        let Block { ty, flags, columns, count, .. } = *block;
        let signs = if ty.is_float() { [FAdd, FSub] } else { [Add, Sub] };
        let from = match block.stages[before] {
            Stage::Butterfly(apart) => lane & !apart,
            Stage::Moved(times) => lane * times + 1,
            Stage::Transposed => lane % (count / columns) * columns + lane / (count / columns),
            _ => lane,
        };
        let x = self.lane(block, before, from);
        let value = match block.stages[before] {
            Stage::With(op, grid) => {
                let y = self.cell_value(block, grid, lane);
                let [x, y] = if op.is_commutative() && lane % 3 == 1 { [y, x] } else { [x, y] };
                self.binary_with(op, x, y, flags)
            }
            Stage::By(op, first) => match (op, (first + lane as i64) % 8) {
                (_, by) if ty.is_float() => {
                    let by = self.float(ty, by as f64);
                    self.binary_with(op, x, by, flags)
                }
                (Mul, 1) | (Add | LShr | Shl | AShr | And, 0) => x,
                (Mul, 4) => self.binary_int(Shl, x, 2),
                (_, by) => self.binary_int(op, x, by),
            },
            Stage::Butterfly(apart) => {
                let y = self.lane(block, before, lane | apart);
                self.binary_with(signs[usize::from(lane & apart != 0)], x, y, flags)
            }
            Stage::Alternate(grid) => {
                let y = self.cell_value(block, grid, lane);
                self.binary_with(signs[lane % 2], x, y, flags)
            }
            Stage::Clamped if ty.is_float() && block.signed => self.unary(Unary::FAbs, x),
            Stage::Clamped if ty.is_float() && lane.is_multiple_of(2) => self.unary(Unary::FNeg, x),
            Stage::Clamped if ty.is_int() => {
                let (bound, magnitude) = (self.int(ty, 100), self.unary(Unary::Abs, x));
                let is_less = match lane % 3 {
                    0 => self.compare(Predicate::Sgt, bound, x),
                    _ => self.compare(Predicate::Slt, x, bound),
                };
                self.select(is_less, magnitude, bound)
            }
            Stage::Joined => {
                let y = self.lane(block, before, lane + 1);
                let (op, z) = if ty.is_float() {
                    (Ternary::Fma, x)
                } else {
                    (Ternary::Fshl, self.int(ty, lane as i64))
                };
                if ty.is_int() && lane % 3 == 2 {
                    self.binary_int(LShr, x, 3)
                } else {
                    self.op(Op::Ternary(op), ty, &[y, x, z])
                }
            }
            Stage::Running if !lane.is_multiple_of(columns) => {
                let y = self.lane(block, stages, lane - 1);
                self.binary_with(signs[0], y, x, flags)
            }
            _ => x,
        };
        *block.known.entry((stages, lane)).or_insert(value)
    }
}
