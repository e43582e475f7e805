//! Describes strided buffers, and packs and unpacks their payload.

/// The layout of a payload that is divided into equal blocks, with a gap after each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spacing {
    /// Bytes in a block.
    pub block: usize,
    /// Bytes from the start of one block to the start of the next.
    pub stride: usize,
}

impl Spacing {
    pub const CONTIGUOUS: Self = Self { block: 1, stride: 1 };

    pub fn has_gaps(self) -> bool {
        self.stride > self.block
    }

    /// The offset in the buffer of a byte of the payload. For a whole number of blocks, this is
    /// also the length of buffer that so much payload needs.
    pub fn offset_of(self, payload_byte: usize) -> usize {
        let block_offset = (payload_byte / self.block).saturating_mul(self.stride);
        block_offset.saturating_add(payload_byte % self.block)
    }

    /// How many bytes of payload lie before an offset in the buffer.
    pub fn payload_before(self, offset: usize) -> usize {
        offset / self.stride * self.block + (offset % self.stride).min(self.block)
    }

    /// Unpacks `payload` into `chunk`, which is the part of a buffer that begins at
    /// `chunk_offset`. The chunk may begin or end inside a block.
    pub(crate) fn unpack_chunk(self, chunk: &mut [u8], chunk_offset: usize, mut payload: &[u8]) {
        let mut payload_byte = self.payload_before(chunk_offset);
        while !payload.is_empty() {
            let left_in_block = self.block - payload_byte % self.block;
            let (bytes, rest) = payload.split_at(left_in_block.min(payload.len()));
            let start = self.offset_of(payload_byte) - chunk_offset;
            chunk[start..][..bytes.len()].copy_from_slice(bytes);
            payload_byte += bytes.len();
            payload = rest;
        }
    }

    /// Fills `packed` from the blocks at the start of `strided`.
    pub fn pack(self, packed: &mut [u8], strided: &[u8]) {
        copy_blocks(packed, self.block, strided, self.stride, self.block);
    }

    /// Copies `packed` into the blocks at the start of `strided`.
    pub fn unpack(self, strided: &mut [u8], packed: &[u8]) {
        let last_gap = self.stride - self.block;
        let strided = &mut strided[..self.offset_of(packed.len()) - last_gap];
        copy_blocks(strided, self.stride, packed, self.block, self.block);
    }
}

/// Fills every block of `to` with the same block of `from`.
///
/// An application that packs manually knows the size of its elements at compile time, and does not
/// call `memcpy` for each. The usual sizes therefore have loops of their own.
fn copy_blocks(to: &mut [u8], to_stride: usize, from: &[u8], from_stride: usize, block: usize) {
    match block {
        1 => copy_blocks_of::<1>(to, to_stride, from, from_stride, block),
        2 => copy_blocks_of::<2>(to, to_stride, from, from_stride, block),
        4 => copy_blocks_of::<4>(to, to_stride, from, from_stride, block),
        8 => copy_blocks_of::<8>(to, to_stride, from, from_stride, block),
        16 => copy_blocks_of::<16>(to, to_stride, from, from_stride, block),
        _ => copy_blocks_of::<ANY_SIZE>(to, to_stride, from, from_stride, block),
    }
}

/// Tells `copy_blocks_of` to take the size of a block from its argument.
const ANY_SIZE: usize = 0;

#[inline(never)]
fn copy_blocks_of<const BYTES: usize>(
    to: &mut [u8],
    to_stride: usize,
    from: &[u8],
    from_stride: usize,
    block: usize,
) {
    let bytes = if BYTES == ANY_SIZE { block } else { BYTES };
    for index in 0..to.len().div_ceil(to_stride) {
        to[index * to_stride..][..bytes].copy_from_slice(&from[index * from_stride..][..bytes]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn unpacking_any_chunk_agrees_with_unpacking_the_whole_buffer() {
        let payload = Vec::from_iter(1..=48);
        for (block, stride) in [(1, 1), (1, 3), (3, 7), (4, 4), (8, 16), (16, 17), (48, 50)] {
            let spacing = Spacing { block, stride };
            let mut whole = vec![0; spacing.offset_of(48)];
            spacing.unpack(&mut whole, &payload);
            assert!((0..48).all(|byte| whole[spacing.offset_of(byte)] == payload[byte]));

            let mut packed = [0; 48];
            spacing.pack(&mut packed, &whole);
            assert_eq!(packed[..], payload);

            for (start, end) in (0..=whole.len()).tuple_combinations() {
                let mut chunk = vec![0; end - start];
                let in_chunk = spacing.payload_before(start)..spacing.payload_before(end);
                spacing.unpack_chunk(&mut chunk, start, &payload[in_chunk]);
                assert_eq!(chunk, whole[start..end], "{spacing:?} {start}..{end}");
            }
        }
    }
}
