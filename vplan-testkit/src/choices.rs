//! A tape of choices.

/// The bytes that steer a generator. Lower bytes choose simpler things, and a tape that has run out
/// chooses the simplest.
#[derive(Debug, Default)]
pub(crate) struct Choices(std::vec::IntoIter<u8>);

impl Choices {
    pub(crate) fn new(tape: Vec<u8>) -> Self {
        Self(tape.into_iter())
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        usize::from(self.0.next().unwrap_or(0)) * limit / 256
    }

    pub(crate) fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) + 1 == chances
    }

    /// One of `options`, which start with the simplest.
    pub(crate) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// The same, if there is any.
    pub(crate) fn among<T: Copy>(&mut self, options: impl Iterator<Item = T>) -> Option<T> {
        let options: Vec<_> = options.collect();
        (!options.is_empty()).then(|| self.pick(&options))
    }

    /// `[x, y]`, or `[y, x]`.
    pub(crate) fn either_way<T>(&mut self, x: T, y: T) -> [T; 2] {
        if self.one_in(2) { [y, x] } else { [x, y] }
    }
}
