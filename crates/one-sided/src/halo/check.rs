//! Checks a method by running a stencil on it for several steps.
//!
//! A missing synchronisation goes unnoticed while the ranks keep in step. So in each step of the
//! check, every other rank pauses, either before it writes its boundary or before it reads its ghost
//! cells. As soon as a step ends, a rank copies its ghost cells and overwrites its boundary, with no
//! library call in between.

use super::grid::face_name;
use super::layout::{COPIES, FLAG_WORDS};
use super::stencil::{SerialAnswer, Stencil};
use super::step::{Step, StepCells};
use super::{Halo, HaloTransport};
use bench_core::strided::{Strided, StridedWords};
use bench_core::{Rank, Result};
use std::cell::Cell;
use std::time::Duration;

/// There is a step for each combination of the three choices in `Schedule`.
const STEPS: usize = 8;

const PAUSE: Duration = Duration::from_micros(300);

/// What a ghost cell holds until its data arrives.
const UNSET: u64 = 0xc7c7_c7c7_c7c7_c7c7;

/// What a boundary holds between steps.
const OVERWRITTEN: u64 = 0xdede_dede_dede_dede;

/// The memory is written and read in pieces of this many words, between reports to the watchdog.
const WORDS_PER_TICK: usize = 1 << 20;

/// What one rank does in one step of the check.
struct Schedule {
    pauses_before_writing: bool,
    pauses_before_reading: bool,
    /// Whichever of the two comes second gives late data some time, so each comes first in turn.
    overwrites_before_reading: bool,
}

impl Schedule {
    fn new(halo: &Halo, index: usize) -> Self {
        let coordinates = halo.grid.coordinates(halo.rank);
        let pauses = (coordinates.iter().sum::<usize>() + index).is_multiple_of(2);
        let is_early_pause = index & 2 == 0;
        Self {
            pauses_before_writing: pauses && is_early_pause,
            pauses_before_reading: pauses && !is_early_pause,
            overwrites_before_reading: index & 4 != 0,
        }
    }
}

/// The value of a word that is neither a flag nor part of a face. No two are equal, so a transfer
/// that is too long changes the word after its destination.
fn guard_value(halo: &Halo, word: usize) -> u64 {
    !(((halo.rank as u64) << 40) | word as u64)
}

/// Clears the flags, and gives every other word its known value.
pub fn initialise(halo: &Halo, transport: &impl HaloTransport, rank: &Rank) {
    for copy in 0..COPIES {
        let memory = transport.memory(copy);
        memory[..FLAG_WORDS].iter().for_each(|flag| flag.set(0));
        for word in words_after_flags(memory, rank) {
            memory[word].set(guard_value(halo, word));
        }
        set_faces(halo, memory, |_| UNSET);
    }
}

/// The indices of the words. The iterator also reports progress to the watchdog.
fn words_after_flags(memory: &[Cell<u64>], rank: &Rank) -> impl Iterator<Item = usize> {
    (FLAG_WORDS..memory.len()).inspect(move |word| {
        if word.is_multiple_of(WORDS_PER_TICK) {
            rank.tick();
        }
    })
}

/// Sets each word that an exchange may write or read to the `value` of its index.
fn set_faces(halo: &Halo, memory: &[Cell<u64>], value: impl Fn(usize) -> u64) {
    for face in halo.neighbours.iter().map(|neighbour| neighbour.own) {
        for part in [face.boundary, face.ghost, face.outgoing, face.incoming] {
            part.indices().for_each(|word| memory[word].set(value(word)));
        }
    }
}

/// Collective. Runs the check from `next_step` on, and describes the first error on this rank.
pub fn run(
    halo: &Halo,
    transport: &impl HaloTransport,
    next_step: &mut Step,
    rank: &Rank,
) -> Result<Option<String>> {
    let error = run_stencil(halo, transport, next_step, &rank.progress_reporter())?;
    // A buggy library may still be delivering. Nothing must arrive while the faces are erased.
    rank.team.barrier();
    let stray_write =
        (0..COPIES).find_map(|copy| find_stray_write(halo, transport.memory(copy), rank));
    rank.team.barrier();
    Ok(error.or(stray_write))
}

