//! This module describes a rectangular part of an array of 64-bit words, such as one face of a
//! box, and reads, writes and copies it with the instructions that a loop in C would use.
//!
//! The array is a slice of `Cell`s, because other ranks write to other parts of it at the same time.

use std::cell::Cell;
use std::marker::PhantomData;

pub const WORD_BYTES: usize = size_of::<u64>();

/// Equal rows of adjacent words, in equal planes. All numbers count words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    pub start: usize,
    pub row_length: usize,
    pub rows: Repeat,
    pub planes: Repeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub count: usize,
    pub stride: usize,
}

impl Repeat {
    const ONCE: Self = Self { count: 1, stride: 0 };
}

impl Strided {
    pub fn contiguous(start: usize, words: usize) -> Self {
        Self { start, row_length: words, rows: Repeat::ONCE, planes: Repeat::ONCE }
    }

    /// Uses planes only if there are several rows in each of several planes.
    pub fn new(start: usize, row_length: usize, rows: Repeat, planes: Repeat) -> Self {
        if rows.count == 1 {
            return Self { start, row_length, rows: planes, planes: Repeat::ONCE };
        }
        Self { start, row_length, rows, planes }
    }

    pub fn words(self) -> usize {
        self.row_length * self.rows.count * self.planes.count
    }

    pub fn is_one_row(self) -> bool {
        self.rows.count == 1 && self.planes.count == 1
    }

    #[must_use]
    pub fn shifted(self, words: usize) -> Self {
        Self { start: self.start + words, ..self }
    }

    /// The same rows and planes without gaps, from the word `start`.
    #[must_use]
    pub fn packed_at(self, start: usize) -> Self {
        let rows = Repeat { stride: self.row_length, ..self.rows };
        let planes = Repeat { stride: self.row_length * self.rows.count, ..self.planes };
        Self { start, rows, planes, ..self }
    }

    /// Whether it has some words, and all of them lie in an array of `words` words.
    pub fn fits(self, words: usize) -> bool {
        let span = |repeat: Repeat| repeat.count.checked_sub(1)?.checked_mul(repeat.stride);
        let parts = [Some(self.start), Some(self.row_length), span(self.rows), span(self.planes)];
        let end = parts.into_iter().try_fold(0usize, |sum, part| sum.checked_add(part?));
        self.row_length > 0 && end.is_some_and(|end| end <= words)
    }

    /// The index of each word in the array, in order.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        let Self { start, row_length, rows, planes } = self;
        let plane_starts = (0..planes.count).map(move |plane| start + plane * planes.stride);
        let row_starts = plane_starts
            .flat_map(move |first| (0..rows.count).map(move |row| first + row * rows.stride));
        row_starts.flat_map(move |first| first..first + row_length)
    }
}

/// A [`Strided`] part of one array. Its bounds are checked once, when it is made.
#[derive(Clone, Copy)]
pub struct StridedWords<'a> {
    first: *mut u64,
    shape: Strided,
    _array: PhantomData<&'a [Cell<u64>]>,
}

impl<'a> StridedWords<'a> {
    /// Panics unless `shape` fits in `array`.
    pub fn new(array: &'a [Cell<u64>], shape: Strided) -> Self {
        assert!(shape.fits(array.len()), "{shape:?} is outside an array of {}", array.len());
        let first = array[shape.start..].as_ptr().cast_mut().cast();
        Self { first, shape, _array: PhantomData }
    }

    #[inline(always)]
    fn row(&self, plane: usize, row: usize) -> *mut u64 {
        self.first.wrapping_add(plane * self.shape.planes.stride + row * self.shape.rows.stride)
    }

    /// Calls `visit` with the plane and the index of each row.
    #[inline(always)]
    fn for_each_row(&self, mut visit: impl FnMut(usize, usize)) {
        let Strided { rows, planes, .. } = self.shape;
        for plane in 0..planes.count {
            for row in 0..rows.count {
                visit(plane, row);
            }
        }
    }

