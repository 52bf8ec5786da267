//! Draws a plan for Graphviz: a node for each block, and a cluster for each region.
//!
//! ```
//! let plan: vplan_core::Plan = "func @f(i8 %x) { return %x }".parse()?;
//! let dot = vplan_core::dot::Drawing::new(&plan).with_uses(true).to_string();
//! assert!(dot.starts_with("digraph"));
//! # Ok::<(), vplan_core::text::ParseError>(())
//! ```

use std::fmt::{self, Display, Formatter, Write, from_fn};

use crate::text::Listing;
use crate::{Block, BlockMap, Op, Plan, Value, ValueMap};

/// A longer line is cut short, so that one constant table does not stretch the drawing.
const MAX_LINE: usize = 140;

/// A plan as a DOT graph, which its [`Display`] writes.
#[derive(Debug)]
pub struct Drawing<'p> {
    plan: &'p Plan,
    listing: Listing<'p>,
    nodes: BlockMap<usize>,
    /// The node and the row of each recipe.
    rows: ValueMap<(usize, usize)>,
    uses: bool,
    notes: ValueMap<String>,
}

impl<'p> Drawing<'p> {
    /// A drawing of the blocks, recipes and branches of `plan`, which must be valid.
    pub fn new(plan: &'p Plan) -> Self {
        let listing = Listing::new(plan);
        let nodes: BlockMap<usize> = listing.blocks().iter().copied().zip(0..).collect();
        let rows_of =
            |(block, &node)| plan.recipes(block).zip(0..).map(move |(value, row)| (value, (node, row)));
        let rows = nodes.iter().flat_map(rows_of).collect();
        Self { plan, listing, nodes, rows, uses: false, notes: ValueMap::new() }
    }

    /// Sets whether an edge goes from each recipe to each of its users.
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
            writeln!(f, "  fontname=Courier fontsize=11 labelloc=t ranksep=0.3")?;
            writeln!(f, "  node [shape=plain fontname=Courier fontsize=10]")?;
            writeln!(f, "  edge [fontname=Courier fontsize=10 arrowsize=0.7]")?;
            drawings.iter().enumerate().try_for_each(|(id, drawing)| drawing.write_function(f, id))?;
            writeln!(f, "}}")
        })
    }

    fn write_function(&self, f: &mut Formatter<'_>, id: usize) -> fmt::Result {
        let blocks = self.listing.blocks();
        writeln!(f, "  subgraph cluster_{id} {{")?;
        writeln!(f, "  color=transparent label=<{}>", escaped(self.listing.signature()))?;
        self.write_nodes(f, id)?;
        blocks.iter().try_for_each(|&block| self.write_branches(f, id, block))?;
        if self.uses {
            writeln!(f, r##"  edge [color="#3070c080" arrowsize=0.4 constraint=false]"##)?;
            blocks.iter().try_for_each(|&block| self.write_uses(f, id, block))?;
        }
        writeln!(f, "  }}")
    }

    fn write_nodes(&self, f: &mut Formatter<'_>, id: usize) -> fmt::Result {
        let mut open = 0;
        for &block in self.listing.blocks() {
            let (region, depth) = (self.listing.region(block), self.listing.depth(block));
            (depth - usize::from(region.is_some())..open).try_for_each(|_| writeln!(f, "  }}"))?;
            open = depth;
            if let Some(region) = region {
                let fill = if region == "loop" { "#f1f1f1" } else { ["#fdf0dc", "#e3effc"][depth % 2] };
                writeln!(f, "  subgraph cluster_{id}_{} {{", self.nodes[block])?;
                writeln!(
                    f,
                    r##"  label="{region}" labeljust=l style="rounded,filled" color="#999999" fillcolor="{fill}""##
                )?;
            }
            self.write_node(f, id, block)?;
        }
        (0..open).try_for_each(|_| writeln!(f, "  }}"))
    }

    fn write_node(&self, f: &mut Formatter<'_>, id: usize, block: Block) -> fmt::Result {
        let (node, heading) = (self.nodes[block], escaped(self.listing.heading(block)));
        writeln!(
            f,
            r#"  b{id}_{node} [label=<<table border="1" cellborder="0" cellspacing="0" bgcolor="white">"#
        )?;
        writeln!(
            f,
            r##"    <tr><td colspan="2" align="left" bgcolor="#dddddd"><b>{heading}</b></td></tr>"##
        )?;
        for (row, value) in self.plan.recipes(block).enumerate() {
            let recipe = escaped(self.listing.recipe(value));
            let note = escaped(self.notes.get(value).map_or(" ", String::as_str));
            write!(f, r#"    <tr><td align="left" port="r{row}">{recipe}</td>"#)?;
            writeln!(
                f,
                r##"<td align="right" port="n{row}"><font color="#b03020">{note}</font></td></tr>"##
            )?;
        }
        writeln!(f, "  </table>>]")
    }

    fn write_branches(&self, f: &mut Formatter<'_>, id: usize, block: Block) -> fmt::Result {
        let Some(terminator) = self.plan.terminator(block).map(|value| &self.plan[value]) else {
            return Ok(());
        };
        for (position, &to) in terminator.blocks.iter().enumerate() {
            let label = match (&terminator.op, position) {
                (Op::Branch, 0) => " T".into(),
                (Op::Branch, _) => " F".into(),
                (Op::Switch(_), 0) => " default".into(),
                (Op::Switch(cases), _) => format!(" {}", cases[position - 1]),
                _ => String::new(),
            };
            writeln!(f, r#"  b{id}_{} -> b{id}_{} [label="{label}"]"#, self.nodes[block], self.nodes[to])?;
        }
        Ok(())
    }

    fn write_uses(&self, f: &mut Formatter<'_>, id: usize, block: Block) -> fmt::Result {
        for user in self.plan.recipes(block) {
            let (to, to_row) = self.rows[user];
            for &(from, from_row) in self.plan[user].inputs().filter_map(|input| self.rows.get(input)) {
                writeln!(f, "  b{id}_{from}:n{from_row}:e -> b{id}_{to}:n{to_row}:e")?;
            }
        }
        Ok(())
    }
}

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Self::side_by_side(std::slice::from_ref(self)).fmt(f)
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