fn run_stencil(
    halo: &Halo,
    transport: &impl HaloTransport,
    next_step: &mut Step,
    tick: &impl Fn(),
) -> Result<Option<String>> {
    let new_stencil = |&array| Stencil::new(halo, array, next_step.0, STEPS, tick);
    let mut stencils = Vec::from_iter(halo.layout.arrays.iter().map(new_stencil));
    let cells = StepCells::of_each_copy(halo, transport);
    let calls = transport.exchange()?;
    let mut first_error = None;
    for index in 0..STEPS {
        let step = *next_step;
        *next_step = step.next();
        let schedule = Schedule::new(halo, index);
        let memory = transport.memory(step.copy());

        pause_if(schedule.pauses_before_writing);
        write_boundary(halo, &stencils, memory);
        cells[step.copy()].exchange(&calls, step, || ())?;
        if schedule.overwrites_before_reading {
            overwrite_boundary(halo, memory);
        }
        pause_if(schedule.pauses_before_reading);
        take_ghosts(halo, &mut stencils, memory);
        overwrite_boundary(halo, memory);

        for (array, stencil) in stencils.iter_mut().enumerate() {
            let before = stencil.serial.clone();
            if !stencil.advance(tick) && first_error.is_none() {
                let cause = describe_wrong_ghost(halo, array, stencil, &before);
                let number = index + 1;
                first_error = Some(format!(
                    "step {number} of the stencil differs from the serial answer: {cause}"
                ));
            }
        }
    }
    Ok(first_error)
}

fn pause_if(condition: bool) {
    if condition {
        std::thread::sleep(PAUSE);
    }
}

fn write_boundary(halo: &Halo, stencils: &[Stencil], memory: &[Cell<u64>]) {
    for face in halo.neighbours.iter().map(|neighbour| neighbour.own) {
        let Stencil { array, cells, .. } = &stencils[face.array];
        face.boundary.indices().for_each(|word| memory[word].set(cells[word - array.start]));
    }
}

fn overwrite_boundary(halo: &Halo, memory: &[Cell<u64>]) {
    for face in halo.neighbours.iter().map(|neighbour| neighbour.own) {
        fill(memory, [face.outgoing, face.boundary], OVERWRITTEN);
    }
}

/// Copies the ghost cells into the stencils, and then erases them.
fn take_ghosts(halo: &Halo, stencils: &mut [Stencil], memory: &[Cell<u64>]) {
    for face in halo.neighbours.iter().map(|neighbour| neighbour.own) {
        let Stencil { array, cells, .. } = &mut stencils[face.array];
        face.ghost.indices().for_each(|word| cells[word - array.start] = memory[word].get());
        fill(memory, [face.incoming, face.ghost], UNSET);
    }
}

fn fill<const N: usize>(memory: &[Cell<u64>], parts: [Strided; N], value: u64) {
    for part in parts {
        StridedWords::new(memory, part).fill(value);
    }
}

/// `before` is the serial answer before the step that went wrong.
fn describe_wrong_ghost(
    halo: &Halo,
    array: usize,
    stencil: &Stencil,
    before: &SerialAnswer,
) -> String {
    for neighbour in halo.neighbours.iter().filter(|neighbour| neighbour.own.array == array) {
        for (cell, word) in neighbour.own.ghost.indices().enumerate() {
            let offset = word - stencil.array.start;
            let found = stencil.previous_cell(offset);
            let expected = before.at_offset(offset);
            if found == expected {
                continue;
            }
            let explanation = match found {
                UNSET => ", as if it had not arrived",
                OVERWRITTEN => ", as if that rank's boundary was read before or after its step",
                _ => "",
            };
            return format!(
                "on face {}, from rank {}, the first bad ghost cell is cell {cell}: expected \
                 {expected:#018x}, found {found:#018x}{explanation}",
                face_name(neighbour.own_number),
                neighbour.rank,
            );
        }
    }
    unreachable!("the stencil gives the serial answer if its ghost cells are right")
}

/// Describes the first word outside the flags and faces that has changed. It also erases the faces.
fn find_stray_write(halo: &Halo, memory: &[Cell<u64>], rank: &Rank) -> Option<String> {
    set_faces(halo, memory, |word| guard_value(halo, word));
    let changed =
        words_after_flags(memory, rank).find(|&word| memory[word].get() != guard_value(halo, word));
    set_faces(halo, memory, |_| UNSET);
    changed.map(|word| {
        let found = memory[word].get();
        format!(
            "the exchange wrote outside the ghost cells: word {word} of the memory holds {found:#018x}"
        )
    })
}

#[cfg(test)]
mod tests;