    #[inline(always)]
    fn for_each_word(&self, mut visit: impl FnMut(*mut u64)) {
        let row_length = self.shape.row_length;
        let mut visit_row = |first: *mut u64, length: usize| {
            for index in 0..length {
                visit(first.wrapping_add(index));
            }
        };
        // The first two forms spare a small face, or a column, the set-up of the inner loops.
        if self.shape.is_one_row() {
            visit_row(self.first, row_length);
        } else if row_length == 1 {
            self.for_each_row(|plane, row| visit_row(self.row(plane, row), 1));
        } else {
            self.for_each_row(|plane, row| visit_row(self.row(plane, row), row_length));
        }
    }

    #[inline(always)]
    pub fn fill(self, value: u64) {
        // SAFETY: `new` checked the bounds, and a `Cell` may be written through a shared reference.
        self.for_each_word(|word| unsafe { word.write(value) });
    }

    /// The sum of the words. It wraps around.
    #[inline(always)]
    pub fn sum(self) -> u64 {
        let mut sum = 0u64;
        // SAFETY: `new` checked the bounds.
        self.for_each_word(|word| sum = sum.wrapping_add(unsafe { word.read() }));
        sum
    }
}

/// A copy between two parts that have the same rows and planes, but may have other strides.
#[derive(Clone, Copy)]
pub struct StridedCopy<'a> {
    from: StridedWords<'a>,
    to: StridedWords<'a>,
}

impl<'a> StridedCopy<'a> {
    pub fn new(from: StridedWords<'a>, to: StridedWords<'a>) -> Self {
        let is_alike = from.shape.packed_at(0) == to.shape.packed_at(0);
        assert!(is_alike, "cannot copy {:?} to {:?}", from.shape, to.shape);
        Self { from, to }
    }

    #[inline(always)]
    pub fn run(self) {
        let Self { from, to } = self;
        let row_length = from.shape.row_length;
        // SAFETY: both parts have this row, with this length, and their bounds have been checked.
        let copy_row = |plane, row, length| unsafe {
            to.row(plane, row).copy_from(from.row(plane, row), length);
        };
        // A constant length makes the copy one move, where it would otherwise call `memmove`.
        match row_length {
            _ if from.shape.is_one_row() => copy_row(0, 0, row_length),
            1 => from.for_each_row(|plane, row| copy_row(plane, row, 1)),
            2 => from.for_each_row(|plane, row| copy_row(plane, row, 2)),
            _ => from.for_each_row(|plane, row| copy_row(plane, row, row_length)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::iproduct;

    #[test]
    fn every_form_of_each_loop_visits_exactly_the_words_of_its_shape() {
        for (row_length, rows, planes) in iproduct!(1..4, 1..3, 1..3) {
            let rows = Repeat { count: rows, stride: 5 };
            let shape = Strided::new(3, row_length, rows, Repeat { count: planes, stride: 20 });
            let array = Vec::from_iter((0..100).map(Cell::new));
            let part = StridedWords::new(&array, shape);
            assert_eq!(part.sum() as usize, shape.indices().sum::<usize>());

            StridedCopy::new(part, StridedWords::new(&array, shape.packed_at(60))).run();
            let packed = array[60..60 + shape.words()].iter().map(|word| word.get() as usize);
            assert!(packed.eq(shape.indices()));

            part.fill(1000);
            assert!((0..100).filter(|&index| array[index].get() == 1000).eq(shape.indices()));
        }
    }

    #[test]
    fn a_shape_fits_only_if_its_last_word_does() {
        let rows = Repeat { count: 2, stride: 5 };
        let shape = Strided::new(3, 2, rows, Repeat { count: 2, stride: 20 });
        assert!(shape.fits(30) && !shape.fits(29));
        assert!(!Strided::new(3, 2, rows, Repeat { count: 3, stride: usize::MAX }).fits(30));
    }
}
