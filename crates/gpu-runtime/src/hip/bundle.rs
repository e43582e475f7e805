//! This module reads the headers of a Clang offload bundle, to tell which AMD GPUs it can run on.

// A bundle begins with 24 bytes of magic and the number of entries.
const ENTRY_COUNT: usize = 24;
const FIRST_ENTRY: usize = 32;

// An entry has an offset, a size, the length of its name, and the name.
const ENTRY_NAME_LENGTH: usize = 16;
const ENTRY_NAME: usize = 24;

/// The compiled kernels of one source file, with a code object for each target.
#[derive(Clone, Copy)]
pub struct CodeBundle(&'static [u8]);

impl CodeBundle {
    /// # Safety
    /// `bytes` must be the output of `hipcc --genco`, and must start on a page boundary. The
    /// runtime is not told the length, and reads the ELF headers in place.
    pub const unsafe fn new(bytes: &'static [u8]) -> Self {
        Self(bytes)
    }

    pub fn bytes(self) -> &'static [u8] {
        self.0
    }

    /// Lists the targets, such as `gfx90a`.
    pub fn architectures(self) -> Vec<String> {
        let mut targets = Vec::new();
        let mut entry = FIRST_ENTRY;
        for _ in 0..self.read_integer(ENTRY_COUNT).unwrap_or(0) {
            let Some(name) = self.name_of(entry) else { break };
            if let Some((_, target)) = String::from_utf8_lossy(name).split_once("amdhsa--") {
                targets.push(target.to_owned());
            }
            entry += ENTRY_NAME + name.len();
        }
        targets
    }

    fn name_of(self, entry: usize) -> Option<&'static [u8]> {
        let length = self.read_integer(entry + ENTRY_NAME_LENGTH)?;
        self.0.get(entry + ENTRY_NAME..)?.get(..length)
    }

    fn read_integer(self, offset: usize) -> Option<usize> {
        let bytes = self.0.get(offset..)?.first_chunk()?;
        Some(u64::from_le_bytes(*bytes) as usize)
    }
}
