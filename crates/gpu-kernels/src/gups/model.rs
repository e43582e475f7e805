//! For tests: the GUPS kernels compiled for the CPU, with a grid's threads run one after another.

use super::{BLOCK, Device, Facts, Gpu, Job, KERNELS, Words};
use crate::Result;
use std::{
    cell::Cell,
    ffi::{CString, c_char},
    sync::Arc,
};

/// What the model says that an update takes, so that tests know what figure to expect.
pub const SECONDS_PER_UPDATE: f64 = 1e-9;

unsafe extern "C" {
    fn gups_model_launch(name: *const c_char, blocks: u32, threads: u32, job: &Job) -> bool;
}

/// A GPU of two multiprocessors that hold two blocks each, with 64 MiB of memory.
pub fn open() -> Gpu {
    let facts = Facts {
        name: "model".into(),
        version: "none".into(),
        free_memory: 64 << 20,
        cache: 64 << 10,
        multiprocessors: 2,
    };
    Gpu { device: Arc::new(Model), facts }
}

struct Model;

impl Device for Model {
    fn allocate(&self, words: u64) -> Result<Box<dyn Words>> {
        Ok(Box::new(vec![Cell::new(0xdead_beef_dead_beef); words as usize]))
    }

    fn occupancy(&self, _kernel: usize) -> Result<u32> {
        Ok(2)
    }

    unsafe fn launch(&self, kernel: usize, blocks: u32, job: Job) -> Result<f64> {
        let name = CString::new(KERNELS[kernel]).expect("names hold no NUL");
        // SAFETY: the caller vouches for `job`, and its addresses are those of cells.
        let found = unsafe { gups_model_launch(name.as_ptr(), blocks, BLOCK, &job) };
        assert!(found, "there is no kernel {name:?}");
        Ok(job.updates as f64 * SECONDS_PER_UPDATE)
    }
}

impl Words for Vec<Cell<u64>> {
    fn address(&self) -> u64 {
        self.as_ptr().expose_provenance() as u64
    }

    fn write(&mut self, offset: u64, words: &[u64]) -> Result<()> {
        let cells = &self[offset as usize..][..words.len()];
        cells.iter().zip(words).for_each(|(cell, word)| cell.set(*word));
        Ok(())
    }

    fn read(&self, offset: u64, words: &mut [u64]) -> Result<()> {
        let cells = &self[offset as usize..][..words.len()];
        cells.iter().zip(words).for_each(|(cell, word)| *word = cell.get());
        Ok(())
    }
}
