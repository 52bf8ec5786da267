//! The kinds of shuffle that machines have instructions for.

/// What the positions of an [`Op::Shuffle`](super::Op::Shuffle) amount to. A poison lane fits any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShuffleKind {
    /// One operand as it stands, perhaps with poison lanes after it.
    Identity,
    /// One lane in every lane.
    Splat,
    /// One operand, last lane first.
    Reverse,
    /// Both operands, end to end.
    Concat,
    /// A shorter run of one operand's lanes, from this one on.
    Subvector(u32),
    /// Each lane from its own position in one operand or the other.
    Select,
    /// The first operand from this lane on, then the start of the second.
    Splice(u32),
    /// This many runs of lanes, taken in turn.
    Interleave(u32),
    /// Every `stride`-th lane from `first` on: one member of an interleave group.
    Strided {
        /// The position of the first lane, which is less than the stride.
        first: u32,
        /// The distance from each lane to the next.
        stride: u32,
    },
    /// Any other choice of lanes.
    General {
        /// Whether it takes lanes from both operands.
        two_sources: bool,
    },
}

impl ShuffleKind {
    /// The most members that an interleave group is looked for with.
    const MAX_FACTOR: u32 = 8;

    /// Classifies `positions` in two operands of `source_lanes` lanes each.
    pub fn of(positions: &[Option<u32>], source_lanes: u32) -> Self {
        let length = positions.len() as u32;
        let defined = || (0..).zip(positions).filter_map(|(lane, &at)| Some((lane, at?)));
        let Some((lane, at)) = defined().next() else { return Self::Identity };
        let two_sources = defined().any(|(_, other)| other / source_lanes != at / source_lanes);
        let operand = if two_sources { 0 } else { at / source_lanes * source_lanes };
        let fits = |expected: &dyn Fn(u32) -> u32| defined().all(|(lane, at)| at - operand == expected(lane));
        let start = |stride: u32| (at - operand).checked_sub(lane * stride);
        let run = start(1).filter(|&first| fits(&|lane| first + lane));
        let interleaves = |&factor: &u32| {
            let runs_from = |member| {
                let starts = defined().filter(move |(lane, _)| lane % factor == member);
                let mut starts = starts.map(|(lane, at)| at.checked_sub(lane / factor));
                starts.next().is_none_or(|first| first.is_some() && starts.all(|other| other == first))
            };
            length > factor && length.is_multiple_of(factor) && (0..factor).all(runs_from)
        };
        let strided = |stride| {
            let first = start(stride).filter(|&first| first < stride && fits(&|lane| first + lane * stride));
            first.map(|first| Self::Strided { first, stride })
        };
        match run {
            Some(0) if !two_sources && length >= source_lanes => Self::Identity,
            Some(0) if length == 2 * source_lanes => Self::Concat,
            Some(first) if !two_sources && length < source_lanes => Self::Subvector(first),
            _ if fits(&|_| at - operand) => Self::Splat,
            Some(first) if length == source_lanes => Self::Splice(first),
            _ if length == source_lanes && fits(&|lane| length - 1 - lane) => Self::Reverse,
            _ if length == source_lanes && defined().all(|(lane, at)| at % length == lane) => Self::Select,
            _ => (2..=Self::MAX_FACTOR.max(2 * source_lanes / length))
                .find_map(strided)
                .or_else(|| (2..=Self::MAX_FACTOR).find(interleaves).map(Self::Interleave))
                .unwrap_or(Self::General { two_sources }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ShuffleKind::{self, *};

    #[test]
    fn classifies_each_kind() {
        let cases: [(&[i32], ShuffleKind); 14] = [
            (&[4, -1, 6, 7], Identity),
            (&[0, 1, 2, 3, -1, -1], Identity),
            (&[2, 2, -1, 2], Splat),
            (&[7, 6, -1, 4], Reverse),
            (&[0, 1, 2, 3, 4, 5, 6, 7], Concat),
            (&[6, 7], Subvector(2)),
            (&[0, 5, 6, 3], Select),
            (&[3, 4, 5, 6], Splice(3)),
            (&[0, 4, 1, 5], Interleave(2)),
            (&[0, 2, 4, 1, 3, 5], Interleave(3)),
            (&[1, 3, 5, 7], Strided { first: 1, stride: 2 }),
            (&[0, 3], Strided { first: 0, stride: 3 }),
            (&[1, 0, 3, 2], General { two_sources: false }),
            (&[7, 0, 3, 2], General { two_sources: true }),
        ];
        for (positions, kind) in cases {
            let positions: Vec<_> = positions.iter().map(|&at| u32::try_from(at).ok()).collect();
            assert_eq!(ShuffleKind::of(&positions, 4), kind, "{positions:?}");
        }
    }
}
