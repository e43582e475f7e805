//! Confirms that a timed launch moved its rows, and that no launch wrote past them.
//!
//! A sentinel is a word at either end of a row that the launch is about to write. It is cleared
//! beforehand, and no token has a word of 0.

use super::check::Rows;
use bench_core::Result;
use gpu_kernels::gin::{Loop, LoopArgs, Pick};
use one_sided::GUARD_BYTES;

/// The most rows that have sentinels in one launch. The next batch has them in others.
const MOST_ROWS: usize = 16;

const GUARD: u32 = 0xc7c7_c7c7;

pub struct Sentinels<'a> {
    pub rows: &'a Rows<'a>,
    /// This rank's lists for each rank and block, and theirs for it.
    pub sent: &'a [Vec<Pick>],
    pub received: &'a [Vec<Pick>],
}

/// A row of this rank's buffer, and the token that a launch must leave in it.
struct Row {
    offset: u64,
    owner: u32,
    token: u32,
}

impl Sentinels<'_> {
    /// The rows that have sentinels in one phase of a batch.
    fn chosen(&self, phase: Loop, batch: usize) -> impl Iterator<Item = Row> {
        let LoopArgs { experts, size, blocks, rank, .. } = *self.rows.args;
        let mut all = Vec::new();
        let lists = if phase == Loop::Dispatch { self.received } else { self.sent };
        for (place, list) in lists.iter().enumerate() {
            for (slot, pick) in list.iter().enumerate() {
                let token = pick.index / experts.top_k;
                all.push(if phase == Loop::Dispatch {
                    Row { offset: self.inbox(place, slot), owner: place as u32 / blocks, token }
                } else {
                    Row {
                        offset: experts.returned + u64::from(pick.index) * size,
                        owner: rank,
                        token,
                    }
                });
            }
        }
        let step = all.len().div_ceil(MOST_ROWS).max(1);
        all.into_iter().skip(batch % step).step_by(step)
    }

    /// Where a row of the `place`th list that this rank receives lies.
    fn inbox(&self, place: usize, slot: usize) -> u64 {
        let LoopArgs { experts, size, .. } = *self.rows.args;
        experts.inbox + (place as u64 * u64::from(experts.capacity) + slot as u64) * size
    }

    pub fn write(&self, phase: Loop, batch: usize) -> Result<()> {
        for row in self.chosen(phase, batch) {
            self.rows.write(row.offset, &[0])?;
            self.rows.write(row.offset + self.rows.args.size - 4, &[0])?;
        }
        Ok(())
    }

    pub fn first_fault(&self, phase: Loop, batch: usize) -> Result<Option<String>> {
        let how = if phase == Loop::Dispatch { "dispatched" } else { "returned" };
        for Row { offset, owner, token } in self.chosen(phase, batch) {
            let words = self.rows.token(owner, token);
            for index in [0, words.len() - 1] {
                let name = || format!("word {index} of token {token} of rank {owner}, as {how}");
                let place = offset + 4 * index as u64;
                if let Some(fault) = self.rows.compare(place, &[words[index]], name)? {
                    return Ok(Some(format!("after timed batch {batch}, {fault}")));
                }
            }
        }
        Ok(None)
    }

    /// A guard begins the first unused row of each list that does not fill its room.
    fn guards(&self) -> impl Iterator<Item = u64> {
        let capacity = self.rows.args.experts.capacity as usize;
        let with_room = self.received.iter().enumerate().filter(move |it| it.1.len() < capacity);
        with_room.map(|(place, list)| self.inbox(place, list.len()))
    }

    fn guard_words(&self) -> Vec<u32> {
        vec![GUARD; GUARD_BYTES.min(self.rows.args.size as usize) / 4]
    }

    pub fn write_guards(&self) -> Result<()> {
        self.guards().try_for_each(|offset| self.rows.write(offset, &self.guard_words()))
    }

    pub fn fault_in_guards(&self) -> Result<Option<String>> {
        let name = || "the guard after the last token that a rank dispatched".to_owned();
        let compare = |offset| self.rows.compare(offset, &self.guard_words(), name).transpose();
        self.guards().find_map(compare).transpose()
    }
}
