//! The GUPS kernels of `device/gups.cu`, on whichever device has loaded them.
//!
//! A device supplies memory and one kind of launch. Everything else, from the size of the grid
//! to the bounds of an index, is decided here, where tests reach it without a GPU.

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "hip")]
pub mod hip;
#[cfg(feature = "gups-model")]
pub mod model;

use crate::Result;
use std::sync::Arc;

/// Threads in a block.
const BLOCK: u32 = 256;
/// HIP allows a grid fewer than 2^32 threads. Past that, a thread takes several updates.
const MAX_BLOCKS: u32 = u32::MAX / BLOCK;

/// The numbers of updates in flight per thread that there are kernels for.
pub const IN_FLIGHT: [u32; 4] = [1, 2, 4, 8];

/// For each access, a kernel for each of `IN_FLIGHT`; then the one that fills.
#[rustfmt::skip]
const KERNELS: [&str; 17] = [
    "gups_xor_1", "gups_xor_2", "gups_xor_4", "gups_xor_8",
    "gups_atomic_1", "gups_atomic_2", "gups_atomic_4", "gups_atomic_8",
    "gups_count_1", "gups_count_2", "gups_count_4", "gups_count_8",
    "gups_bare_1", "gups_bare_2", "gups_bare_4", "gups_bare_8",
    "gups_fill",
];
const FILL: usize = KERNELS.len() - 1;

/// What is done to each word that an index names.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    /// Load, XOR with this value, store.
    Xor(u64),
    /// One atomic XOR with this value.
    AtomicXor(u64),
    /// Load, add one, store.
    Count,
    /// As `Xor`, at indices that each thread computes from `seed` instead of loading them.
    Bare {
        /// What to XOR with.
        value: u64,
        /// The first state of the SplitMix64 generator.
        seed: u64,
    },
}

/// How updates are shared among threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A thread for each update.
    ThreadPerIndex,
    /// As many threads as the device holds at once, each with one of `IN_FLIGHT` in flight.
    Resident(u32),
}

/// The argument of every kernel. It mirrors `Job` in `device/gups.cu`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Job {
    table: u64,
    words: u64,
    indices: u64,
    updates: u64,
    value: u64,
    seed: u64,
}

/// What the result file and the defaults need to know of a GPU.
#[derive(Clone, Debug)]
pub struct Facts {
    /// The model.
    pub name: String,
    /// The version of its driver or runtime.
    pub version: String,
    /// Bytes of memory not in use when it was opened.
    pub free_memory: u64,
    /// Bytes of second-level cache.
    pub cache: u64,
    /// Multiprocessors, or compute units.
    pub multiprocessors: u32,
}

/// A GPU with `KERNELS` loaded. Every call is complete when it returns.
trait Device: Send + Sync {
    /// A plain device allocation, not initialised.
    fn allocate(&self, words: u64) -> Result<Box<dyn Words>>;

    /// How many blocks of a kernel one multiprocessor holds at once.
    fn occupancy(&self, kernel: usize) -> Result<u32>;

    /// Runs a kernel, and returns the seconds between device events on either side of it.
    ///
    /// # Safety
    /// Every word that the kernel reaches through `job` must lie in a live allocation.
    unsafe fn launch(&self, kernel: usize, blocks: u32, job: Job) -> Result<f64>;
}

/// Device memory. Offsets count words, and a range out of bounds panics.
trait Words: Send {
    fn address(&self) -> u64;
    fn write(&mut self, offset: u64, words: &[u64]) -> Result<()>;
    fn read(&self, offset: u64, words: &mut [u64]) -> Result<()>;
}

/// An open GPU.
#[derive(Clone)]
pub struct Gpu {
    device: Arc<dyn Device>,
    /// What it is.
    pub facts: Facts,
}

impl Gpu {
    fn blocks(&self, kernel: usize, shape: Shape, items: u64) -> Result<u32> {
        let most = match shape {
            Shape::ThreadPerIndex => MAX_BLOCKS,
            Shape::Resident(_) => self.device.occupancy(kernel)? * self.facts.multiprocessors,
        };
        Ok(items.div_ceil(BLOCK.into()).min(most.into()).max(1) as u32)
    }

    fn fill(&self, memory: &mut dyn Words, words: u64, value: u64) -> Result<()> {
        let job = Job { table: memory.address(), words, value, ..Job::default() };
        let blocks = self.blocks(FILL, Shape::Resident(1), words)?;
        // SAFETY: the kernel writes the first `words` words, and both callers allocated as many.
        unsafe { self.device.launch(FILL, blocks, job) }.map(drop)
    }
}

/// A table and a list of indices into it, both in a GPU's memory.
pub struct Table {
    table: Box<dyn Words>,
    words: u64,
    /// Each is below `words`.
    indices: Box<dyn Words>,
    capacity: u64,
    gpu: Gpu,
}

impl Table {
    /// Allocates `words` words, to be set by `fill`, and `capacity` indices that are all 0.
    pub fn new(gpu: &Gpu, words: u64, capacity: u64) -> Result<Self> {
        assert!((1..1 << 60).contains(&words) && (1..1 << 60).contains(&capacity));
        let table = gpu.device.allocate(words)?;
        let mut indices = gpu.device.allocate(capacity)?;
        gpu.fill(indices.as_mut(), capacity, 0)?;
        Ok(Self { table, words, indices, capacity, gpu: gpu.clone() })
    }

