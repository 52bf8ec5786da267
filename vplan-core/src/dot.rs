//! Draws a plan for Graphviz: a node for each block, and a cluster for each region.
//!
//! ```
//! let plan: vplan_core::Plan = "func @f(i8 %x) { return %x }".parse()?;
//! let dot = vplan_core::dot::Drawing::new(&plan).with_uses(true).to_string();
//! assert!(dot.starts_with("digraph"));
//! # Ok::<(), vplan_core::text::ParseError>(())
//! ```

use std::fmt::{self, Display, Formatter, Write, from_fn};

use rustc_hash::FxHashSet;

use crate::text::Listing;
use crate::{Block, BlockMap, Op, Plan, Value, ValueMap};

/// A longer line is cut short, so that one constant table does not stretch the drawing.
const MAX_LINE: usize = 140;

/// A plan as a DOT graph, which its [`Display`] writes.
#[derive(Debug)]
pub struct Drawing<'p> {
    plan: &'p Plan,
    listing: Listing<'p>,
    uses: bool,
    notes: ValueMap<String>,
    title: Vec<String>,
    /// For each block that is not drawn in full, the first of its run of such blocks in the listing.
    hidden: BlockMap<Block>,
    rest: Rest,
}

/// What becomes of the blocks outside the loops that a drawing is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// Each run of them is one small node.
    Folded,
    /// They are left out.
    Omitted,
}

impl<'p> Drawing<'p> {
    /// A drawing of the blocks, recipes and branches of `plan`, which must be valid.
    pub fn new(plan: &'p Plan) -> Self {
        let (listing, notes, hidden) = (Listing::new(plan).brief(), ValueMap::new(), BlockMap::new());
        Self { plan, listing, uses: false, notes, title: Vec::new(), hidden, rest: Rest::Folded }
    }

    /// Puts these lines above the signature.
    pub fn with_title(self, title: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into_iter().collect(), ..self }
    }

    /// Draws only the loops with these headers in full.
    pub fn with_focus(self, headers: impl IntoIterator<Item = Block>, rest: Rest) -> Self {
        let headers: Vec<_> = headers.into_iter().collect();
        let is_shown = |block| headers.iter().any(|&header| self.listing.holds(header, block));
        let runs = self.listing.blocks().chunk_by(|&a, &b| is_shown(a) == is_shown(b));
        let runs = runs.filter(|run| !is_shown(run[0]));
        let hidden = runs.flat_map(|run| run.iter().map(|&block| (block, run[0]))).collect();
        Self { hidden, rest, ..self }
    }

    /// Sets whether each recipe is a node of its own, with an edge to each of its users.
    pub fn with_uses(self, uses: bool) -> Self {
        Self { uses, ..self }
    }

    /// Puts a note, such as its cost, beside each of these recipes.
    pub fn with_notes(self, notes: impl IntoIterator<Item = (Value, String)>) -> Self {
        Self { notes: notes.into_iter().collect(), ..self }
    }

    /// One graph that holds all of `drawings`.
    pub fn side_by_side(drawings: &[Self]) -> impl Display {
        from_fn(move |f| {
            writeln!(f, "digraph plan {{")?;
            writeln!(f, "  fontname=Courier fontsize=11 labelloc=t ranksep=0.2 newrank=true")?;
            writeln!(f, "  node [shape=plain fontname=Courier fontsize=10]")?;
            writeln!(f, "  edge [fontname=Courier fontsize=10 arrowsize=0.7]")?;
            let mut ids = 0..;
            drawings.iter().try_for_each(|drawing| Graph::new(drawing, &mut ids).write(f))?;
            writeln!(f, "}}")
        })
    }
}

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Self::side_by_side(std::slice::from_ref(self)).fmt(f)
    }
}

/// A drawing whose blocks and recipes are numbered, in the order of its listing.
struct Graph<'d> {
    drawing: &'d Drawing<'d>,
    blocks: BlockMap<usize>,
    recipes: ValueMap<usize>,
}

