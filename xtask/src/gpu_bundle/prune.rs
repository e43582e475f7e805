//! Overwrites with zeros the GPU code in a library that the chosen GPUs would never load.
//!
//! Nearly all of NCCL's 200 MB is such code, and zeros take no room in a compressed archive. No
//! header or offset in the library changes.

use elf::{ElfBytes, endian::LittleEndian};
use std::ops::Range;

/// The position of a little-endian number in a header.
struct Field {
    offset: usize,
    width: usize,
}

// The header of a fat binary.
const MAGIC: Field = Field { offset: 0, width: 4 };
const HEADER_BYTES: Field = Field { offset: 6, width: 2 };
const ENTRIES_BYTES: Field = Field { offset: 8, width: 8 };
const MIN_HEADER_BYTES: usize = 16;
const FAT_BINARY_MAGIC: usize = 0xba55_ed50;
const FAT_BINARY_ALIGNMENT: usize = 8;

// The header of one entry in a fat binary. The entry's code follows it.
const ENTRY_KIND: Field = Field { offset: 0, width: 2 };
const ENTRY_HEADER_BYTES: Field = Field { offset: 4, width: 4 };
const ENTRY_CODE_BYTES: Field = Field { offset: 8, width: 8 };
const ENTRY_CAPABILITY: Field = Field { offset: 28, width: 4 };
/// The other kinds of entry hold PTX or other intermediate code.
const MACHINE_CODE: usize = 2;

impl Field {
    fn read(&self, header: &[u8]) -> Option<usize> {
        let bytes = header.get(self.offset..self.offset + self.width)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }
}

fn section(elf: &[u8], name: &str) -> Option<Range<usize>> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(elf).ok()?;
    let header = file.section_header_by_name(name).ok()??;
    Some(header.sh_offset as usize..(header.sh_offset + header.sh_size) as usize)
}

/// Keeps only the machine code that runs on GPUs with these compute `capabilities`. Returns `None`
/// if the file does not have the expected format.
pub fn keep_only(elf: &mut [u8], capabilities: &[u32]) -> Option<()> {
    // This section is needed only to link other device code against the library's.
    if let Some(relocatable) = section(elf, "__nv_relfatbin") {
        prune_section(elf.get_mut(relocatable)?, &[])?;
    }
    let loadable = section(elf, ".nv_fatbin")?;
    prune_section(elf.get_mut(loadable)?, capabilities)
}

/// A section is a sequence of fat binaries with padding between them.
fn prune_section(mut rest: &mut [u8], capabilities: &[u32]) -> Option<()> {
    while rest.len() >= MIN_HEADER_BYTES {
        if MAGIC.read(rest)? != FAT_BINARY_MAGIC {
            rest = &mut rest[FAT_BINARY_ALIGNMENT..];
            continue;
        }
        let mut position = HEADER_BYTES.read(rest)?;
        let end = position + ENTRIES_BYTES.read(rest)?;
        while position < end {
            position += prune_entry(rest.get_mut(position..)?, capabilities)?;
        }
        rest = rest.get_mut(end.max(FAT_BINARY_ALIGNMENT)..)?;
    }
    Some(())
}

/// Prunes the entry at the start of `entry`, and returns its length, which is never 0.
fn prune_entry(entry: &mut [u8], capabilities: &[u32]) -> Option<usize> {
    let code_start = ENTRY_HEADER_BYTES.read(entry)?.max(1);
    let code_end = code_start + ENTRY_CODE_BYTES.read(entry)?;
    // Machine code also runs on later GPUs with the same major version.
    let built_for = ENTRY_CAPABILITY.read(entry)?;
    let supported = built_for..=built_for / 10 * 10 + 9;
    let is_wanted = capabilities.iter().any(|&wanted| supported.contains(&(wanted as usize)));
    if ENTRY_KIND.read(entry)? != MACHINE_CODE || !is_wanted {
        entry.get_mut(code_start..code_end)?.fill(0);
    }
    Some(code_end)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A fat binary. Each entry has a kind, a capability, and eight bytes of code or of zeros.
    fn fat_binary(entries: &[(u16, u32, bool)]) -> Vec<u8> {
        let mut bytes = [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0].to_vec();
        bytes.extend((entries.len() as u64 * 72).to_le_bytes());
        for &(kind, capability, has_code) in entries {
            let mut entry = [0; 72];
            entry[..2].copy_from_slice(&kind.to_le_bytes());
            entry[ENTRY_HEADER_BYTES.offset] = 64;
            entry[ENTRY_CODE_BYTES.offset] = 8;
            entry[28..32].copy_from_slice(&capability.to_le_bytes());
            entry[64..].fill(if has_code { 0xcc } else { 0 });
            bytes.extend(entry);
        }
        bytes
    }

    #[test]
    fn only_machine_code_for_the_chosen_cards_is_left() {
        let kept = [(2, 75, false), (2, 80, true), (2, 89, false), (2, 90, true), (1, 90, false)];
        let section =
            |entries: &[_]| [fat_binary(entries), vec![0; 8], fat_binary(entries)].concat();
        let mut bytes = section(&kept.map(|(kind, capability, _)| (kind, capability, true)));
        prune_section(&mut bytes, &[86, 90]).unwrap();
        assert_eq!(bytes, section(&kept));
    }

    #[test]
    fn a_file_with_no_gpu_code_is_not_understood() {
        let mut program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
        assert!(section(&program, ".text").is_some());
        assert_eq!(keep_only(&mut program, &[90]), None);
    }
}
