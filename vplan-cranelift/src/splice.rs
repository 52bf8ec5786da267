//! Puts the code of a plan in the place of the nest that it was imported from.
//!
//! ```text
//! header(x):                     header(_): jump <plan>
//!     v = …                 =>   <plan>:    jump after(v') on each exit
//!     brif c, header(…), out     after(v):  jump out
//! ```
//!
//! The nest's live-outs become the parameters of `after`, so no instruction outside changes.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{
    Block, BlockArg, Function, InstBuilder, JumpTableData, TrapCode, Value, ValueDef, types,
};
use cranelift_codegen::isa::TargetIsa;

use crate::emit::{EmitError, Emitter, Leave};
use crate::import::{Imported, LiveIn};
use crate::nest::{Edge, Flow, Nest};

/// Replaces every block of `func` by the code for `imported`.
pub(crate) fn replace_body(
    func: &mut Function,
    isa: &dyn TargetIsa,
    imported: &Imported,
) -> Result<(), EmitError> {
    let mut new = func.clone();
    new.layout.clear();
    crate::emit_body(&mut new, isa, &imported.plan, Some(&imported.handles))?;
    *func = new;
    Ok(())
}

/// Replaces `nest` by the code for `imported`. After an error the function does what it did before.
pub(crate) fn replace_nest(
    func: &mut Function,
    isa: &dyn TargetIsa,
    flow: &Flow,
    nest: &Nest,
    imported: &Imported,
) -> Result<(), EmitError> {
    let header = nest.blocks[0];
    let (start, after) = (func.dfg.make_block(), func.dfg.make_block());
    func.layout.insert_block_after(after, header);
    func.layout.insert_block(start, after);
    let live_ins: Vec<_> = (imported.live_ins.iter())
        .map(|live_in| {
            let ty = match *live_in {
                LiveIn::Value(value) => func.dfg.value_type(value),
                LiveIn::Field { .. } => types::I64,
            };
            func.dfg.append_block_param(start, ty)
        })
        .collect();
    let leave = Leave::To { block: after, numbered: imported.exits.len() > 1 };
    let emitted =
        Emitter::new(func, isa, &imported.plan, Some(&imported.handles), leave).run(start, &live_ins);
    if let Err(error) = emitted {
        while let Some(block) = func.layout.next_block(start).filter(|&block| block != after) {
            func.layout.remove_block_and_insts(block);
        }
        [start, after].into_iter().for_each(|block| func.layout.remove_block_and_insts(block));
        return Err(error);
    }

    if func.layout.is_cold(header) {
        let mut block = header;
        while block != after {
            block = func.layout.next_block(block).expect("`after` comes later");
            func.layout.set_cold(block);
        }
    }

    // A parameter of the header that is a live-out too is about to be replaced.
    let old_params = func.dfg.block_params(header).to_vec();
    retire(func, flow, nest);
    let mut cursor = FuncCursor::new(func).at_bottom(header);
    let mut argument = |live_in| match live_in {
        LiveIn::Value(value) => match old_params.iter().position(|&param| param == value) {
            Some(position) => cursor.func.dfg.block_params(header)[position],
            None => value,
        },
        LiveIn::Field { heap, flags, offset } => heap.load(&mut cursor, flags, offset),
    };
    let arguments: Vec<BlockArg> =
        imported.live_ins.iter().map(|&live_in| argument(live_in).into()).collect();
    cursor.ins().jump(start, &arguments);
    resume(func, after, &nest.live_outs, &imported.exits);
    Ok(())
}

/// Frees the nest's live-outs, empties its header and removes its other blocks. One that
/// unreachable code still names stays as a trap.
fn retire(func: &mut Function, flow: &Flow, nest: &Nest) {
    for &value in &nest.live_outs {
        match func.dfg.value_def(value) {
            ValueDef::Result(inst, _) => func.dfg.detach_inst_results(inst),
            _ => {
                let ty = func.dfg.value_type(value);
                func.dfg.replace_block_param(value, ty);
            }
        }
    }
    for (position, &block) in nest.blocks.iter().enumerate() {
        while let Some(inst) = func.layout.first_inst(block) {
            func.layout.remove_inst(inst);
        }
        if position == 0 {
            continue;
        }
        if flow.cfg.pred_iter(block).all(|from| flow.dominators.is_reachable(from.block)) {
            func.layout.remove_block(block);
        } else {
            FuncCursor::new(func).at_bottom(block).ins().trap(TrapCode::unwrap_user(1));
        }
    }
}

/// Makes `after` define the live-outs and take the exit whose number follows them.
fn resume(func: &mut Function, after: Block, live_outs: &[Value], exits: &[Edge]) {
    live_outs.iter().for_each(|&value| func.dfg.attach_block_param(after, value));
    let arguments = |func: &Function, exit: &Edge| exit.call.args(&func.dfg.value_lists).collect::<Vec<_>>();
    let mut cursor = FuncCursor::new(func).at_bottom(after);
    match exits {
        [] => cursor.func.layout.remove_block(after),
        [only] => {
            let (to, passed) = (only.to(cursor.func), arguments(cursor.func, only));
            cursor.ins().jump(to, &passed);
        }
        [first, second] => {
            let number = cursor.func.dfg.append_block_param(after, types::I32);
            let [zero, one] =
                [first, second].map(|exit| (exit.to(cursor.func), arguments(cursor.func, exit)));
            cursor.ins().brif(number, one.0, &one.1, zero.0, &zero.1);
        }
        _ => {
            let number = cursor.func.dfg.append_block_param(after, types::I32);
            let calls: Vec<_> = exits.iter().map(|exit| exit.call).collect();
            let (&last, others) = calls.split_last().expect("there are several exits");
            let table = cursor.func.create_jump_table(JumpTableData::new(last, others));
            cursor.ins().br_table(number, table);
        }
    }
}
