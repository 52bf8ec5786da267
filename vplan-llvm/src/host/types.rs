//! LLVM's types, and their counterparts in a plan.

use llvm_sys::LLVMTypeKind::*;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use vplan::ir::{ByteOrder, DataLayout, Lanes, Scalar, Scale, Type};

use super::{Func, Val, shim};

/// A type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Ty(pub(super) LLVMTypeRef);

impl Ty {
    /// The length of a vector, if a plan can have one that long.
    pub(crate) fn lanes(self) -> Option<Lanes> {
        let lanes = match unsafe { LLVMGetTypeKind(self.0) } {
            LLVMVectorTypeKind => Lanes::fixed,
            LLVMScalableVectorTypeKind => Lanes::scalable,
            _ => return None,
        };
        let count = self.length();
        (count <= Lanes::MAX).then(|| lanes(count))
    }

    /// The number of lanes of a vector, when `vscale` is 1.
    pub(crate) fn length(self) -> u32 {
        unsafe { LLVMGetVectorSize(self.0) }
    }

    /// The element of an array or a vector.
    pub(crate) fn element(self) -> Self {
        Self(unsafe { LLVMGetElementType(self.0) })
    }

    /// A vector of this type.
    pub(crate) fn vector(self, lanes: Lanes) -> Self {
        let make = if lanes.scale() == Scale::Fixed { LLVMVectorType } else { LLVMScalableVectorType };
        Self(unsafe { make(self.0, lanes.min_count()) })
    }

    pub(crate) fn array(self, length: u64) -> Self {
        Self(unsafe { LLVMArrayType2(self.0, length) })
    }

    /// A structure of one or more fields.
    pub(crate) fn tuple(fields: impl Iterator<Item = Self>) -> Self {
        let mut fields: Vec<_> = fields.map(|field| field.0).collect();
        let count = fields.len() as u32;
        Self(unsafe { LLVMStructTypeInContext(LLVMGetTypeContext(fields[0]), fields.as_mut_ptr(), count, 0) })
    }

    pub(crate) fn is_struct(self) -> bool {
        unsafe { LLVMGetTypeKind(self.0) == LLVMStructTypeKind }
    }

    pub(crate) fn is_aggregate(self) -> bool {
        matches!(unsafe { LLVMGetTypeKind(self.0) }, LLVMStructTypeKind | LLVMArrayTypeKind)
    }

    /// The width of a scalar integer, and 0 for any other type.
    pub(crate) fn int_bits(self) -> u32 {
        unsafe {
            if LLVMGetTypeKind(self.0) == LLVMIntegerTypeKind { LLVMGetIntTypeWidth(self.0) } else { 0 }
        }
    }

    /// The width of a `float` or a `double`, and 0 for any other type.
    pub(crate) fn float_bits(self) -> u32 {
        match unsafe { LLVMGetTypeKind(self.0) } {
            LLVMFloatTypeKind => 32,
            LLVMDoubleTypeKind => 64,
            _ => 0,
        }
    }

    pub(crate) fn is_bfloat(self) -> bool {
        unsafe { LLVMGetTypeKind(self.0) == LLVMBFloatTypeKind }
    }

    /// The fields of a structure.
    pub(crate) fn fields(self) -> impl Iterator<Item = Self> {
        (0..unsafe { LLVMCountStructElementTypes(self.0) }).map(move |position| self.field(position))
    }

    /// A field of a structure.
    pub(crate) fn field(self, position: u32) -> Self {
        Self(unsafe { LLVMStructGetTypeAtIndex(self.0, position) })
    }

    /// Whether the size is a multiple of `vscale`, or may be.
    pub(crate) fn is_scalable(mut self) -> bool {
        loop {
            match unsafe { LLVMGetTypeKind(self.0) } {
                LLVMArrayTypeKind => self = self.element(),
                LLVMStructTypeKind if unsafe { LLVMCountStructElementTypes(self.0) } > 0 => {
                    self = self.field(0);
                }
                kind => return matches!(kind, LLVMScalableVectorTypeKind | LLVMTargetExtTypeKind),
            }
        }
    }

    /// The result of a function type.
    pub(crate) fn result(self) -> Self {
        Self(unsafe { LLVMGetReturnType(self.0) })
    }

    /// The parameters of a function type.
    pub(crate) fn params(self) -> Vec<Self> {
        let mut params = vec![self; unsafe { LLVMCountParamTypes(self.0) } as usize];
        unsafe { LLVMGetParamTypes(self.0, params.as_mut_ptr().cast()) };
        params
    }

