//! Choices, estimates and plans as JSON, in the one form that `vplan explain`, `vplan sweep` and a
//! [`Program`](crate::Program) see. `docs/data.md` lists the keys.

use serde_json::{Value, json};
use vplan_core::analysis::{Cfg, Loops};
use vplan_core::text::Listing;
use vplan_core::{Block, BlockMap, Choice, Lanes, Plan, Scale, ValueMap};

use crate::{Candidate, Overrides};

/// The version of these forms. Within one, keys are only ever added.
pub const VERSION: u32 = 1;

/// The parts of a choice, and the options that force it. The scalar loop is null.
pub fn choice(choice: Option<Choice>) -> Value {
    let Some(choice) = choice else { return Value::Null };
    let forced = Overrides::from(Some(choice));
    json!({
        "vf": choice.vf.min_count(),
        "scalable": choice.vf.scale() == Scale::Vscale,
        "interleave": choice.interleave,
        "tail": choice.tail.to_string(),
        "epilogue_vf": forced.epilogue_vf.map(Lanes::min_count),
        "reductions": choice.placement.to_string(),
        "options": forced.to_string(),
    })
}

/// A candidate's choice and its estimate.
pub fn candidate(candidate: &Candidate) -> Value {
    let estimate = candidate.estimate;
    json!({
        "choice": choice(candidate.choice),
        "cycles": estimate.cycles,
        "per_element": estimate.per_element,
        "bottleneck": estimate.bottleneck.to_string(),
        "size": estimate.size,
    })
}

/// A valid plan as a graph: a node for each value, with its inputs, and the blocks with their
/// successors. Nodes and blocks refer to each other by position.
pub fn graph(plan: &Plan) -> Value {
    let listing = Listing::new(plan);
    let loops = Loops::new(&Cfg::new(plan));
    let blocks: BlockMap<usize> = listing.blocks().iter().copied().zip(0..).collect();
    let recipes = || listing.blocks().iter().flat_map(|&block| plan.recipes(block));
    let inputs = recipes().flat_map(|value| plan[value].inputs());
    let constants = inputs.filter(|&input| plan[input].op.is_constant());

    let (mut values, mut positions) = (Vec::new(), ValueMap::new());
    for value in plan.params().chain(constants).chain(recipes()) {
        if positions.get(value).is_none() {
            positions.insert(value, values.len());
            values.push(value);
        }
    }
    let node = |&value: &vplan_core::Value| {
        let recipe = &plan[value];
        json!({
            "op": recipe.op.to_string(),
            "type": recipe.ty.to_string(),
            "operands": recipe.operands.iter().map(|&operand| positions[operand]).collect::<Value>(),
            "mask": recipe.mask.map(|mask| positions[mask]),
            "block": plan.block_of(value).map(|block| blocks[block]),
            "blocks": recipe.blocks.iter().map(|&block| blocks[block]).collect::<Value>(),
            "text": listing.recipe(value).to_string(),
        })
    };
    let block = |&block: &Block| {
        json!({
            "label": listing.label(block),
            "successors": plan.successors(block).iter().map(|&to| blocks[to]).collect::<Value>(),
            "loop": loops.innermost(block).map(|id| blocks[loops[id].header]),
        })
    };
    json!({
        "name": plan.name(),
        "nodes": values.iter().map(node).collect::<Value>(),
        "blocks": listing.blocks().iter().map(block).collect::<Value>(),
    })
}
