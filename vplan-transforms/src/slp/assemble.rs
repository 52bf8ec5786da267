//! Puts together a pack that no one operation gives: from homes, vector loads, constants and scalars.
//!
//! ```text
//! [%p[1], %p[0], %q[0], 7]    =>    shuffle (concat (load %p), (insert [_, _, _, 7], %q[0], 2)), [1, 0, 6, 7]
//! ```
//!
//! It is one shuffle of all its sources until `route-shuffles`, so that narrowing can look through it.

use vplan_core::{Emit, Feature, Lanes, Op, Type, Value};

use super::emit::Emitter;
use super::graph::{Lane, is_lane_type};
use super::places::Place;
use crate::{access_facts, lanes};

/// A vector load reads over gaps of at most this many lanes. They lie between bytes that the run
/// reads through one base, and so within its object.
const MAX_GAP: i64 = 3;

impl Emitter<'_> {
    pub(super) fn assemble(&mut self, element: Type, wanted: &[Lane]) -> Value {
        let ty = lanes::resized(element, wanted.len() as u32);
        let mut sources: Vec<lanes::Lane> = wanted.iter().map(|lane| self.home(lane.value()?)).collect();
        let register = (self.target.vector_bits() / element.bits().max(8)) as usize;
        let is_uniform = wanted.iter().all(|&lane| lane == wanted[0]);
        let piece = if is_uniform { wanted.len() } else { register };
        for (wanted, sources) in wanted.chunks(piece).zip(sources.chunks_mut(piece)) {
            let count = Lanes::fixed(wanted.len() as u32);
            let whole = match wanted[0] {
                Lane::Value(value)
                    if sources[0].is_none() && wanted.iter().all(|&lane| lane == wanted[0]) =>
                {
                    let scalar = self.scalar(value);
                    self.splat(scalar, count)
                }
                _ => {
                    self.load_lanes(element, wanted, sources);
                    self.inserted(element.with_lanes(count), wanted, sources)
                }
            };
            (0..).zip(sources).for_each(|(lane, source)| _ = source.get_or_insert((whole, lane)));
        }
        let vectors = lanes::vectors(&sources);
        let is_in_place = (0..).zip(&sources).all(|(lane, &source)| source == Some((vectors[0], lane)));
        if is_in_place && self.ty(vectors[0]) == ty {
            return vectors[0];
        }
        let each =
            vectors.iter().map(|&vector| lanes::length(self.plan(), vector)).max().expect("it has lanes");
        let positions = lanes::positions_in(&vectors, each, &sources);
        let all = joined(self, &vectors, each);
        lanes::pick(self, all, positions.len() as u32, |lane| positions[lane as usize])
    }

    /// A vector with the lanes that have no source yet.
    fn inserted(&mut self, ty: Type, wanted: &[Lane], sources: &[lanes::Lane]) -> Value {
        let bits = wanted.iter().map(|&lane| if let Lane::Bits(bits) = lane { Some(bits) } else { None });
        let mut vector = lanes::constant(self, ty, bits);
        for ((at, lane), _) in (0..).zip(wanted).zip(sources).filter(|(_, source)| source.is_none()) {
            if let Some(scalar) = lane.value().map(|value| self.scalar(value)) {
                vector = self.insert_at(vector, scalar, at);
            }
        }
        vector
    }

    /// Gives a source to each load that has neighbours in memory. Lanes that lie side by side get a
    /// load of their own; others one of the registers that their chain fills, which packs then share.
    fn load_lanes(&mut self, element: Type, wanted: &[Lane], sources: &mut [lanes::Lane]) {
        let places = &self.run.places;
        let place_of = |lane: &Lane| places.get(&lane.value()?).copied();
        if !is_lane_type(element) || !wanted.iter().any(|lane| place_of(lane).is_some()) {
            return;
        }
        let size = i64::from(element.bits() / 8);
        let gap = if self.target.has(Feature::CheckedMemory) { 0 } else { MAX_GAP };
        let loads = places.iter().filter(|&(&load, _)| self.function.ty(load) == element);
        let mut loads: Vec<(Place, Value)> = loads.map(|(&load, &place)| (place, load)).collect();
        loads.sort_by_key(|&(place, _)| place);
        let chains = loads.chunk_by(|(a, _), (b, _)| {
            a.base == b.base && (b.offset - a.offset) % size == 0 && b.offset - a.offset <= (gap + 1) * size
        });
        for chain in chains {
            let (start, end) = (chain[0].0, chain[chain.len() - 1].0);
            let index_of = |lane| {
                let place = place_of(lane).filter(|place| (start..=end).contains(place))?;
                Some((place.offset - start.offset) / size)
            };
            let mut indices: Vec<i64> = wanted.iter().filter_map(index_of).collect();
            indices.sort_unstable();
            indices.dedup();
            let length = (end.offset - start.offset) / size + 1;
            let (Some(&low), Some(&high), 2..) = (indices.first(), indices.last(), length) else { continue };
            let is_dense = high > low && high - low + 1 == indices.len() as i64;
            let register = i64::from(self.target.vector_bits() / element.bits());
            let count = if is_dense { indices.len().next_power_of_two() as i64 } else { register };
            // Two loads that overlap are better than one of an odd length.
            let count = count.min(1 << length.ilog2());
            let origin = if is_dense { low } else { 0 };
            let mut made: Vec<(i64, Value)> = Vec::new();
            for (lane, source) in wanted.iter().zip(&mut *sources) {
                let Some(index) = index_of(lane) else { continue };
                let first = (index - (index - origin) % count).min(length - count);
                let known = made.iter().find(|&&(at, _)| at == first).map(|&(_, vector)| vector);
                let from = Place { offset: start.offset + first * size, ..start };
                let vector = known.unwrap_or_else(|| self.window(element, chain, from, count));
                made.push((first, vector));
                *source = Some((vector, (index - first) as u32));
            }
        }
    }

    /// Loads `count` lanes of a `chain` of loads, which begin at `from`.
    fn window(&mut self, element: Type, chain: &[(Place, Value)], from: Place, count: i64) -> Value {
        let (function, size) = (self.function, i64::from(element.bits() / 8));
        let bytes = from.offset..from.offset + count * size;
        let mut covered = chain.iter().filter(|(place, _)| bytes.contains(&place.offset));
        let anchor = self.scalar(function[self.run.anchors[from.base]].address());
        let offset = self.int(Type::I64, from.offset);
        let address = if from.offset == 0 { anchor } else { self.ptr_add(anchor, offset, 1) };
        let model = covered.next().expect("a lane is wanted of it").1;
        let mut load = function[model].retyped(lanes::resized(element, count as u32), &[address]);
        covered.for_each(|&(_, other)| access_facts::merge(&mut load, &function[other]));
        let align = load.align.min(size as u32);
        self.emit(load.with_align(align))
    }
}

/// `vectors` end to end, each lengthened to `each` lanes.
pub(super) fn joined(out: &mut impl Emit, vectors: &[Value], each: u32) -> Value {
    let parts: Vec<Value> = vectors.iter().map(|&vector| lanes::fitted(out, vector, each)).collect();
    match parts[..] {
        [only] => only,
        _ => out.op(Op::Concat, lanes::resized(out.ty(parts[0]), each * parts.len() as u32), &parts),
    }
}
