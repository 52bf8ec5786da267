//! Puts a narrower copy of a vector loop after it, for the iterations that it leaves over.
//!
//! ```text
//! test, vf lanes, middle ──► next    =>    test, vf lanes, middle ──► test, ve lanes, middle ──► next
//! ```
//!
//! The copy goes on from the state in which the loop hands over. It makes the test of the distances
//! again for its own width, so a narrow epilogue may run where the main loop cannot.

use vplan_core::analysis::{Cfg, Loops};
use vplan_core::{Block, Lanes, Plan, Tail};

use super::VectorLoop;
use super::copy::redirect;
use crate::{Context, Pass};

pub(crate) const ADD_EPILOGUE: Pass =
    Pass::new("add-epilogue", "puts a copy of each vector loop after it, with `ve` lanes", add_epilogues);

fn add_epilogues(plan: &mut Plan, context: &Context<'_>) {
    let (tail, loops) = (context.choice.tail, Loops::new(&Cfg::new(plan)));
    for main in VectorLoop::all(plan) {
        let is_folded =
            matches!(tail, Tail::Mask | Tail::Evl | Tail::MaskedEpilogue) && main.header_mask.is_some();
        // Loops that go page by page must reach the very end of each.
        let needs_one_lane = !is_folded && loops.innermost(main.test) != loops.innermost(main.guard);
        let has_epilogue = matches!(tail, Tail::Epilogue | Tail::MaskedEpilogue);
        if !has_epilogue && !needs_one_lane {
            continue;
        }
        let (mut last, mut blocks) = (main, main.blocks(plan));
        if has_epilogue {
            (last, blocks) = main.append_copy(plan, &blocks, Lanes::VE);
        }
        if tail == Tail::MaskedEpilogue {
            last.fold_tail(plan, &blocks, context);
        }
        if needs_one_lane {
            last.append_copy(plan, &blocks, Lanes::fixed(1));
        }
    }
}

impl VectorLoop {
    /// Puts a copy after the loop, to which these `blocks` belong. Gives the copy and its blocks.
    fn append_copy(&self, plan: &mut Plan, blocks: &[Block], lanes: Lanes) -> (Self, Vec<Block>) {
        let (copy, own) = self.copy(plan, blocks, lanes, "epilogue.");
        redirect(plan, blocks, self.next, copy.test);
        (copy, own)
    }
}
