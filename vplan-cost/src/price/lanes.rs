//! Prices operations that move or combine lanes.

use vplan_core::{Binary, Op, Partial, Recipe, ReduceForm, Value};

use super::Pricer;
use super::arithmetic::sequence_of;
use crate::count::{Count, Per, Shape};
use crate::machine::{Class, partial_class};

impl Pricer<'_> {
    pub(super) fn across_lanes(&mut self, value: Value, recipe: &Recipe) {
        let shape = self.shape(value);
        let registers = Count::new(Per::Register, shape);
        let operand = |position: usize| recipe.operands[position];
        let moves_lanes = matches!(
            recipe.op,
            Op::Reverse | Op::Shuffle(_) | Op::Splice | Op::Interleave | Op::Deinterleave(_)
        );
        if moves_lanes && recipe.ty.is_bool() && self.setting.target.has_mask_registers() {
            // Bits are shuffled as lanes, which they must first become and then cease to be.
            self.each_register(Class::MaskBits, shape, 1.0 + recipe.operands.len() as f32);
        }
        match recipe.op {
            Op::Splat => self.splat(operand(0), shape),
            Op::LaneMask => self.lane_mask(value, shape),
            Op::Extract => self.one_lane(Class::Extract, operand(0), operand(1)),
            Op::Insert => self.one_lane(Class::Insert, value, operand(2)),
            Op::Shuffle(ref positions) => self.known_shuffle(value, positions, recipe),
            Op::Concat => self.concatenation(value, recipe),
            Op::Reverse => self.shuffle(Class::Shuffle, registers, 1.0),
            Op::Splice => self.shuffle(Class::Splice, registers, 1.0),
            Op::Permute => self.permute(value, operand(0), shape),
            Op::Interleave if self.feeds_dot_halves(value) => {
                // Whole registers are zipped as they are; halves of one must then be joined.
                let register = self.setting.target.vector_bits();
                let (halves, whole) =
                    registers.split_at(if register > 128 { register / shape.bits / 2 } else { 0 });
                self.run(self.vector(Class::ShuffleNarrow, shape.bits), halves, 3.0);
                self.run(self.vector(Class::ShuffleNarrow, shape.bits), whole, 1.0);
            }
            // Fields that only change places within their records take one shuffle in all.
            Op::Interleave if self.stays_in_records(value) => {
                let is_near = shape.bits * recipe.operands.len() as u32 <= 128
                    && recipe.operands.len().is_power_of_two();
                self.shuffle(if is_near { Class::ShuffleNarrow } else { Class::ShuffleTwo }, registers, 1.0);
            }
            Op::Deinterleave(_) if self.plan.users(value).all(|user| self.stays_in_records(user)) => {}
            Op::Interleave => self.interleave(recipe, registers),
            Op::Deinterleave(_) => {
                let left = self.transposed(recipe, registers);
                self.deinterleave(self.shape(operand(0)), left);
            }
            Op::Compress => self.compress(operand(1), shape),
            Op::Reduce(op) => self.reduce(op, recipe),
            Op::Scan(op) => self.scan(op, shape),
            Op::Partial(kind) => {
                let terms = self.shape(operand(1));
                // Into a single sum the terms are added one by one.
                let (alone, _) = Count::new(Per::Lane, terms).split_at(
                    terms.lanes.ratio(shape.lanes).filter(|_| shape.lanes.is_symbolic()).unwrap_or(0),
                );
                self.beside_total(|this| this.spend(this.machine.scalar(Class::Add, 64), alone, 3.0));
                self.partial(kind, terms);
            }
            Op::CountTrue | Op::FirstTrue => {
                self.mask_bits(operand(0));
                let count = Count::new(Per::Part, self.shape(operand(0)));
                self.run(self.machine.scalar(Class::CountBits, 64), count, 1.0);
                self.spend(
                    self.machine.scalar(Class::Add, 64),
                    count,
                    if recipe.op == Op::FirstTrue { 4.0 } else { 0.5 },
                );
            }
            _ => {}
        }
    }

    fn stays_in_records(&self, value: Value) -> bool {
        let recipe = &self.plan[value];
        let source = |&field: &Value| {
            matches!(self.plan[field].op, Op::Deinterleave(_)).then(|| self.plan[field].first())
        };
        let records =
            recipe.operands.first().and_then(source).filter(|&records| self.plan.ty(records) == recipe.ty);
        recipe.op == Op::Interleave
            && records.is_some()
            && recipe.operands.iter().all(|field| source(field) == records)
    }

    fn feeds_dot_halves(&self, pairs: Value) -> bool {
        let is_dot = |user: &Recipe| matches!(user.op, Op::Binary(Binary::DotHalves | Binary::DotBytes));
        self.plan.users(pairs).all(|cast| self.plan[cast].ty.bits() <= 32 && self.feeds_only(cast, is_dot))
    }

    /// Every part uses the same register, and a load can fill all lanes by itself.
    fn splat(&mut self, scalar: Value, shape: Shape) {
        if self.plan[scalar].op != Op::Load || shape.bits < 32 {
            self.run(self.vector(Class::Splat, shape.bits), Count::new(Per::Iteration, shape), 1.0);
        }
    }

    fn lane_mask(&mut self, mask: Value, shape: Shape) {
        self.run(self.vector(Class::LaneMask, 32), Count::new(Per::Part, shape), 1.0);
        if !self.has_mask_registers() {
            self.each_register(Class::Compare, Shape { bits: 32, ..self.shape(mask) }, 1.0);
        }
    }

    /// A loop over the lanes is unrolled. A lane whose position depends on data goes through memory.
    fn one_lane(&mut self, class: Class, vector: Value, position: Value) {
        let ty = self.plan.ty(vector);
        if self.motion(position) <= super::Motion::Stepping {
            self.beside_total(|this| this.move_lanes(class, ty, Count::ONCE));
            if ty.is_bool() {
                // The bit is shifted out of its mask, and tested.
                self.spend(self.machine.scalar(Class::Logic, 64), Count::ONCE, 2.0);
            }
        } else {
            let access = if class == Class::Extract { Class::Load } else { Class::Store };
            self.beside_total(|this| this.run(this.machine.scalar(access, ty.bits()), Count::ONCE, 1.0));
        }
    }

    /// Adds `times` shuffles for each of `count`. Within 128 bits they are all alike.
    fn shuffle(&mut self, class: Class, count: Count, times: f32) {
        let Shape { lanes, bits } = count.shape;
        let (narrow, wide) = count.split_at(128 * 16 / (lanes.count_with(16) * bits));
        let within = self.vector(Class::ShuffleNarrow, bits);
        self.run(within, narrow, times * if class == Class::ShuffleTwo && bits < 32 { 1.5 } else { 1.0 });
        self.run(self.vector(class, bits), wide, times);
    }

    /// Adds a field's share of the zips that take its records apart, and gives the widths that have none.
    fn transposed(&mut self, field: &Recipe, registers: Count) -> Count {
        let (records, Shape { lanes, bits }) = (field.first(), registers.shape);
        let fields = self.shape(records).lanes.ratio(lanes).unwrap_or(1);
        if fields == 2 || !self.setting.target.zips_records(fields, field.ty) {
            return registers;
        }
        // Each round, from the last back, makes at most twice the registers that the next one does.
        let used = (self.plan.users(records).len() as u32).min(fields);
        let made: u32 = (0..=(128 / bits).ilog2()).map(|round| fields.min(used << round)).sum();
        let (short, whole) = registers.split_at(64 * 16 / (lanes.count_with(16) * bits));
        self.zips(whole, made as f32 / used as f32);
        short
    }

    /// Adds `times` zips for each of `registers`. Few of them wait for each other.
    fn zips(&mut self, registers: Count, times: f32) {
        let zip = self.vector(Class::ShuffleNarrow, registers.shape.bits);
        self.spend(zip, registers, times);
        self.wait(registers.once(), 4.0 * zip.latency);
    }

    /// Fields that are constants take no shuffle of their own.
    fn interleave(&mut self, recipe: &Recipe, registers: Count) {
        let fields = recipe.operands.iter().filter(|&&field| self.varies_by_lane(field)).count();
        match fields {
            _ if recipe.operands.iter().all(|&field| field == recipe.first()) => {
                self.shuffle(Class::Shuffle, registers, 1.0);
            }
            1 if recipe.operands.len() == 2 => self.shuffle(Class::Extend, registers, 1.0),
            _ if self.setting.target.zips_records(recipe.operands.len() as u32, recipe.ty) => {
                self.zips(registers, 1.0 + recipe.operands.len().ilog2() as f32);
            }
            0 | 1 => self.shuffle(Class::Extend, registers, 1.0),
            _ => self.shuffle(Class::ShuffleTwo, registers, (fields as f32).log2().ceil()),
        }
    }

    /// Each register of the result is merged from those of the `source` that hold its lanes.
    fn deinterleave(&mut self, source: Shape, result: Count) {
        let lanes_in = |bits: u32| bits * 16 / (source.lanes.count_with(16) * source.bits);
        let (in_one, in_many) = result.split_at(lanes_in(self.setting.target.vector_bits()));
        let (in_a_block, in_one) = in_one.split_at(lanes_in(128));
        self.run(self.vector(Class::ShuffleNarrow, source.bits), in_a_block, 1.0);
        self.run(self.vector(Class::Shuffle, source.bits), in_one, 1.0);
        let merge = self.vector(Class::ShuffleTwo, source.bits);
        self.run(merge, in_many.of(source), 1.0);
        self.spend(merge, in_many, -1.0);
    }

    fn permute(&mut self, value: Value, table: Value, shape: Shape) {
        let Some(permute) = self.machine.vector(Class::Permute, shape.bits) else {
            let lanes = Count::new(Per::Lane, shape);
            self.unpack(value, lanes);
            return self.run(self.machine.scalar(Class::Load, shape.bits), lanes, 1.0);
        };
        let table_bits = self.shape(table).lanes.min_count() * shape.bits;
        let reach = self.setting.target.table_lanes(self.plan.ty(value)) * shape.bits;
        let is_long = table_bits > if shape.bits == 8 { 128 } else { self.setting.target.vector_bits() };
        let permute =
            self.machine.vector(Class::PermuteTwo, shape.bits).filter(|_| is_long).unwrap_or(permute);
        let pieces = table_bits.div_ceil(reach) as f32;
        self.run(permute, Count::new(Per::Register, shape), pieces);
        self.each_register(Class::Compare, shape, pieces - 1.0);
    }

    /// Without an instruction, a table gives the shuffle for each 128 bits.
    pub(super) fn compress(&mut self, mask: Value, shape: Shape) {
        if let Some(compress) = self.machine.vector(Class::Compress, shape.bits) {
            return self.run(compress, Count::new(Per::Register, shape), 1.0);
        }
        let blocks = Count::new(Per::BLOCK, Shape { bits: shape.bits.max(16), ..shape });
        self.mask_bits(mask);
        self.run(self.machine.scalar(Class::Add, 64), blocks, 4.0);
        self.spend(self.vector(Class::ShuffleNarrow, 64), blocks, 2.0);
        self.spend(self.vector(Class::ShuffleNarrow, 64), blocks.once(), -2.0);
        self.run(self.vector(Class::Load, 8), blocks, 1.0);
        self.run(self.vector(Class::ShuffleNarrow, 8), blocks, 2.0);
        self.spend(self.vector(Class::Store, 8), blocks, 1.0);
    }

    /// Adds the moves of a mask into a scalar register.
    pub(super) fn mask_bits(&mut self, mask: Value) {
        self.each_register(Class::MaskBits, self.shape(mask), 1.0);
    }

    fn reduce(&mut self, op: Binary, recipe: &Recipe) {
        let (x, (class, _)) = (recipe.terms(), sequence_of(op)[0]);
        let (ty, shape) = (self.plan.ty(x), self.shape(x));
        let (lanes, step) = (Count::new(Per::Lane, shape), self.machine.scalar(class, shape.bits));
        let form = self.setting.reduce_with.unwrap_or_else(|| self.setting.target.reduce_form(op, ty));
        if recipe.mask.is_some() && ty.is_vector() {
            self.beside_total(|this| this.each_register(Class::Select, shape, 1.0));
        }
        if ty.is_bool() && ty.is_vector() {
            self.beside_total(|this| {
                this.run(this.vector(Class::MaskLogic, shape.bits), lanes.per(Per::ExtraRegister), 1.0);
                this.run(this.vector(Class::MaskBits, shape.bits), Count::ONCE, 1.0);
            });
        } else if ty.is_vector() && (form == ReduceForm::Ordered || !op.is_reorderable(recipe.flags)) {
            self.beside_total(|this| this.move_lanes(Class::Extract, ty, lanes));
            return self.run_serially(step, lanes);
        } else if ty.is_vector() {
            self.beside_total(|this| this.horizontal(op, form, shape));
        }
        if !self.plan[recipe.start()].op.is_constant() {
            self.run(step, Count::ONCE, 1.0);
        }
    }

    /// Combines the registers of a vector into one, and then the lanes of that.
    fn horizontal(&mut self, op: Binary, form: ReduceForm, shape: Shape) {
        self.widened(sequence_of(op), Count::new(Per::ExtraRegister, shape));
        match self.machine.vector(Class::Reduce, shape.bits).filter(|_| form == ReduceForm::Intrinsic) {
            Some(instruction) => self.run(instruction, Count::ONCE, 1.0),
            None => {
                let halvings = Count::new(Per::Halving, shape);
                let class = if form == ReduceForm::Shuffle { Class::Shuffle } else { Class::ShuffleNarrow };
                self.run_serially(self.vector(class, shape.bits), halvings);
                self.run_serially(self.vector(sequence_of(op)[0].0, shape.bits), halvings);
            }
        }
        self.run(self.vector(Class::Extract, shape.bits), Count::ONCE, 0.5);
    }

    /// Each register is scanned in doubling steps, and then takes the total of those before it.
    fn scan(&mut self, op: Binary, shape: Shape) {
        let combine = self.vector(sequence_of(op)[0].0, shape.bits);
        let shift = self.vector(Class::ShuffleNarrow, shape.bits);
        for timing in [shift, combine] {
            self.spend(timing, Count::new(Per::RegisterHalving, shape), 1.0);
            self.wait(Count::new(Per::Halving, shape), timing.latency);
            self.run_serially(timing, Count::new(Per::ExtraRegister, shape));
        }
        // A step beyond 128 bits takes a second shuffle.
        let (_, wide) = Count::new(Per::Register, shape).split_at(128 / shape.bits);
        self.run(self.vector(Class::Shuffle, shape.bits), wide, 1.0);
    }

    /// Where this takes several instructions, only the last, an addition, needs the sums.
    fn partial(&mut self, kind: Partial, terms: Shape) {
        let registers = Count::new(Per::Register, terms);
        match self.machine.vector(partial_class(kind), terms.bits) {
            Some(fused) if fused.uops <= 1.0 => return self.run(fused, registers, 1.0),
            Some(sequence) => self.beside_total(|this| this.run(sequence, registers, 1.0)),
            None => self.beside_total(|this| {
                this.widened(&[(Class::Extend, 4.0), (Class::MulWide, 2.0), (Class::Add, 2.0)], registers);
            }),
        }
        self.wait(Count::ONCE, self.vector(Class::Add, 32).latency);
    }
}
