//! These tests run the stencil on threads, with a method whose synchronisation can be left out.

use super::*;
use crate::halo::extents::Extents;
use crate::halo::grid::{Grid, balanced};
use crate::halo::layout::Layout;
use crate::halo::{Exchange, Staging};
use itertools::iproduct;
use std::sync::{Barrier, Mutex};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    /// A rank does not wait for its neighbours' data.
    NoWait,
    /// Data goes to the face with the sender's number, and not to the opposite face.
    SwappedFaces,
}

struct Mailboxes<'a> {
    halo: &'a Halo,
    memory: [Vec<Cell<u64>>; COPIES],
    /// The last message for each rank, copy and face.
    boxes: &'a [[[Mutex<Vec<u64>>; 6]; COPIES]],
    barrier: &'a Barrier,
    flaw: Flaw,
}

impl HaloTransport for Mailboxes<'_> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        &self.memory[copy]
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn close(self, _: Step) -> Result<()> {
        Ok(())
    }
}

impl Exchange for &Mailboxes<'_> {
    fn start(&self, step: Step) -> Result<()> {
        for neighbour in &self.halo.neighbours {
            let is_swapped = self.flaw == Flaw::SwappedFaces;
            let face = if is_swapped { neighbour.own_number } else { neighbour.remote_number };
            let words =
                neighbour.own.outgoing.indices().map(|word| self.memory[step.copy()][word].get());
            *self.boxes[neighbour.rank][step.copy()][face].lock().unwrap() = words.collect();
        }
        Ok(())
    }

    fn finish(&self, step: Step) -> Result<()> {
        if self.flaw != Flaw::NoWait {
            self.barrier.wait();
        }
        for neighbour in &self.halo.neighbours {
            let message =
                self.boxes[self.halo.rank][step.copy()][neighbour.own_number].lock().unwrap();
            for (word, &value) in neighbour.own.incoming.indices().zip(message.iter()) {
                self.memory[step.copy()][word].set(value);
            }
        }
        Ok(())
    }
}

fn errors(grid: Grid, layout: &Layout, flaw: Flaw) -> Vec<String> {
    let ranks = grid.extents.product();
    let boxes = &Vec::from_iter((0..ranks).map(|_| Default::default()));
    let barrier = &Barrier::new(ranks);
    let run_rank = |rank| {
        let halo = &Halo::new(rank, grid, layout.clone(), true, Duration::ZERO);
        let memory = std::array::from_fn(|_| vec![Cell::new(UNSET); layout.words]);
        let transport = Mailboxes { halo, memory, boxes, barrier, flaw };
        run_stencil(halo, &transport, &mut { Step::FIRST }, &|| ()).unwrap()
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..ranks).map(|rank| scope.spawn(move || run_rank(rank))));
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    })
}

fn layouts(dims: usize) -> [Layout; 3] {
    let mut lengths = [1; 3];
    lengths[..dims].copy_from_slice(&[5, 2, 3][..dims]);
    let extents = Extents { dims, lengths };
    [
        Layout::of_faces(dims, 3),
        Layout::of_box(extents, 1, Staging::InPlace),
        Layout::of_box(extents, 2, Staging::Packed),
    ]
}

#[test]
fn a_correct_exchange_gives_the_serial_answer_on_every_grid() {
    for (ranks, dims, is_periodic) in iproduct!([1, 2, 3, 6, 12, 23], 1..=3, [true, false]) {
        let grid = Grid { extents: balanced(ranks, dims), is_periodic };
        for layout in layouts(dims) {
            assert_eq!(errors(grid, &layout, Flaw::None), [""; 0], "{grid:?}");
        }
    }
}

#[test]
fn a_missing_wait_or_a_swap_of_faces_is_found() {
    for (flaw, dims) in iproduct!([Flaw::NoWait, Flaw::SwappedFaces], 1..=3) {
        let grid = Grid { extents: balanced(2, dims), is_periodic: true };
        for layout in layouts(dims) {
            let errors = errors(grid, &layout, flaw);
            assert!(errors[0].contains("differs from the serial answer: on face "), "{errors:?}");
        }
    }
}
