//! What every row and list must hold, and the first that does not.

use crate::backend::Link;
use bench_core::Result;
use gpu_kernels::gin::{BufferRole, LoopArgs, Pick};
use one_sided::pattern::split_mix;

/// One rank's buffer, in one round.
pub struct Rows<'a> {
    pub link: &'a dyn Link,
    pub args: &'a LoopArgs,
    pub round: u64,
    pub tick: &'a dyn Fn(),
}

/// A list as the kernels read it.
pub fn list_words(list: &[Pick]) -> Vec<u32> {
    [list.len() as u32, 0]
        .into_iter()
        .chain(list.iter().flat_map(|it| [it.index, it.expert]))
        .collect()
}

impl Rows<'_> {
    /// A token's numbers lie between 2^-31 and 2 in size, so that no sum of them is out of range.
    pub fn token(&self, rank: u32, token: u32) -> Vec<u32> {
        let mut state =
            split_mix(&mut (self.round << 56 ^ u64::from(rank) << 32 ^ u64::from(token)));
        (0..self.args.size / 4)
            .map(|_| split_mix(&mut state) as u32 & 0xbfff_bfff | 0x3000_3000)
            .collect()
    }

    pub fn write(&self, offset: u64, words: &[u32]) -> Result<()> {
        (self.tick)();
        self.link.write(
            BufferRole::Local,
            offset,
            &Vec::from_iter(words.iter().flat_map(|it| it.to_ne_bytes())),
        )
    }

    pub fn write_tokens(&self) -> Result<()> {
        let LoopArgs { experts, size, rank, .. } = *self.args;
        let place = |token| experts.source + u64::from(token) * size;
        (0..experts.tokens).try_for_each(|token| self.write(place(token), &self.token(rank, token)))
    }

    /// From the first list to the `place`th.
    pub fn list_offset(&self, place: usize) -> u64 {
        place as u64 * (1 + u64::from(self.args.experts.capacity)) * size_of::<Pick>() as u64
    }

    pub fn compare(
        &self,
        offset: u64,
        words: &[u32],
        name: impl Fn() -> String,
    ) -> Result<Option<String>> {
        let mut found = vec![0; 4 * words.len()];
        self.link.read(BufferRole::Exposed, offset, &mut found)?;
        (self.tick)();
        let expected = words.iter().flat_map(|word| word.to_ne_bytes());
        let wrong =
            expected.zip(found).enumerate().find(|(_, (expected, found))| expected != found);
        Ok(wrong.map(|(at, (expected, found))| {
            format!(
                "in {} (round {}), the first bad byte is byte {at}: expected {expected:#04x}, found {found:#04x}",
                name(),
                self.round
            )
        }))
    }

    /// `received` has the lists that this rank must have got, for each origin and block.
    pub fn after_dispatch(&self, received: &[Vec<Pick>]) -> Result<Option<String>> {
        let LoopArgs { experts, size, blocks, .. } = *self.args;
        for (place, list) in received.iter().enumerate() {
            let (origin, start) =
                (place as u32 / blocks, place as u64 * u64::from(experts.capacity));
            let name = || format!("the list of tokens that rank {origin} dispatched");
            let of_list =
                self.compare(experts.received + self.list_offset(place), &list_words(list), name);
            let of_rows = (start..).zip(list).map(|(row, &Pick { index, expert })| {
                let token = index / experts.top_k;
                let name =
                    || format!("token {token} of rank {origin}, as dispatched to expert {expert}");
                self.compare(experts.inbox + row * size, &self.token(origin, token), name)
            });
            if let Some(fault) = [of_list].into_iter().chain(of_rows).find_map(Result::transpose) {
                return fault.map(Some);
            }
        }
        Ok(None)
    }

    /// `sent` has this rank's own lists. The experts return their rows as they came.
    pub fn after_combine(&self, sent: &[Vec<Pick>]) -> Result<Option<String>> {
        let LoopArgs { experts, size, blocks, rank, .. } = *self.args;
        let picks = (0..)
            .zip(sent)
            .flat_map(|(place, list)| list.iter().map(move |it| (place / blocks, it)));
        let of_rows = picks.map(|(holder, &Pick { index, expert }): (u32, _)| {
            let token = index / experts.top_k;
            let name = || format!("token {token}, as returned by expert {expert} on rank {holder}");
            self.compare(experts.returned + u64::from(index) * size, &self.token(rank, token), name)
        });
        let of_sums = (0..experts.tokens).map(|token| {
            let sums = self.token(rank, token).into_iter().map(|word| summed(word, experts.top_k));
            let name = || format!("the combined token {token}");
            self.compare(experts.combined + u64::from(token) * size, &Vec::from_iter(sums), name)
        });
        of_rows.chain(of_sums).find_map(Result::transpose).transpose()
    }
}

/// The weighted sums of `top_k` copies of a word's two numbers.
fn summed(word: u32, top_k: u32) -> u32 {
    let sum = |bits| {
        (1..=top_k).fold(0.0, |sum, k| sum + k as f32 / 32.0 * f32::from_bits(bits)).to_bits()
    };
    sum(word << 16) >> 16 | sum(word & 0xffff_0000) & 0xffff_0000
}
