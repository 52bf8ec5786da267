//! Arguments and buffers for a function, chosen from what it does with its parameters.

use std::io;

use vplan::ir::check::{Role, roles};
use vplan::ir::{Op, Plan, Scalar, Type, Value, truncate};

use super::Buffer;

/// The elements on either side of those that a loop is expected to touch.
const MARGIN: usize = 64;

/// The most bytes in one buffer.
pub(super) const MAX_BUFFER: usize = 1 << 30;

/// Memory that a pointer argument points into.
pub(super) struct Array {
    pub(super) buffer: Buffer,
    /// What it holds before each run.
    pub(super) initial: Vec<u8>,
    /// The parameter's name.
    pub(super) name: String,
    pub(super) element: Type,
    /// Where in it the argument points.
    pub(super) origin: usize,
}

/// The input of a function.
pub(super) struct Workload {
    pub(super) arguments: Vec<u64>,
    pub(super) arrays: Vec<Array>,
}

/// What a parameter is called on the command line: its name, or else its position.
pub(super) fn name_of(plan: &Plan, position: usize, param: Value) -> String {
    plan.value_name(param).map_or(position.to_string(), str::to_owned)
}

impl Workload {
    /// An input on which loops run `trips` times. It has the arguments that are `given`, and buffers
    /// `slack` times as long as such loops need if they go from each element to the next.
    pub(super) fn new(plan: &Plan, trips: usize, given: &[Option<u64>], slack: usize) -> io::Result<Self> {
        let (params, roles): (Vec<_>, _) = (plan.params().collect(), roles(plan));
        let mut this = Self { arguments: Vec::new(), arrays: Vec::new() };
        let mut lengths = Vec::new();
        for (position, (&param, role)) in params.iter().zip(&roles).enumerate() {
            let argument = match given[position] {
                Some(bits) => bits,
                None if !plan.ty(param).is_ptr() => number(plan, &roles, position, trips),
                None if role.beginning.is_some() => 0,
                None => {
                    let facts = plan.facts(param).expect("a parameter has facts");
                    let reach = trips.saturating_mul(role.step.unsigned_abs() as usize);
                    let reach = reach.saturating_mul(slack).max(facts.dereferenceable as usize);
                    lengths.extend(facts.length_param.map(|length| (length as usize, reach)));
                    let before = if role.step < 0 || slack > 1 { reach } else { 0 };
                    let mut array = Array::new(name_of(plan, position, param), role, before, reach)?;
                    this.fill(&mut array, role, trips)?;
                    if let Some(contents) = &facts.contents {
                        array
                            .initial
                            .iter_mut()
                            .skip(array.origin)
                            .zip(&**contents)
                            .for_each(|(to, &byte)| *to = byte);
                    }
                    this.add(array)
                }
            };
            this.arguments.push(argument);
        }
        for (position, role) in roles.iter().enumerate().filter(|&(position, _)| given[position].is_none()) {
            if let Some(beginning) = role.beginning {
                let distance = roles[beginning].step.wrapping_mul(trips as i64);
                this.arguments[position] = this.arguments[beginning].wrapping_add_signed(distance);
            } else if let Some(bytes) =
                lengths.iter().filter(|(at, _)| *at == position).map(|(_, bytes)| *bytes).min()
            {
                this.arguments[position] = bytes as u64;
            }
        }
        Ok(this)
    }

    /// Puts back what each buffer held at first.
    pub(super) fn restore(arrays: &mut [Array]) {
        arrays.iter_mut().for_each(|array| array.buffer.copy_from_slice(&array.initial));
    }

    fn add(&mut self, array: Array) -> u64 {
        let address = array.buffer.address() + array.origin as u64;
        self.arrays.push(array);
        address
    }

    /// Whole numbers other than zero, so that divisions are defined and float sums exact. What a
    /// search goes through is positive, alike in every array, and ends with a zero.
    fn fill(&mut self, array: &mut Array, role: &Role, trips: usize) -> io::Result<()> {
        let (element, size) = (array.element, array.element.bits().div_ceil(8) as usize);
        let mut random =
            fastrand::Rng::with_seed(if role.is_searched { 0 } else { self.arrays.len() as u64 + 1 });
        let pointee = match element.is_ptr() {
            true => self.add(Array::new(
                format!("*{}", array.name),
                &Role::default(),
                0,
                array.initial.len() * 2,
            )?),
            false => 0,
        };
        let (before, after) = array.initial.split_at_mut(array.origin);
        for (index, bytes) in after.chunks_exact_mut(size).chain(before.chunks_exact_mut(size)).enumerate() {
            let sign = if random.bool() { 1 } else { -1 };
            let whole = match element.scalar() {
                Scalar::Ptr => pointee as i64,
                _ if role.is_searched && index == trips => 0,
                _ if role.holds_offsets => random.i64(0..trips.clamp(1, 128) as i64),
                _ if role.is_searched => random.i64(1..=100),
                _ if element.is_float() => sign * random.i64(1..=8),
                _ => sign * random.i64(1..=127),
            };
            bytes.copy_from_slice(&encode(element, whole).to_le_bytes()[..size]);
        }
        Ok(())
    }
}

impl Array {
    /// Zeros: `before` bytes before its origin and `after` from there on, each with a margin.
    fn new(name: String, role: &Role, before: usize, after: usize) -> io::Result<Self> {
        if before.saturating_add(after) > MAX_BUFFER {
            return Err(io::Error::other(format!("`{name}` would need more than {MAX_BUFFER} bytes")));
        }
        let element = role.element.filter(|element| !element.is_opaque()).unwrap_or(Type::I8);
        let [origin, rest] = [before, after].map(|bytes| (bytes + MARGIN * 8).next_multiple_of(64));
        Ok(Self {
            buffer: Buffer::new(origin + rest)?,
            initial: vec![0; origin + rest],
            name,
            element,
            origin,
        })
    }
}

/// The argument for a parameter that is no address. Of the bounds of loops, one that an induction
/// starts from is 0 if there is another.
fn number(plan: &Plan, roles: &[Role], position: usize, trips: usize) -> u64 {
    let params: Vec<_> = plan.params().collect();
    let (ty, role) = (plan.ty(params[position]), &roles[position]);
    let is_phi = |value: Value| plan[value].op == Op::Phi;
    let starts = |param: Value| plan.users(param).any(is_phi);
    let steps = plan
        .users(params[position])
        .any(|user| plan[user].inputs().any(|x| is_phi(x) && plan[x].operands.contains(&user)));
    let has_end = params
        .iter()
        .zip(roles)
        .any(|(&param, role)| role.bounds_a_loop && plan.ty(param).is_int() && !starts(param));
    let whole = match (role.bounds_a_loop, role.is_offset) {
        (true, _) | (_, true) if steps => 1,
        (true, _) if has_end && starts(params[position]) => 0,
        (true, _) => trips as i64,
        (_, true) => 1,
        _ => 3,
    };
    encode(ty, whole)
}

/// The bits of `whole` in type `ty`.
fn encode(ty: Type, whole: i64) -> u64 {
    if ty.is_float() {
        vplan::ir::eval::from_f64(ty, whole as f64)
    } else {
        truncate(whole as u64, ty.bits())
    }
}
