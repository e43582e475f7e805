//! This module starts the SHMEM library with the contexts and memory that a plan needs.
//!
//! The *plan* is the list of cases to run. *Global* memory is symmetric static data, as opposed to
//! the symmetric heap.

use crate::axes::{CONTEXT, Contexts, MAY_USE_GLOBAL_MEMORY, MEMORY};
use crate::backend;
use bench_core::{
    Backend, Case, Collective, Description, Plan, Request, Result, Runtime, Team, Topology,
};
use shmem_runtime::{BackendKind, Requirements, Segment, Shmem};
use std::ops::Deref;

pub struct ShmemRuntime {
    shmem: Shmem,
    /// Whether the library was asked for thread support and did not grant it.
    lacks_threads: bool,
}

impl Deref for ShmemRuntime {
    type Target = Shmem;

    fn deref(&self) -> &Shmem {
        &self.shmem
    }
}

fn requirements(plan: &Plan) -> Requirements {
    let mut requirements = Requirements::default();
    for case in &plan.cases {
        if case.params.get(&CONTEXT) == Contexts::Own {
            requirements.contexts = requirements.contexts.max(case.threads);
        }
    }
    for case in plan.runnable() {
        requirements.uses_global_memory |= case.params.get(&MAY_USE_GLOBAL_MEMORY);
        match case.params.get(&MEMORY) {
            Segment::Global => requirements.uses_global_memory = true,
            Segment::Heap => {
                requirements.heap_bytes = requirements.heap_bytes.max(case.library_bytes as usize);
            }
        }
    }
    requirements
}

impl Runtime for ShmemRuntime {
    fn start(plan: Option<&Plan>) -> Result<Self> {
        let kind = plan.map_or(BackendKind::default(), |plan| backend::kind_of(&plan.request));
        let requirements = plan.map(requirements).unwrap_or_default();
        let shmem = Shmem::init(kind, requirements)?;
        let lacks_threads = requirements.contexts > 0 && !shmem.is_threaded();
        Ok(Self { shmem, lacks_threads })
    }

    fn team(&self) -> &dyn Team {
        &self.shmem
    }

    fn attach(&mut self, request: &Request, _: &Topology) -> Collective<Option<Backend>> {
        if !self.lacks_threads {
            return Ok(None);
        }
        let reason =
            "this library does not grant SHMEM_THREAD_MULTIPLE; use a build with thread support";
        Ok(Some(Backend { no_threads: Some(reason), ..request.job.backend.clone() }))
    }

    fn admit(&self, plan: &Plan) -> Collective<()> {
        self.shmem.measure_heap(requirements(plan).heap_bytes)
    }

    fn require_room(&self, case: &Case) -> Result<()> {
        if case.params.get(&CONTEXT) == Contexts::Own {
            self.shmem.require_room_for_contexts(case.threads)?;
        }
        match case.params.get(&MEMORY) {
            Segment::Heap => self.shmem.require_heap(case.library_bytes as usize),
            // The size of the static data is known when the case is planned.
            Segment::Global => Ok(()),
        }
    }

    fn describe(&self) -> Description {
        self.shmem.describe()
    }

    fn finish(self) {
        self.shmem.finish();
    }
}
