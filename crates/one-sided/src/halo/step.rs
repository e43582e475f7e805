//! Defines what a method must provide, and makes one exchange with it.

use super::Halo;
use super::layout::COPIES;
use bench_core::Result;
use bench_core::strided::{StridedCopy, StridedWords};
use std::cell::Cell;

/// The number of a step.
#[derive(Clone, Copy, Debug)]
pub struct Step(pub u64);

impl Step {
    pub const FIRST: Self = Self(1);

    /// The copy of the cells that this step exchanges.
    #[inline(always)]
    pub fn copy(self) -> usize {
        self.0 as usize % COPIES
    }

    /// How many steps have used that copy, including this one. Its flags count them.
    #[inline(always)]
    pub fn flag_count(self) -> u64 {
        self.0.div_ceil(COPIES as u64)
    }

    #[inline(always)]
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// The calls of one step. All ranks call `start` and `finish` for each step in turn.
///
/// Together they copy each face's `outgoing` cells to the neighbour's `incoming` cells. When
/// `finish` returns, this rank may overwrite the first and read the second, until its next `start`.
pub trait Exchange {
    /// Makes the calls that can come before the interior work.
    fn start(&self, step: Step) -> Result<()>;

    /// Makes the calls that wait.
    fn finish(&self, step: Step) -> Result<()>;
}

/// The memory and the library's objects of one method.
pub trait HaloTransport {
    /// This rank's `Halo::words` words of one copy. Their contents are unspecified at first.
    fn memory(&self, copy: usize) -> &[Cell<u64>];

    /// This is called outside the timing, before each batch of steps.
    fn exchange(&self) -> Result<impl Exchange>;

    /// The Open MPI component of the method's windows, if it has any.
    fn component(&self) -> Option<String> {
        None
    }

    /// Frees the resources, in place of the step `next`. This is collective.
    fn close(self, next: Step) -> Result<()>;
}

/// Returns one copy of the cells, from memory that holds all copies one after another.
pub fn copy_in(memory: &[Cell<u64>], copy: usize) -> &[Cell<u64>] {
    let words = memory.len() / COPIES;
    &memory[copy * words..][..words]
}

/// The cells of one copy that a step accesses, with their bounds checked.
pub(super) struct StepCells<'a> {
    boundaries: Vec<StridedWords<'a>>,
    ghosts: Vec<StridedWords<'a>>,
    packs: Vec<StridedCopy<'a>>,
    unpacks: Vec<StridedCopy<'a>>,
}

impl<'a> StepCells<'a> {
    pub fn of_each_copy(halo: &Halo, transport: &'a impl HaloTransport) -> [Self; COPIES] {
        std::array::from_fn(|copy| Self::new(halo, transport.memory(copy)))
    }

    fn new(halo: &Halo, memory: &'a [Cell<u64>]) -> Self {
        let mut cells = Self {
            boundaries: Vec::new(),
            ghosts: Vec::new(),
            packs: Vec::new(),
            unpacks: Vec::new(),
        };
        for face in halo.neighbours.iter().map(|neighbour| neighbour.own) {
            let boundary = StridedWords::new(memory, face.boundary);
            let ghost = StridedWords::new(memory, face.ghost);
            cells.boundaries.push(boundary);
            cells.ghosts.push(ghost);
            if face.is_packed() {
                let outgoing =
                    StridedWords::new(memory, face.boundary.packed_at(face.outgoing.start));
                let incoming = StridedWords::new(memory, face.ghost.packed_at(face.incoming.start));
                cells.packs.push(StridedCopy::new(boundary, outgoing));
                cells.unpacks.push(StridedCopy::new(incoming, ghost));
            }
        }
        cells
    }

    #[inline(always)]
    pub fn write_boundary(&self, value: u64) {
        for boundary in &self.boundaries {
            boundary.fill(value);
        }
    }

    #[inline(always)]
    pub fn sum_of_ghosts(&self) -> u64 {
        let mut sum = 0u64;
        for ghost in &self.ghosts {
            sum = sum.wrapping_add(ghost.sum());
        }
        sum
    }

    /// Brings the neighbours' boundaries into the ghost cells, and calls `work` meanwhile.
    #[inline(always)]
    pub fn exchange(&self, calls: &impl Exchange, step: Step, work: impl FnOnce()) -> Result<()> {
        for pack in &self.packs {
            pack.run();
        }
        calls.start(step)?;
        work();
        calls.finish(step)?;
        for unpack in &self.unpacks {
            unpack.run();
        }
        Ok(())
    }
}
