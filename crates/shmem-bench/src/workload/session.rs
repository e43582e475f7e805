//! A case's memory and contexts.

use crate::backend::{Burst, Context, Layout, Memory, Pes, Region, Shmem};
use crate::case::{Choice, Kind};
use bench_core::pairs::Pair;
use bench_core::{Crew, Error, Findings, Result};

pub struct Session<'a, S: Shmem, C> {
    pub shmem: &'a S,
    pub choice: &'a Choice,
    pub pair: Pair,
    /// The target's copy is what the messages reach.
    pub remote: Region,
    /// Put-rate's source. The other benchmarks use the origin's copy of `remote`, as OSU does.
    private: Option<Region>,
    contexts: Vec<C>,
    destroy: fn(&S, C),
}

impl<'a, S: Shmem> Session<'a, S, S::Default> {
    pub fn on_default_context(pes: &'a Pes<S>, crew: &Crew, choice: &'a Choice) -> Result<Self> {
        Self::open(&pes.shmem, crew, choice, |shmem| Ok(shmem.default_context()), |_, _| ())
    }
}

impl<'a, S: Shmem> Session<'a, S, S::Own> {
    pub fn on_own_contexts(pes: &'a Pes<S>, crew: &Crew, choice: &'a Choice) -> Result<Self> {
        Self::open(&pes.shmem, crew, choice, S::create_context, S::destroy_context)
    }
}

impl<'a, S: Shmem, C: Context> Session<'a, S, C> {
    fn open(
        shmem: &'a S,
        crew: &Crew,
        choice: &'a Choice,
        create: fn(&S) -> Result<C>,
        destroy: fn(&S, C),
    ) -> Result<Self> {
        let (pair, bytes) = (Pair::of_halves(crew.team()), choice.region_bytes() as usize);
        if choice.memory == Memory::Global && bytes > S::GLOBAL_BYTES {
            return Err(Error::unsupported(format!(
                "needs {bytes} bytes of global memory, and this back end has {}; use the heap",
                S::GLOBAL_BYTES
            )));
        }
        let allocate = |memory| {
            shmem
                .allocate(memory, bytes)?
                .ok_or_else(|| Error::system(format!("cannot allocate {bytes} bytes")))
        };
        let remote = allocate(choice.memory)?;
        let private = (choice.kind == Kind::PutRate && pair.is_first)
            .then(|| allocate(Memory::Private))
            .transpose()?;
        let mut session =
            Self { shmem, choice, pair, remote, private, contexts: Vec::new(), destroy };
        let created = (0..choice.threads).try_for_each(|_| {
            crew.tick();
            create(shmem).map(|context| session.contexts.push(context))
        });
        if let Err(error) = crew.team().agree(created) {
            return session.close(crew).and(Err(error));
        }
        session.clear(crew).map(|()| session)
    }

    /// Collective: zeroes the memory, which also keeps page faults out of the timing.
    pub fn clear(&self, crew: &Crew) -> Result<()> {
        let zeros = vec![0; self.remote.len().min(1 << 20)];
        for region in self.private.iter().chain([&self.remote]) {
            for offset in (0..region.len()).step_by(zeros.len()) {
                self.shmem.write(
                    region,
                    offset,
                    &zeros[..zeros.len().min(region.len() - offset)],
                )?;
                crew.tick();
            }
        }
        crew.team().barrier();
        Ok(())
    }

    /// This PE's end of the messages.
    pub fn local(&self) -> &Region {
        self.private.as_ref().unwrap_or(&self.remote)
    }

    /// Each thread's burst; none on the target, which only waits.
    pub fn bursts(&self, layout: impl Fn(&Choice, usize) -> Layout) -> Vec<Burst<'_, C>> {
        let contexts = self.contexts.iter().enumerate().filter(|_| self.pair.is_first);
        let burst = |(thread, &context)| {
            Burst::new(
                context,
                self.local(),
                &self.remote,
                layout(self.choice, thread),
                self.pair.peer,
            )
        };
        contexts.map(burst).collect()
    }

    /// Collective.
    pub fn close(self, crew: &Crew) -> Result<Findings> {
        crew.team().barrier();
        self.contexts.into_iter().for_each(|context| (self.destroy)(self.shmem, context));
        self.private
            .into_iter()
            .chain([self.remote])
            .try_for_each(|region| self.shmem.free(region))?;
        Ok(Findings::default())
    }
}
