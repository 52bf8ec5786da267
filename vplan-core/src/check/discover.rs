//! Makes inputs by running the plan on memory that comes into being as it is touched. Each byte
//! gets its value from the type of the first load that reads it, and each object ends where the plan
//! stops. So any plan gets buffers that fit it, whatever it does with its indices.

use super::Case;
use super::arguments::{self, Aim, region};
use super::data::{Data, Dice, Style};
use super::promises::Promises;
use super::roles::{Role, Roles};
use crate::interp::memory::{self, Cell};
use crate::interp::{End, Fault, Input, Interpreter, Lane, Memory, PAGE, Settings, Watcher, mix};
use crate::{Block, Flags, Op, Plan, Type, Value, truncate};

/// The trip counts of the first inputs, the most telling first. Later ones are random.
const TRIPS: [u64; 28] = [
    37, 1, 75, 8, 0, 16, 301, 3, 17, 32, 7, 23, 139, 64, 15, 2, 33, 4, 9, 31, 128, 5, 63, 65, 12, 48, 256,
    563,
];
/// The tries that each input gets, each gentler than the last.
const TRIES: u32 = 4;
/// The search ends when this many inputs have come to nothing before any has succeeded.
const PATIENCE: u32 = 12;
/// The fuel for a try, as long as the plan finishes on some input with it.
const SHORT_FUEL: u64 = 40_000;
/// Bytes at most this far apart belong to one object.
const REACH: u64 = 512;
/// The most bytes to provide because of a `dereferenceable` fact.
const MAX_PROMISED: u64 = 1 << 18;
/// The most times that an input's memory may grow.
const MAX_GROWTH: u32 = 1 << 17;
/// The most objects that it may have.
const MAX_OBJECTS: usize = 1 << 12;

/// Inputs on which `plan` is defined, with their outcomes.
pub(super) fn cases(plan: &Plan, settings: &Settings) -> Vec<Case> {
    let (roles, interpreter) = (Roles::of(plan), Interpreter::new(plan, settings));
    let search = Search { plan, settings, roles, interpreter, promises: Promises::new(plan) };
    let fuel = SHORT_FUEL.max(plan.size() as u64 * 600).min(settings.fuel);
    let mut cases = Vec::new();
    for number in 0..settings.inputs {
        if number == PATIENCE && cases.is_empty() {
            break;
        }
        cases.extend((0..TRIES).find_map(|attempt| search.case(number, attempt, fuel)));
    }
    if cases.is_empty() {
        cases.extend((0..settings.inputs.min(2)).filter_map(|number| search.case(number, 2, settings.fuel)));
    }
    cases
}

struct Search<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    roles: Roles,
    interpreter: Interpreter<'a>,
    promises: Promises<'a>,
}

