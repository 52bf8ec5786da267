//! Opaque operations, and the operations that C's math library carries out.

use cranelift_codegen::ir::{
    self as clif, AbiParam, ExtFuncData, ExternalName, InstBuilder, Opcode, Signature,
};
use vplan::ir::{Binary, Effects, Op, Opaque, Recipe, Type, Unary};

use super::{Emitter, held_as};

/// The function for doubles that does an operation. The one for floats has an `f` after its name.
pub(crate) static MATH: [(Op, &str); 9] = [
    (Op::Unary(Unary::Exp), "exp"),
    (Op::Unary(Unary::Exp2), "exp2"),
    (Op::Unary(Unary::Log), "log"),
    (Op::Unary(Unary::Log2), "log2"),
    (Op::Unary(Unary::Log10), "log10"),
    (Op::Unary(Unary::Sin), "sin"),
    (Op::Unary(Unary::Cos), "cos"),
    (Op::Binary(Binary::Pow), "pow"),
    (Op::Binary(Binary::FRem), "fmod"),
];

/// The name of the library function for `recipe`, if it needs one.
pub(super) fn math_function(recipe: &Recipe) -> Option<String> {
    let name = MATH.iter().find(|(op, _)| *op == recipe.op)?.1;
    Some(if recipe.ty == Type::F32 { format!("{name}f") } else { name.into() })
}

impl Emitter<'_> {
    /// Calls the function `name`. Gives its result, if it has one.
    pub(super) fn call(&mut self, name: &str, recipe: &Recipe) -> Option<Option<clif::Value>> {
        let operands = self.operands(recipe).filter(|_| !recipe.ty.is_vector())?;
        let mut signature = Signature::new(self.isa.default_call_conv());
        signature.params.extend(operands.iter().map(|&operand| AbiParam::new(self.type_of(operand))));
        signature.returns.extend(held_as(recipe.ty).map(AbiParam::new));
        let (name, signature) = (ExternalName::testcase(name), self.cursor.func.import_signature(signature));
        let callee = self.cursor.func.import_function(ExtFuncData {
            name,
            signature,
            colocated: false,
            patchable: false,
        });
        let call = self.ins().call(callee, &operands);
        Some(self.cursor.func.dfg.inst_results(call).first().copied())
    }

    /// A copy of the call or pure instruction that `opaque` was imported from. Gives its result, if
    /// it has one.
    pub(super) fn copy(&mut self, opaque: &Opaque, recipe: &Recipe) -> Option<Option<clif::Value>> {
        let original = clif::Inst::from_u32(opaque.handle);
        let dfg = &self.cursor.func.dfg;
        let is_call = dfg.inst_is_valid(original)
            && matches!(dfg.insts[original].opcode(), Opcode::Call | Opcode::CallIndirect);
        if !(is_call || opaque.effects == Effects::Speculatable) || recipe.ty.is_vector() {
            return None;
        }
        let operands = self.operands(recipe)?;
        let dfg = &mut self.cursor.func.dfg;
        let stack_map = dfg.user_stack_map_entries(original).unwrap_or_default().to_vec();
        let (mut data, controlling) =
            (dfg.insts[original].deep_clone(&mut dfg.value_lists), dfg.ctrl_typevar(original));
        data.arguments_mut(&mut dfg.value_lists).copy_from_slice(&operands);
        let (inst, dfg) = clif::InstBuilderBase::build(self.ins(), data, controlling);
        stack_map.into_iter().for_each(|entry| dfg.append_user_stack_map_entry(inst, entry));
        let result = dfg.inst_results(inst).first().copied();
        self.cursor.func.debug_tags.clone_tags(original, inst);
        Some(result)
    }
}