    /// Sets every word of the table.
    pub fn fill(&mut self, value: u64) -> Result<()> {
        self.gpu.fill(self.table.as_mut(), self.words, value)
    }

    /// Replaces the indices from position `offset` on.
    pub fn set_indices(&mut self, offset: u64, indices: &[u64]) -> Result<()> {
        assert!(indices.iter().all(|index| *index < self.words), "an index is outside the table");
        self.indices.write(offset, indices)
    }

    /// Copies words of the table, from `offset` on.
    pub fn read(&self, offset: u64, words: &mut [u64]) -> Result<()> {
        self.table.read(offset, words)
    }

    /// Makes an access for each of the first `updates` indices, and returns the device's seconds.
    pub fn run(&mut self, access: Access, shape: Shape, updates: u64) -> Result<f64> {
        assert!(updates <= self.capacity, "more updates than indices");
        let (family, value, seed) = match access {
            Access::Xor(value) => (0, value, 0),
            Access::AtomicXor(value) => (1, value, 0),
            Access::Count => (2, 0, 0),
            Access::Bare { value, seed } => (3, value, seed),
        };
        let member = match shape {
            Shape::ThreadPerIndex => 0,
            Shape::Resident(count) => IN_FLIGHT.binary_search(&count).expect("one of IN_FLIGHT"),
        };
        let kernel = family * IN_FLIGHT.len() + member;
        let (table, indices) = (self.table.address(), self.indices.address());
        let job = Job { table, words: self.words, indices, updates, value, seed };
        let blocks = self.gpu.blocks(kernel, shape, updates)?;
        // SAFETY: the kernel reads `updates` indices, which exist, and each is inside the table.
        // A computed index is the high half of a product with `words`, so it is inside too.
        unsafe { self.gpu.device.launch(kernel, blocks, job) }
    }
}

#[cfg(all(test, feature = "gups-model"))]
mod tests {
    use super::*;

    const WORDS: u64 = 10_007;

    fn shapes() -> impl Iterator<Item = Shape> {
        IN_FLIGHT.map(Shape::Resident).into_iter().chain([Shape::ThreadPerIndex])
    }

    fn after(indices: &[u64], access: Access, shape: Shape) -> Vec<u64> {
        let mut table = Table::new(&model::open(), WORDS, indices.len() as u64).unwrap();
        table.fill(8).unwrap();
        table.set_indices(0, indices).unwrap();
        table.run(access, shape, indices.len() as u64).unwrap();
        let mut words = vec![0; WORDS as usize];
        table.read(0, &mut words).unwrap();
        words
    }

    #[test]
    fn every_kernel_updates_each_distinct_index_once() {
        for count in [1, 255, 256, 257, 1024, 4097, 8191, 8192, WORDS] {
            let indices: Vec<u64> = (0..count).map(|at| at * 7919 % WORDS).collect();
            let mut expected = vec![8; WORDS as usize];
            indices.iter().for_each(|index| expected[*index as usize] = 9);
            for access in [Access::Xor(1), Access::AtomicXor(1), Access::Count] {
                for shape in shapes() {
                    assert!(after(&indices, access, shape) == expected, "{access:?} {shape:?}");
                }
            }
        }
    }

    #[test]
    fn atomic_kernels_lose_no_repeated_index() {
        for shape in shapes() {
            for (count, expected) in [(8192, 8), (8193, 9), (2048, 8), (3073, 9)] {
                assert_eq!(after(&vec![5; count], Access::AtomicXor(1), shape)[5], expected);
            }
        }
    }

    #[test]
    fn the_bare_kernel_does_all_its_updates_all_over_the_table() {
        let bare = |shape| after(&[0; 9000], Access::Bare { value: 1, seed: 3 }, shape);
        let one_by_one = bare(Shape::ThreadPerIndex);
        // 9000 even draws hit about 417 of any 1000 words an odd number of times.
        for part in one_by_one.chunks_exact(1000) {
            assert!((340..500).contains(&part.iter().filter(|word| **word == 9).count()));
        }
        // Only the rare group that holds one word twice can differ.
        for shape in shapes() {
            assert!(bare(shape).iter().zip(&one_by_one).filter(|(a, b)| a != b).count() < 20);
        }
    }

    #[test]
    fn grids_are_sized_from_the_device_and_within_its_limit() {
        let gpu = model::open();
        assert_eq!(gpu.blocks(0, Shape::ThreadPerIndex, 8193), Ok(33));
        assert_eq!(gpu.blocks(0, Shape::ThreadPerIndex, 1 << 33), Ok((1 << 24) - 1));
        assert_eq!(gpu.blocks(0, Shape::Resident(4), 1 << 33), Ok(4));
        assert_eq!(gpu.blocks(0, Shape::Resident(4), 1), Ok(1));
    }

    #[test]
    #[should_panic(expected = "outside the table")]
    fn an_index_outside_the_table_never_reaches_a_kernel() {
        after(&[WORDS], Access::Count, Shape::ThreadPerIndex);
    }
}