impl Search<'_> {
    fn case(&self, number: u32, attempt: u32, fuel: u64) -> Option<Case> {
        let mut dice = Dice(mix(mix(self.settings.seed, number.into()), attempt.into()));
        let usual = TRIPS.get(number as usize).copied().unwrap_or_else(|| dice.below(100));
        let trips =
            if attempt + 1 == TRIES || self.plan.layout().pointer_bits < 32 { usual % 24 } else { usual };
        let is_harsh = attempt < 2 && number > 0;
        let data = self.data(dice, trips, is_harsh);
        let aim = Aim { trips, is_harsh, shifts: &vec![0; self.roles.params.len()] };
        let case = self.run(&aim, data.clone(), fuel)?;
        if !self.roles.searches || number % 2 == 1 {
            return Some(case);
        }
        self.run(&Aim { shifts: &self.shifts_to_page_ends(&case.input), ..aim }, data, fuel).or(Some(case))
    }

    fn data(&self, mut dice: Dice, trips: u64, is_harsh: bool) -> Data {
        let choices = if is_harsh { Style::ALL } else { Style::GENTLE };
        let styles = (0..dice.pick(&[1, 5])).map(|_| dice.pick(choices)).collect();
        let rarity = if self.roles.has_loops {
            dice.pick(&[u64::MAX, trips + 2, trips + 2, 6])
        } else {
            dice.pick(&[2, 5, 20])
        };
        let (extremes, poison) = (is_harsh && !dice.one_in(3), is_harsh && !self.roles.has_loops);
        Data { dice, styles, rarity, extremes, poison, landmarks: self.roles.landmarks.clone() }
    }

    /// How far to move each address so that its object ends with a page, where reading ahead faults.
    fn shifts_to_page_ends(&self, input: &Input) -> Vec<u64> {
        let shift = |(argument, role): (&Vec<Lane>, &Role)| {
            let object = input.memory.objects().iter().find(|object| object.range().end >= argument[0].bits);
            object.map_or(0, |object| (object.range().end.wrapping_neg() % PAGE) & !(role.align.max(1) - 1))
        };
        input.arguments.iter().zip(&self.roles.params).map(shift).collect()
    }

    fn run(&self, aim: &Aim, mut data: Data, fuel: u64) -> Option<Case> {
        let arguments = arguments::choose(self.plan, &self.roles, self.settings, aim, &mut data);
        let integers = self.plan.params().zip(&arguments).filter(|&(param, _)| self.plan.ty(param).is_int());
        data.landmarks.extend(integers.map(|(_, lanes)| lanes[0].bits));
        let memory = promised_memory(self.plan, &arguments)?;
        let traps = self.roles.may_trap && aim.is_harsh && data.dice.one_in(2);
        let until_trap = if traps { data.dice.below(aim.trips + 1) } else { u64::MAX };
        let mut maker = Maker {
            search: self,
            initial: memory.clone(),
            data,
            until_trap,
            growth: 0,
            promises: self.promises.clone(),
        };
        let mut input = Input { arguments, memory };
        input
            .memory
            .objects
            .iter_mut()
            .flat_map(|object| &mut *object.cells)
            .for_each(|cell| cell.written = false);
        let outcome = self.interpreter.run_watched(&input, fuel, &mut maker);
        if !matches!(outcome.end, End::Returned { .. } | End::Trapped(_)) || !maker.promises.are_kept() {
            return None;
        }
        input.memory = maker.finish(aim.is_harsh);
        Some(Case { input, outcome })
    }
}

/// The memory that the parameters' facts promise. Here and in [`Maker::initial`], a cell counts as
/// written once its value has been chosen.
fn promised_memory(plan: &Plan, arguments: &[Vec<Lane>]) -> Option<Memory> {
    let mut memory = Memory::default();
    for (param, argument) in plan.params().zip(arguments).filter(|&(param, _)| plan.ty(param) == Type::PTR) {
        let (facts, address) = (plan.facts(param)?, argument[0].bits);
        let length = facts.length_param.map_or(0, |position| arguments[position as usize][0].bits);
        let size = facts.dereferenceable.min(MAX_PROMISED).max(length);
        if size > MAX_PROMISED || !is_usable(plan, address) && size > 0 {
            return None;
        }
        if size > 0 {
            memory.cover(address, size as usize, REACH);
        }
        if let Some(contents) = &facts.contents {
            let cells = memory.cover(address, contents.len(), 0).iter_mut();
            cells
                .zip(&**contents)
                .for_each(|(cell, &byte)| *cell = Cell { written: true, ..Cell::new(byte) });
        }
    }
    Some(memory)
}

/// Whether an object could lie at `address`: none does in the first page, nor at the very top.
fn is_usable(plan: &Plan, address: u64) -> bool {
    let top = truncate(u64::MAX, plan.layout().pointer_bits);
    (PAGE..top - top / 16).contains(&address)
}

