//! The order in which a plan is shown, and the unique name of each block and value in it.

use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::spelling::Quoted;
use crate::analysis::{Cfg, Loops};
use crate::{Block, BlockMap, Plan, Type, Value, ValueMap};

/// A plan laid out for reading. It shows the whole function, or any one part as it stands there.
#[derive(Debug)]
pub struct Listing<'p> {
    pub(super) plan: &'p Plan,
    blocks: Vec<Block>,
    /// Absent if the plan branches to a block that it does not hold.
    loops: Option<Loops>,
    labels: BlockMap<String>,
    names: ValueMap<String>,
    pub(super) is_brief: bool,
}

impl<'p> Listing<'p> {
    /// Lays out `plan`, which need not be valid.
    pub fn new(plan: &'p Plan) -> Self {
        let is_closed =
            plan.blocks().flat_map(|block| plan.successors(block)).all(|&to| plan.contains_block(to));
        let (blocks, loops) = if is_closed {
            let cfg = Cfg::new(plan);
            let loops = Loops::new(&cfg);
            let mut blocks = nested_order(&cfg, &loops);
            blocks.extend(plan.blocks().filter(|&block| !cfg.is_reachable(block)));
            (blocks, Some(loops))
        } else {
            (plan.blocks().collect(), None)
        };
        let mut unique = UniqueNames::default();
        let labels = blocks.iter().map(|&block| (block, unique.claim(plan.block_name(block)))).collect();
        let (mut unique, mut numbers) = (UniqueNames::default(), 0usize..);
        let values = plan.params().chain(blocks.iter().flat_map(|&block| plan.recipes(block)));
        let named = |&value: &Value| plan.ty(value) != Type::VOID || plan.users(value).len() > 0;
        let name = |value| match plan.value_name(value) {
            Some(name) => Some((value, unique.claim(name))),
            None => Some((value, numbers.next()?.to_string())),
        };
        let names = values.filter(named).filter_map(name).collect();
        Self { plan, blocks, loops, labels, names, is_brief: false }
    }

    /// The same for a drawing, which need not be read back. Long lists of lanes are written by their
    /// pattern, and the scalar loop behind a vector loop is called the remainder.
    pub fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    /// Whether `header` heads a loop that holds `block`.
    pub fn holds(&self, header: Block, block: Block) -> bool {
        let holds = |loops: &Loops| Some(loops.contains(loops.headed_by(header)?, block));
        self.loops.as_ref().and_then(holds).unwrap_or(false)
    }

    /// Every block. Those of a loop stand together, and unreachable ones come last.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The label of a block.
    pub fn label(&self, block: Block) -> &str {
        self.labels.get(block).map_or("<removed>", String::as_str)
    }

    /// The number of loops that hold a block.
    pub fn depth(&self, block: Block) -> usize {
        let depth = |loops: &Loops| Some(loops[loops.innermost(block)?].depth as usize + 1);
        self.loops.as_ref().and_then(depth).unwrap_or(0)
    }

    /// If `header` heads a region, what kind: `loop`, `vector loop`, `replicate region`, or in a
    /// brief listing `remainder`.
    pub fn region(&self, header: Block) -> Option<&'static str> {
        let (plan, loops) = (self.plan, self.loops.as_ref()?);
        let mut recipes =
            loops[loops.headed_by(header)?].blocks.iter().flat_map(|&block| plan.recipes(block));
        Some(match plan.hints(header).replicate {
            Some(_) => "replicate region",
            None if recipes.any(|value| plan.ty(value).is_vector()) => "vector loop",
            None if self.is_brief && plan.hints(header).vectorized => "remainder",
            None => "loop",
        })
    }

    /// The `%name` of a parameter, or of a recipe that gives a value.
    pub fn name(&self, value: Value) -> Option<impl fmt::Display + '_> {
        self.names.get(value).map(|name| fmt::from_fn(move |f| write!(f, "%{name}")))
    }
}

/// Reverse postorder, but with all of a loop's blocks straight after its header.
fn nested_order(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let mut members = FxHashMap::<_, Vec<Block>>::default();
    for &block in cfg.order() {
        let around = loops.headed_by(block).map_or(loops.innermost(block), |id| loops[id].parent);
        members.entry(around).or_default().push(block);
    }
    let mut order = Vec::with_capacity(cfg.order().len());
    let mut work: Vec<Block> = members.remove(&None).into_iter().flatten().rev().collect();
    while let Some(block) = work.pop() {
        order.push(block);
        work.extend(members.remove(&loops.headed_by(block)).into_iter().flatten().rev());
    }
    order
}

/// Tells equal names apart by a suffix.
#[derive(Default)]
struct UniqueNames<'p> {
    taken: FxHashSet<String>,
    suffixes: FxHashMap<&'p str, u32>,
}

impl<'p> UniqueNames<'p> {
    fn claim(&mut self, wanted: &'p str) -> String {
        let mut name = Quoted(wanted).to_string();
        while !self.taken.insert(name.clone()) {
            let suffix = self.suffixes.entry(wanted).or_default();
            *suffix += 1;
            name = Quoted(&format!("{wanted}.{suffix}")).to_string();
        }
        name
    }
}
