//! Reductions that live in memory.

use vplan_core::{Binary, Emit, Lanes, Op, PhiKind, Predicate, Type, Value};

use super::body::VectorBody;
use crate::analysis::access::Access;
use crate::analysis::updates::{Term, Update};

/// An update at an invariant address, put off until after the loop.
pub(super) struct Deferred<'a> {
    access: &'a Access,
    update: Update,
    /// The phi of each lane's share, and if not all lanes always take part, that of those that did.
    shares: Value,
    touched: Option<Value>,
}

impl<'a> VectorBody<'a, '_> {
    pub(super) fn update(&mut self, access: &'a Access, update: Update) {
        let (lanes, ty) = (self.mask(access.mask), access.ty);
        let term = match update.term {
            Term::Any(term) => self.vector(term),
            Term::Bit(flag) => return self.set_bits(access, lanes, flag),
        };
        let op = combining(update);
        let identity = self.identity(op, ty, update.flags);
        let shares = self.splat_phi(identity, PhiKind::Reduction(op));
        let next = self.binary_with(update.op, shares, term, update.flags);
        let next = lanes.map_or(next, |lanes| self.select(lanes, next, shares));
        self.pass_on(shares, next);
        // The first vector iteration may be abandoned before any lane takes part.
        let is_certain = access.mask.is_none() && self.leaving.is_none();
        let touched = (!is_certain).then(|| {
            let (no, all) = (self.int(Type::BOOL, 0), self.int(self.ty(next).mask(), 1));
            let touched = self.splat_phi(no, PhiKind::AnyOf);
            let next = self.binary(Binary::Or, touched, lanes.unwrap_or(all));
            self.pass_on(touched, next);
            touched
        });
        self.deferred.push(Deferred { access, update, shares, touched });
    }

    /// Brings memory up to date, after the loop.
    pub(super) fn make_deferred_updates(&mut self) {
        for Deferred { access, update, shares, touched } in std::mem::take(&mut self.deferred) {
            let mask = touched.map(|touched| self.any(self.after(touched)));
            let (recipe, address) = (self.secured(access).with_mask(mask), self.address(&access.address));
            let old = self.emit(self.scalar[update.load].retyped(access.ty, &[address]).with_mask(mask));
            let new = self.reduce(combining(update), old, self.after(shares), update.flags);
            self.load_or_store(&recipe, access.ty, address, Some(new));
        }
    }

    /// Sets the bit of each of `lanes` in which `flag` holds: a mask is those words already.
    fn set_bits(&mut self, access: &Access, lanes: Option<Value>, flag: Option<Value>) {
        let (width, all) = (access.ty.bits(), self.int(Type::BOOL.with_lanes(Lanes::VF), 1));
        let ty = access.ty.with_lanes(Lanes::VF.divided(width).expect("a vector iteration has whole words"));
        let flags = flag.map(|flag| self.vector(flag));
        let bits = self.nest_masks(lanes, flags).unwrap_or(all);
        let bits = self.bitcast(bits, ty);
        let touched = lanes.map(|lanes| {
            let lanes = self.bitcast(lanes, ty);
            self.compare_int(Predicate::Ne, lanes, 0)
        });
        let (mut recipe, address) =
            (self.secured(access).with_mask(touched), self.shared_element(access, width, 1));
        let store = recipe.clone();
        recipe.op = Op::Load;
        let old = self.emit(recipe.retyped(ty, &[address]));
        let new = self.binary(Binary::Or, old, bits);
        self.load_or_store(&store, ty, address, Some(new));
    }
}

/// The operation that combines the lanes' shares.
fn combining(update: Update) -> Binary {
    if update.op == Binary::Sub { Binary::Add } else { update.op }
}
