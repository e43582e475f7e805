//! This module describes a connection among the ranks: its buffers and its GIN contexts.
//!
//! GIN is NCCL's GPU-initiated networking. Each thread block sends on its own context.

/// One of a rank's two buffers. They are the same buffer if they have the same `MemoryType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferRole {
    /// The source of this rank's puts, and the destination of its gets.
    Local,
    /// The buffer that other ranks' puts and gets access.
    Exposed,
}

/// Whether a buffer is in the GPU's memory or in pinned host memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum MemoryType {
    Device,
    Host,
}

/// What a connection must provide. All ranks must ask for the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConnectionConfig {
    /// The size of each buffer.
    pub bytes: u64,
    /// The number of independent channels, each with two signals and a counter.
    pub contexts: u32,
    /// The number of entries in each context's send queue.
    pub depth: u32,
    pub strong_signals: bool,
    pub local: MemoryType,
    pub exposed: MemoryType,
}

impl ConnectionConfig {
    /// Returns whether either buffer is in `memory`.
    pub fn uses(&self, memory: MemoryType) -> bool {
        self.local == memory || self.exposed == memory
    }
}
