//! A back end that knows the core of `docs/embedding.md` and the scalar operations of its own loop.
//! Its machine code is a plan with no vectors, which the interpreter can run.

use vplan::ir::analysis::Cfg;
use vplan::ir::{Binary::*, BlockMap, Builder, Cast::*, Emit, Op, Plan, Unary, Value, ValueMap};

/// The registers that hold each value, one a lane.
struct Lanes<'a> {
    plan: &'a Plan,
    registers: ValueMap<Vec<Value>>,
}

impl Lanes<'_> {
    fn count(&self, value: Value) -> usize {
        self.plan.ty(value).fixed_lanes().unwrap_or(1) as usize
    }

    fn of(&self, value: Value, code: &mut Plan) -> Vec<Value> {
        let ty = self.plan.ty(value).element();
        match &self.plan[value].op {
            Op::ConstVector(lanes) => {
                lanes.iter().map(|bits| code.intern(bits.map_or(Op::Poison, Op::Const), ty)).collect()
            }
            op if op.is_constant() => vec![code.intern(op.clone(), ty); self.count(value)],
            _ => self.registers[value].clone(),
        }
    }
}

/// The code for `plan`, or the recipe that this back end does not know.
pub(crate) fn emit(plan: &Plan, own: &[Op]) -> Result<Plan, String> {
    let (mut code, cfg) = (plan.empty_like(), Cfg::new(plan));
    let mut lanes = Lanes { plan, registers: ValueMap::new() };
    for param in plan.params() {
        let register = code.add_param(plan.ty(param));
        *code.facts_mut(register) = plan.facts(param).unwrap().clone();
        lanes.registers.insert(param, vec![register]);
    }
    let label =
        |&block| (block, if block == plan.entry() { code.entry() } else { code.add_block_like(plan, block) });
    let labels: BlockMap<_> = cfg.order().iter().map(label).collect();
    for &block in cfg.order() {
        for value in plan.recipes(block) {
            let b = &mut Builder::at_end(&mut code, labels[block]);
            let registers =
                emit_recipe(value, &lanes, &labels, own, b).ok_or_else(|| plan.describe(value))?;
            lanes.registers.insert(value, registers);
        }
    }
    for phi in cfg.order().iter().flat_map(|&block| plan.phis(block)) {
        for (from, value) in plan[phi].incoming() {
            for (&register, lane) in lanes.registers[phi].iter().zip(lanes.of(value, &mut code)) {
                code.add_incoming(register, labels[from], lane);
            }
        }
    }
    Ok(code)
}

fn emit_recipe(
    value: Value,
    lanes: &Lanes<'_>,
    labels: &BlockMap<vplan::ir::Block>,
    own: &[Op],
    b: &mut Builder<'_>,
) -> Option<Vec<Value>> {
    let (plan, count) = (lanes.plan, lanes.count(value));
    let (recipe, ty) = (&plan[value], plan.ty(value).element());
    if recipe.op == Op::Phi {
        return Some((0..count).map(|_| b.phi(ty, &[])).collect());
    }
    let inputs: Vec<Vec<Value>> =
        recipe.operands.iter().map(|&input| lanes.of(input, b.plan_mut())).collect();
    let position = || plan.as_const(*recipe.operands.last()?).map(|lane| lane as usize);
    let poison = b.poison(if ty.bits() == 0 { vplan::ir::Type::BOOL } else { ty });
    let is_scalar = recipe.inputs().chain([value]).all(|it| !plan.ty(it).is_vector());
    Some(match (&recipe.op, &inputs[..]) {
        _ if recipe.mask.is_some() => return None,
        (Op::Splat, [x]) => vec![x[0]; count],
        (Op::Extract, [x, _]) => vec![*x.get(position()?).unwrap_or(&poison)],
        (Op::Insert, [vector, x, _]) => {
            let at = position()?;
            (0..count).map(|lane| if lane == at { x[0] } else { vector[lane] }).collect()
        }
        (Op::Shuffle(positions), [x, y]) if x.len() == count => {
            let both = [&x[..], y].concat();
            positions.iter().map(|at| at.map_or(poison, |at| both[at as usize])).collect()
        }
        (Op::Unary(Unary::Freeze), [x]) => x.iter().map(|&lane| b.unary(Unary::Freeze, lane)).collect(),
        (op, _) if is_scalar && (is_core(op) || own.contains(op)) => {
            let blocks: Vec<_> = recipe.blocks.iter().map(|&block| labels[block]).collect();
            vec![b.emit(recipe.retyped(ty, &inputs.concat()).with_blocks(&blocks))]
        }
        _ => return None,
    })
}

fn is_core(op: &Op) -> bool {
    matches!(
        op,
        Op::Binary(Add | Sub | Mul | UDiv | URem | And | Or | Xor | Shl | LShr | AShr | FAdd | FSub | FMul)
    ) || matches!(op, Op::Cast(Trunc | ZExt | SExt | PtrToInt | Bitcast | SiToFp | UiToFp))
        || matches!(
            op,
            Op::Compare(_) | Op::Select | Op::PtrAdd(_) | Op::Load | Op::Store | Op::Jump | Op::Branch
        )
}