    pub(crate) fn poison(self) -> Val {
        Val(unsafe { LLVMGetPoison(self.0) })
    }

    pub(crate) fn zero(self) -> Val {
        Val(unsafe { LLVMConstNull(self.0) })
    }

    /// The scalar integer or float with these bits.
    pub(crate) fn constant(self, bits: u64) -> Val {
        Val(match unsafe { LLVMGetTypeKind(self.0) } {
            LLVMIntegerTypeKind => unsafe { LLVMConstIntOfArbitraryPrecision(self.0, 1, &bits) },
            _ => unsafe { LLVMConstFPFromBits(self.0, &bits) },
        })
    }
}

/// Translates the types of one module, numbering those that a plan cannot look into.
pub(crate) struct Types {
    context: LLVMContextRef,
    data: LLVMTargetDataRef,
    pointer_bits: Option<u32>,
    opaque: Vec<Ty>,
}

impl Types {
    pub(crate) fn new(function: Func) -> Self {
        let module = function.module();
        let pointer_bits = Some(unsafe { shim::vplan_pointer_bits(module) });
        Self {
            context: function.context(),
            data: unsafe { LLVMGetModuleDataLayout(module) },
            pointer_bits: pointer_bits.filter(|bits| matches!(bits, 16 | 32 | 64)),
            opaque: Vec::new(),
        }
    }

    pub(crate) fn layout(&self) -> DataLayout {
        let big = unsafe { LLVMByteOrder(self.data) } == LLVMByteOrdering::LLVMBigEndian;
        let order = if big { ByteOrder::Big } else { ByteOrder::Little };
        DataLayout::new(order, self.pointer_bits.unwrap_or(64))
    }

    /// The distance between two elements of an array of `ty`, which is not scalable.
    pub(crate) fn stride(&self, ty: Ty) -> u64 {
        unsafe { LLVMABISizeOfType(self.data, ty.0) }
    }

    /// Where a field lies in a structure.
    pub(crate) fn offset(&self, structure: Ty, field: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(self.data, structure.0, field) }
    }

    /// The plan's own type for `ty`, if it has one.
    pub(crate) fn known(&self, ty: Ty) -> Option<Type> {
        let lanes = ty.lanes();
        let lane = if lanes.is_some() { ty.element() } else { ty };
        let element = match unsafe { LLVMGetTypeKind(lane.0) } {
            LLVMVoidTypeKind => Type::VOID,
            LLVMHalfTypeKind => Type::F16,
            LLVMFloatTypeKind => Type::F32,
            LLVMDoubleTypeKind => Type::F64,
            LLVMIntegerTypeKind => match unsafe { LLVMGetIntTypeWidth(lane.0) } {
                bits @ ..=64 => Type::int(bits),
                _ => return None,
            },
            LLVMPointerTypeKind if unsafe { LLVMGetPointerAddressSpace(lane.0) } == 0 => {
                self.pointer_bits.and(Some(Type::PTR))?
            }
            _ => return None,
        };
        Some(element.with_lanes(lanes))
    }

    pub(crate) fn import(&mut self, ty: Ty) -> Type {
        self.known(ty).unwrap_or_else(|| {
            let number = self.opaque.iter().position(|&seen| seen == ty).unwrap_or_else(|| {
                self.opaque.push(ty);
                self.opaque.len() - 1
            });
            Type::of(Scalar::Opaque(number.try_into().expect("a region has fewer types than that")))
        })
    }

    /// An integer of any width.
    pub(crate) fn integer(&self, bits: u32) -> Ty {
        Ty(unsafe { LLVMIntTypeInContext(self.context, bits) })
    }

    /// The LLVM type for `ty`, whose length is not a symbol.
    pub(crate) fn emit(&self, ty: Type) -> Ty {
        let lane = Ty(match ty.scalar() {
            Scalar::Int(bits) => self.integer(bits.into()).0,
            Scalar::F16 => unsafe { LLVMHalfTypeInContext(self.context) },
            Scalar::F32 => unsafe { LLVMFloatTypeInContext(self.context) },
            Scalar::F64 => unsafe { LLVMDoubleTypeInContext(self.context) },
            Scalar::Ptr => unsafe { LLVMPointerTypeInContext(self.context, 0) },
            Scalar::Opaque(number) => self.opaque[usize::from(number)].0,
            _ => unsafe { LLVMVoidTypeInContext(self.context) },
        });
        ty.lanes().map_or(lane, |lanes| lane.vector(lanes))
    }
}