impl<'d> Graph<'d> {
    fn new(drawing: &'d Drawing<'d>, ids: &mut impl Iterator<Item = usize>) -> Self {
        let order = drawing.listing.blocks().iter().copied();
        let blocks = order.clone().zip(&mut *ids).collect();
        let shown = order.filter(|&block| drawing.hidden.get(block).is_none());
        let recipes = shown.flat_map(|block| drawing.plan.recipes(block)).zip(ids).collect();
        Self { drawing, blocks, recipes }
    }

    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Drawing { plan, listing, uses, title, hidden, .. } = self.drawing;
        writeln!(f, "  subgraph cluster_function{} {{", self.blocks[plan.entry()])?;
        write!(f, r#"  color=transparent label=<<table border="0" cellspacing="0">"#)?;
        title.iter().try_for_each(|line| write!(f, "<tr><td><b>{}</b></td></tr>", escaped(line)))?;
        let signature = escaped(listing.signature());
        writeln!(f, r#"<tr><td><font point-size="8">{signature}</font></td></tr></table>>"#)?;
        let mut open: Vec<Block> = Vec::new();
        for &block in listing.blocks() {
            while open.pop_if(|header| !listing.holds(*header, block)).is_some() {
                writeln!(f, "  }}")?;
            }
            if hidden.get(block).is_some() {
                self.write_fold(f, block)?;
                continue;
            }
            if let Some(region) = listing.region(block) {
                open.push(block);
                let is_scalar = matches!(region, "loop" | "remainder");
                let fill = if is_scalar { "#f1f1f1" } else { ["#fdf0dc", "#e3effc"][open.len() % 2] };
                writeln!(f, "  subgraph cluster_region{} {{", self.blocks[block])?;
                writeln!(
                    f,
                    r##"  label="{region}" labeljust=l style="rounded,filled" color="#999999" fillcolor="{fill}""##
                )?;
            }
            if *uses { self.write_cluster(f, block)? } else { self.write_table(f, block)? }
        }
        (0..=open.len()).try_for_each(|_| writeln!(f, "  }}"))?;
        let mut drawn = FxHashSet::default();
        listing.blocks().iter().try_for_each(|&block| self.write_branches(f, block, &mut drawn))?;
        let mut shown = listing.blocks().iter().filter(|&&block| *uses && hidden.get(block).is_none());
        shown.try_for_each(|&block| self.write_uses(f, block))
    }

    /// The node for the hidden blocks from `first` on, if a run of them begins there.
    fn write_fold(&self, f: &mut Formatter<'_>, first: Block) -> fmt::Result {
        let Drawing { plan, listing, hidden, rest, .. } = self.drawing;
        if *rest == Rest::Omitted || hidden[first] != first {
            return Ok(());
        }
        let run: Vec<_> =
            listing.blocks().iter().filter(|&&block| hidden.get(block) == Some(&first)).collect();
        let recipes: usize = run.iter().map(|&&block| plan.recipes(block).count()).sum();
        let look = r##"shape=box style="rounded,dashed" color="#777777" fontcolor="#555555""##;
        write!(f, "  n{} [{look} label=<{}", self.blocks[first], escaped(listing.label(first)))?;
        if let [_, .., last] = run[..] {
            write!(f, " … {}<br/>{} blocks, {recipes} recipes", escaped(listing.label(*last)), run.len())?;
        }
        for &&block in &run {
            let Some(region) = listing.region(block) else { continue };
            write!(f, "<br/>{region} {}", escaped(listing.label(block)))?;
        }
        writeln!(f, ">]")
    }

    /// The cells that show a recipe and its note.
    fn cells(&self, value: Value) -> impl Display {
        from_fn(move |f| {
            let Drawing { listing, notes, .. } = self.drawing;
            write!(f, r#"<td align="left">{}</td>"#, escaped(listing.recipe(value)))?;
            let Some(note) = notes.get(value).map(escaped) else { return Ok(()) };
            write!(f, r##"<td align="right"><font color="#b03020"> {note}</font></td>"##)
        })
    }

    /// A block as one node.
    fn write_table(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let (id, heading) = (self.blocks[block], escaped(self.drawing.listing.heading(block)));
        writeln!(f, r#"  n{id} [label=<<table border="1" cellborder="0" cellspacing="0" bgcolor="white">"#)?;
        writeln!(
            f,
            r##"    <tr><td colspan="2" align="left" bgcolor="#dddddd"><b>{heading}</b></td></tr>"##
        )?;
        self.drawing
            .plan
            .recipes(block)
            .try_for_each(|value| writeln!(f, "    <tr>{}</tr>", self.cells(value)))?;
        writeln!(f, "  </table>>]")
    }

    /// A block as a cluster. Unseen edges keep its heading at the top and its terminator at the bottom.
    fn write_cluster(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let Drawing { plan, listing, .. } = self.drawing;
        let (id, last) = (self.blocks[block], self.exit_of(block));
        writeln!(f, r#"  subgraph cluster_{id} {{ label="" style=filled color=black fillcolor=white"#)?;
        writeln!(f, "    n{id} [label=<<b>{}</b>>]", escaped(listing.heading(block)))?;
        let follows = |user: Value, input: Value| {
            plan[user].op != Op::Phi && plan.block_of(user) == plan.block_of(input)
        };
        for value in plan.recipes(block) {
            let (node, cells) = (self.recipes[value], self.cells(value));
            writeln!(
                f,
                r##"    n{node} [label=<<table border="0" cellspacing="0" bgcolor="#e8e8e8"><tr>{cells}</tr></table>>]"##
            )?;
            if !plan[value].inputs().any(|input| follows(value, input)) {
                writeln!(f, "    n{id} -> n{node} [style=invis]")?;
            }
            if node != last && !plan.users(value).any(|user| follows(user, value)) {
                writeln!(f, "    n{node} -> n{last} [style=invis]")?;
            }
        }
        writeln!(f, "  }}")
    }

    /// The node from which the branches of a block start.
    fn exit_of(&self, block: Block) -> usize {
        let terminator = self.drawing.plan.terminator(block).filter(|_| self.drawing.uses);
        terminator.map_or(self.blocks[block], |terminator| self.recipes[terminator])
    }

    /// Of the branches from one fold to one node, only the first is `drawn`.
    fn write_branches(
        &self,
        f: &mut Formatter<'_>,
        block: Block,
        drawn: &mut FxHashSet<(usize, usize)>,
    ) -> fmt::Result {
        let Drawing { plan, hidden, rest, .. } = self.drawing;
        let fold = |block: Block| hidden.get(block).map(|&first| self.blocks[first]);
        let Some(terminator) = plan.terminator(block).map(|value| &plan[value]) else { return Ok(()) };
        for (position, &to) in terminator.blocks.iter().enumerate() {
            let label = match (&terminator.op, position) {
                _ if fold(block).is_some() => String::new(),
                (Op::Branch, 0) => " T".into(),
                (Op::Branch, _) => " F".into(),
                (Op::Switch(_), 0) => " default".into(),
                (Op::Switch(cases), _) => format!(" {}", cases[position - 1]),
                _ => String::new(),
            };
            let ends =
                (fold(block).unwrap_or_else(|| self.exit_of(block)), fold(to).unwrap_or(self.blocks[to]));
            let is_omitted = *rest == Rest::Omitted && fold(block).or(fold(to)).is_some();
            if is_omitted || (fold(block).is_some() && (ends.0 == ends.1 || !drawn.insert(ends))) {
                continue;
            }
            write_edge(f, ends, self.blocks[to] <= self.blocks[block], format_args!(r#"label="{label}""#))?;
        }
        Ok(())
    }

    fn write_uses(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let plan = self.drawing.plan;
        for user in plan.recipes(block) {
            let to = self.recipes[user];
            for &from in plan[user].inputs().filter_map(|input| self.recipes.get(input)) {
                let style = if from < to { "solid" } else { "dashed" };
                write_edge(f, (from, to), from >= to, format_args!(r##"color="#3070c0" style={style}"##))?;
            }
        }
        Ok(())
    }
}

/// An edge that goes `back` is given in reverse, so that Graphviz keeps the order of the listing.
fn write_edge(
    f: &mut Formatter<'_>,
    (from, to): (usize, usize),
    back: bool,
    look: impl Display,
) -> fmt::Result {
    match back {
        true => writeln!(f, "  n{to} -> n{from} [{look} dir=back]"),
        false => writeln!(f, "  n{from} -> n{to} [{look}]"),
    }
}

/// `text` as it must stand in an HTML-like label, where Graphviz gives backslashes a meaning too.
fn escaped(text: impl Display) -> impl Display {
    from_fn(move |f| {
        let text = text.to_string();
        for c in text.chars().take(MAX_LINE) {
            match c {
                '&' | '<' | '>' | '"' | ']' => write!(f, "&#{};", u32::from(c))?,
                '\\' => f.write_str(r"\\")?,
                '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER)?,
                _ => f.write_char(c)?,
            }
        }
        f.write_str(if text.chars().count() > MAX_LINE { "…" } else { "" })
    })
}