/// Makes memory as a run asks for it.
struct Maker<'a> {
    search: &'a Search<'a>,
    /// What the memory held at the start, as far as that is decided.
    initial: Memory,
    data: Data,
    /// How many more times an access that may trap is given new memory.
    until_trap: u64,
    growth: u32,
    promises: Promises<'a>,
}

impl Maker<'_> {
    /// Makes room for `size` bytes at `address`, if `recipe` may have them.
    fn grow(&mut self, memory: &mut Memory, recipe: Value, address: u64, size: usize) -> bool {
        let Search { plan, roles, .. } = self.search;
        if plan[recipe].flags.contains(Flags::MAY_TRAP) {
            let Some(left) = self.until_trap.checked_sub(1) else { return false };
            self.until_trap = left;
        }
        let is_full = self.growth > MAX_GROWTH || memory.objects.len() > MAX_OBJECTS;
        if is_full || roles.in_tables.contains(&recipe) || !is_usable(plan, address) {
            return false;
        }
        self.growth += 1;
        memory.cover(address, size, REACH);
        self.initial.cover(address, size, REACH);
        true
    }

    /// A value for the lane at `address`, which `recipe` is the first to touch.
    fn first_value(&mut self, recipe: Value, address: u64, size: usize) -> Lane {
        let (plan, dice) = (self.search.plan, &mut self.data.dice);
        let (ty, pointer_bits) = (plan.ty(recipe), plan.layout().pointer_bits);
        if plan[recipe].op == Op::Store || ty.is_opaque() {
            Lane::new(dice.next())
        } else if !ty.is_ptr() {
            self.data.number(ty, mix(0, address >> (pointer_bits / 2)), address / size as u64)
        } else if dice.one_in(self.data.rarity) {
            Lane::new(0)
        } else {
            Lane::new(region(plan.params().len() as u64 + dice.below(3), pointer_bits) + 16 * dice.below(32))
        }
    }

    /// The initial memory. Bytes that the run never touched are random, or with `poison_gaps` poison.
    fn finish(mut self, poison_gaps: bool) -> Memory {
        let mut stray = self.data.dice.next();
        for cell in self.initial.objects.iter_mut().flat_map(|object| &mut *object.cells) {
            if !std::mem::take(&mut cell.written) {
                stray = stray.rotate_left(7) ^ 0x35;
                *cell = if poison_gaps {
                    Cell { byte: stray as u8, ..Cell::POISON }
                } else {
                    Cell::new(stray as u8)
                };
            }
        }
        self.initial
    }
}

impl Watcher for Maker<'_> {
    fn access(&mut self, memory: &mut Memory, recipe: Value, address: u64, size: usize) -> Result<(), Fault> {
        let decided = self.initial.cells(address, size).map(|cells| cells.iter().all(|cell| cell.written));
        let is_decided = match decided {
            Some(is_decided) => is_decided,
            None if self.grow(memory, recipe, address, size) => false,
            None => return Ok(()),
        };
        let Search { plan, roles, .. } = self.search;
        if plan[recipe].op == Op::Store && roles.in_tables.contains(&recipe) {
            return Err(Fault::Aliasing);
        }
        self.promises.note(recipe, address, size);
        if !is_decided {
            let mut fresh = [Cell::POISON; 8];
            memory::write(
                &mut fresh[..size],
                self.first_value(recipe, address, size),
                plan.layout().byte_order,
            );
            let (initial, live) = (self.initial.cells_mut(address, size), memory.cells_mut(address, size));
            let (initial, live) = initial.zip(live).expect("both memories have the same objects");
            for byte in 0..size {
                if !initial[byte].written {
                    (initial[byte], live[byte]) = (fresh[byte], Cell { written: false, ..fresh[byte] });
                }
            }
        }
        Ok(())
    }

    fn point(&mut self, memory: &mut Memory, recipe: Value, address: u64) {
        self.grow(memory, recipe, address, 0);
    }

    fn jump(&mut self, to: Block) {
        self.promises.jump(to);
    }
}
