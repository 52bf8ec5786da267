//! Linear recurrences on integers: `h = k * h + x`.

use rustc_hash::FxHashMap;
use vplan_core::{Binary, Emit, Flags, Op, Value};

use super::carried::{NO_WRAP, Running};
use super::trip::{Trip, last_of};
use crate::analysis::carried::Carried;

impl Trip<'_, '_> {
    /// `k`, `k^2`, … in the lanes, computed before the loop.
    fn powers(&mut self, carried: &Carried) -> Value {
        let (scalar, lanes, ty) = (self.scalar, self.lanes, self.scalar.ty(carried.phi));
        self.code.at(self.preheader, |code| {
            let (mut factors, none) =
                (FxHashMap::from_iter([(carried.phi, code.int(ty, 1))]), code.int(ty, 0));
            for &link in &carried.links {
                let recipe = &scalar[link];
                let adds = matches!(recipe.op, Op::Binary(Binary::Add | Binary::Sub));
                let factor =
                    recipe.map_inputs(|x| factors.get(&x).copied().unwrap_or(if adds { none } else { x }));
                factors.insert(link, code.emit(factor.with_flags(Flags::empty())));
            }
            let k = code.splat(factors[&carried.next], lanes);
            code.op(Op::Scan(Binary::Mul), ty.with_lanes(lanes), &[k])
        })
    }

    /// `1`, `k`, `k^2`, …
    fn one_power_less(&mut self, powers: Value) -> Value {
        let ones = self.int(self.ty(powers), 1);
        self.op(Op::Splice, self.ty(powers), &[ones, powers])
    }

    /// Each lane runs `h = k^lanes * h + x` over its own share of the iterations.
    pub(super) fn linear(&mut self, carried: &Carried, start: Value) -> Running {
        let (powers, lanes) = (self.powers(carried), self.lanes);
        let zero = self.int(self.ty(powers), 0);
        let (factor, first) = self.code.at(self.preheader, |code| {
            let last = last_of(code, lanes, None);
            let factor = code.extract(powers, last);
            (code.splat(factor, lanes), code.op(Op::Insert, code.ty(zero), &[zero, start, last]))
        });
        let phi = self.header_phi(|_| first);
        let (scaled, terms) = (self.binary(Binary::Mul, phi, factor), self.links(carried, zero, NO_WRAP));
        let next = self.binary(Binary::Add, scaled, terms);
        self.pass_on(phi, next);
        Running { phi, companion: Some(powers) }
    }

    /// After the loop each lane is weighted by the power of `k` for the lanes behind it.
    pub(super) fn finish_linear(&mut self, shares: Value, powers: Value) -> Value {
        let weights = self.one_power_less(powers);
        let weights = self.reverse(weights);
        let (zero, terms) =
            (self.int(self.ty(shares).element(), 0), self.binary(Binary::Mul, shares, weights));
        self.reduce(Binary::Add, zero, terms, Flags::empty())
    }

    /// After lane `j`, `h` is `k^(j+1) * total` plus the sum of `k^(j-m) * x[m]` up to `m = j`. That sum
    /// is a plain scan if `x` is invariant, or once each `x[m]` is divided by `k^(m+1)`.
    pub(super) fn linear_scan(&mut self, carried: &Carried, start: Value, inverse: Option<u64>) -> Value {
        let ((previous, total), powers) = (self.previous_trip(start), self.powers(carried));
        let (ty, flags) = (self.ty(total), Flags::empty());
        let zero = self.int(ty, 0);
        let terms = self.links(carried, zero, NO_WRAP);
        let after = if let Some(inverse) = inverse {
            let inverse = self.constant(ty, inverse);
            let inverses = self.scanned(Binary::Mul, flags, inverse);
            let divided = self.binary(Binary::Mul, terms, inverses);
            let sums = self.scanned(Binary::Add, flags, divided);
            let sums = self.binary(Binary::Add, total, sums);
            self.binary(Binary::Mul, sums, powers)
        } else {
            let weights = self.one_power_less(powers);
            let weights = self.scanned(Binary::Add, flags, weights);
            let (sums, scaled) =
                (self.binary(Binary::Mul, terms, weights), self.binary(Binary::Mul, total, powers));
            self.binary(Binary::Add, scaled, sums)
        };
        self.close_scan(carried, previous, after)
    }
}
