//! This module reads the headers of a CUDA fat binary, to tell which GPUs it can run on.

/// The offset of the file header's own size, in the file header.
const FILE_HEADER_SIZE: usize = 6;

// These are offsets in the header of an entry.
const ENTRY_KIND: usize = 0;
const ENTRY_HEADER_SIZE: usize = 4;
const ENTRY_PAYLOAD_SIZE: usize = 8;
const ENTRY_COMPUTE_CAPABILITY: usize = 28;

const KIND_PTX: usize = 1;

/// The compiled kernels of one source file. Safe code cannot make one from arbitrary bytes:
///
/// ```compile_fail,E0133
/// let image = gpu_runtime::cuda::FatBinary::new(&[]);
/// ```
#[derive(Clone, Copy)]
pub struct FatBinary(&'static [u8]);

impl FatBinary {
    /// # Safety
    /// `bytes` must be the output of `nvcc --fatbin`. The driver is not told the length, and
    /// trusts the headers.
    pub const unsafe fn new(bytes: &'static [u8]) -> Self {
        Self(bytes)
    }

    pub fn bytes(self) -> &'static [u8] {
        self.0
    }

    /// Lists the entries in alphabetical order: `sm_90` is machine code, and `compute_90` is PTX.
    pub fn architectures(self) -> Vec<String> {
        let mut architectures = Vec::new();
        let mut next_entry = self.read_integer(FILE_HEADER_SIZE, 2);
        while let Some(entry) = next_entry
            && let Some(architecture) = self.architecture_of(entry)
        {
            architectures.push(architecture);
            next_entry = self.entry_after(entry);
        }
        architectures.sort();
        architectures
    }

    /// Returns whether it has machine code for a GPU of compute capability `major.minor`. A GPU
    /// also runs the machine code of lower minor versions.
    pub fn has_machine_code(self, major: i32, minor: i32) -> bool {
        let architectures = self.architectures();
        (0..=minor).any(|minor| architectures.contains(&format!("sm_{major}{minor}")))
    }

    fn architecture_of(self, entry: usize) -> Option<String> {
        let is_ptx = self.read_integer(entry + ENTRY_KIND, 2)? == KIND_PTX;
        let capability = self.read_integer(entry + ENTRY_COMPUTE_CAPABILITY, 4)?;
        let prefix = if is_ptx { "compute" } else { "sm" };
        Some(format!("{prefix}_{capability}"))
    }

    fn entry_after(self, entry: usize) -> Option<usize> {
        let header_size = self.read_integer(entry + ENTRY_HEADER_SIZE, 4)?;
        let payload_size = self.read_integer(entry + ENTRY_PAYLOAD_SIZE, 8)?;
        Some(entry + header_size.max(1) + payload_size)
    }

    /// Reads a little-endian integer of `width` bytes.
    fn read_integer(self, offset: usize, width: usize) -> Option<usize> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.0.get(offset..offset + width)?);
        Some(u64::from_le_bytes(bytes) as usize)
    }
}
