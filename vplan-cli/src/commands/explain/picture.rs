//! A plan as SVG, without Graphviz: the blocks in a column, so that one step looks like the next,
//! with a frame around each region and the branches in a gutter on the left.

use std::collections::HashSet;

use maud::{Markup, html};
use vplan::ir::text::Listing;
use vplan::ir::{Block, BlockMap, Plan, Value, ValueMap};

/// Lengths in pixels: of a row, between blocks, of a frame's margin and between lanes of the gutter.
const ROW: usize = 16;
const GAP: usize = 14;
const MARGIN: usize = 8;
const LANE: usize = 9;
/// The most characters of a row.
const MAX_LINE: usize = 110;

/// The top and the bottom of something.
type Span = (usize, usize);

/// A branch that does not just fall into the next block.
struct Edge {
    from: usize,
    to: usize,
    lane: usize,
}

/// Draws `plan`, and marks the recipes that `before` does not have.
pub(super) fn picture(plan: &Plan, before: Option<&Plan>) -> Markup {
    let listing = Listing::new(plan).brief();
    let order = listing.blocks();
    let (spans, frames, height) = stack(plan, &listing);
    let edges = route(plan, order, &spans);
    let old = before.map(|before| {
        rows(before, &Listing::new(before).brief()).map(|(_, row)| gist(&row)).collect::<HashSet<_>>()
    });
    let texts: ValueMap<String> = rows(plan, &listing).collect();
    let ids: ValueMap<usize> = texts.keys().zip(0..).collect();
    let headings = order.iter().map(|&block| listing.heading(block).to_string().len());
    let columns =
        texts.values().map(|text| text.chars().count()).chain(headings).max().unwrap_or(0).min(MAX_LINE);
    let depth = order.iter().map(|&block| listing.depth(block)).max().unwrap_or(0);
    let gutter = LANE * edges.iter().map(|edge| edge.lane + 2).max().unwrap_or(0);
    let (left, width) = (gutter + MARGIN * (depth + 1), columns * 73 / 10 + 2 * MARGIN);
    html! {
        figcaption { code { (listing.signature()) } }
        @let whole = left + width + MARGIN * (depth + 1);
        svg width=(whole) height=(height) viewBox={ "0 0 " (whole) " " (height) } role="img" {
            @for &(header, (top, bottom)) in &frames {
                @let (kind, spread) = (listing.region(header).unwrap_or_default(), MARGIN * (depth + 1 - listing.depth(header)));
                rect class={ "frame " (kind) } x=(left - spread) y=(top) width=(width + 2 * spread) height=(bottom - top) rx="6" {}
                text.kind x=(left + width) y=(top + ROW - 3) { (kind) }
            }
            @for (position, &block) in order.iter().enumerate() {
                @let (top, bottom) = spans[block];
                rect.block x=(left) y=(top) width=(width) height=(bottom - top) {}
                text.heading x=(left + MARGIN) y=(top + ROW - 2) { (fitted(&listing.heading(block).to_string())) }
                @for (row, value) in (2..).zip(plan.recipes(block)) {
                    @let inputs: Vec<_> = plan[value].inputs().filter_map(|input| Some(ids.get(input)?.to_string())).collect();
                    @let is_new = old.as_ref().is_some_and(|old| !old.contains(&gist(&texts[value])));
                    text.new[is_new] x=(left + MARGIN) y=(top + row * ROW - 2) data-id=(ids[value]) data-inputs=(inputs.join(" ")) {
                        (fitted(&texts[value]))
                    }
                }
                @if let Some(&next) = order.get(position + 1).filter(|next| plan.successors(block).contains(next)) {
                    path d=(format!("M{} {bottom}V{}m-4 -6l4 6l4 -6", left + 40, spans[next].0)) {}
                }
            }
            @for Edge { from, to, lane } in edges {
                path.back[to < from] d=(format!("M{left} {from}H{}V{to}H{left}m-6 -4l6 4l-6 4", gutter - LANE * lane)) {}
            }
        }
    }
}

/// A row that is too long is cut short, and shows in full when it is pointed at.
fn fitted(row: &str) -> Markup {
    html! {
        @if row.chars().count() > MAX_LINE { (format!("{row:.0$}…", MAX_LINE - 1)) title { (row) } } @else { (row) }
    }
}

fn rows<'a>(plan: &'a Plan, listing: &'a Listing<'_>) -> impl Iterator<Item = (Value, String)> + 'a {
    plan.blocks()
        .flat_map(|block| plan.recipes(block))
        .map(|value| (value, listing.recipe(value).to_string()))
}

/// A recipe's text without the numbers in its names, which differ from one step to the next.
fn gist(row: &str) -> String {
    let bare = |word: &'_ str| match word.contains('%') {
        true => word.replace(|c: char| c.is_ascii_digit() || c == '.', ""),
        false => word.to_owned(),
    };
    row.split(' ').map(bare).collect()
}

/// Where each block stands, where the frame of each region does, and the whole height.
fn stack(plan: &Plan, listing: &Listing<'_>) -> (BlockMap<Span>, Vec<(Block, Span)>, usize) {
    let (mut spans, mut frames, mut open) = (BlockMap::new(), Vec::new(), Vec::new());
    let (order, mut y) = (listing.blocks(), 1);
    let around = |&block: &Block| listing.depth(block) - usize::from(listing.region(block).is_some());
    for (position, &block) in order.iter().enumerate() {
        if listing.region(block).is_some() {
            open.push(frames.len());
            frames.push((block, (y, y)));
            y += ROW + 2;
        }
        let bottom = y + ROW * (plan.recipes(block).count() + 1) + 5;
        spans.insert(block, (y, bottom));
        y = bottom;
        for frame in open.drain(order.get(position + 1).map_or(0, around)..).rev() {
            y += MARGIN;
            frames[frame].1.1 = y;
        }
        y += GAP;
    }
    (spans, frames, y)
}

/// Gives each branch the innermost lane that is free, the shortest branch first.
fn route(plan: &Plan, order: &[Block], spans: &BlockMap<Span>) -> Vec<Edge> {
    let mut ends = Vec::new();
    for (position, &block) in order.iter().enumerate() {
        let away = plan.successors(block).iter().filter(|&to| order.get(position + 1) != Some(to));
        ends.extend(away.map(|&to| (spans[block].1 - ROW / 2 - 2, spans[to].0 + ROW / 2 + 2)));
    }
    ends.sort_by_key(|&(from, to)| from.abs_diff(to));
    let mut edges: Vec<Edge> = Vec::new();
    for (from, to) in ends {
        let crosses =
            |edge: &&Edge| edge.from.min(edge.to) <= from.max(to) && from.min(to) <= edge.from.max(edge.to);
        let taken: HashSet<_> = edges.iter().filter(crosses).map(|edge| edge.lane).collect();
        edges.push(Edge { from, to, lane: (0..).take_while(|lane| taken.contains(lane)).count() });
    }
    edges
}
