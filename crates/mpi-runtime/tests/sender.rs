//! These tests check that safe code cannot free or access a buffer that MPI may still be using.
//! They run on a single rank that puts into its own window, so they need no launcher. MPI can be
//! started only once in a process, so one test function runs them all.

use bench_core::Runtime;
use mpi_runtime::{BufferAccess, Buffers, Communicator, Completion, Datatype, Destination};
use mpi_runtime::{LocalBuffer, MemorySource, Messages, Mpi, Op, Reduce, Sender, ThreadLevel};
use mpi_runtime::{TypeLayout, Window, WindowKind, WindowMemory};
use std::panic::{AssertUnwindSafe, catch_unwind};

const BYTES: usize = 64;

#[test]
fn a_sender_never_exposes_buffers_that_are_in_flight() {
    let mpi = Mpi::init(ThreadLevel::Single).unwrap();
    let memory = WindowMemory::new(WindowKind::Allocate, BYTES).unwrap();
    let window = Window::new(&Communicator::world(&mpi), memory, [&[], &[]]).unwrap();
    window.epochs().lock_all().unwrap();

    a_completed_send_keeps_its_buffers(&window);
    a_panic_while_messages_are_in_flight_leaks_the_buffers(&window);
    waiting_for_requests_of_a_plain_put_is_refused_before_it_is_issued(&window);
    a_datatype_that_reaches_below_the_buffer_is_refused(&window);

    window.epochs().unlock_all().unwrap();
    window.free().unwrap();
    mpi.finish();
}

fn a_completed_send_keeps_its_buffers(window: &Window) {
    let mut buffers = put_buffers();
    let mut sender = sender(window, &mut buffers, puts(contiguous_bytes(8)));
    sender.send(&window.epochs(), Completion::Flush).unwrap();
    drop(sender);
    assert!(buffers.get_mut(LocalBuffer::Origin).is_some());
}

fn a_panic_while_messages_are_in_flight_leaks_the_buffers(window: &Window) {
    let mut buffers = put_buffers();
    assert!(panics(|| {
        let mut sender = sender(window, &mut buffers, puts(contiguous_bytes(8)));
        let work = || panic!("the overlapped work failed");
        let _ = sender.send_overlapped(&window.epochs(), work, Completion::Flush);
    }));
    assert!(buffers.get_mut(LocalBuffer::Origin).is_none());
}

fn waiting_for_requests_of_a_plain_put_is_refused_before_it_is_issued(window: &Window) {
    let mut buffers = put_buffers();
    let origin = buffers.get_mut(LocalBuffer::Origin).unwrap();
    origin.write(0, &u64::MAX.to_ne_bytes());
    assert!(panics(|| {
        let mut sender = sender(window, &mut buffers, puts(contiguous_bytes(8)));
        let _ = sender.send_and_wait_for_requests(&window.epochs());
    }));
    window.epochs().flush(0).unwrap();
    let first_word = window.words().unwrap()[0].load(std::sync::atomic::Ordering::Relaxed);
    assert_ne!(first_word, u64::MAX);
}

/// The second message would fit, but the second block of the first lies before the buffer.
fn a_datatype_that_reaches_below_the_buffer_is_refused(window: &Window) {
    let layout = TypeLayout::Vector { count: 2, block: 4, stride: -8 };
    let origin = BufferAccess { layout, count: 1, ..contiguous_bytes(8) };
    let mut buffers = put_buffers();
    assert!(panics(|| drop(sender(window, &mut buffers, puts(origin)))));
}

fn panics(body: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

fn put_buffers() -> Buffers<'static> {
    Buffers::new(Op::Put, MemorySource::Host, BYTES).unwrap()
}

fn contiguous_bytes(count: usize) -> BufferAccess {
    let layout = TypeLayout::Element;
    BufferAccess { layout, count, start: 0, message_stride: 16, call_stride: 0 }
}

/// Describes two puts of 8 bytes.
fn puts(origin: BufferAccess) -> Messages<'static> {
    Messages {
        op: Op::Put,
        reduce: Reduce::Replace,
        datatype: Datatype::Char,
        count: 2,
        calls_per_message: 1,
        origin,
        result: contiguous_bytes(8),
        target: contiguous_bytes(8),
        packing: None,
    }
}

fn sender<'a>(
    window: &'a Window,
    buffers: &'a mut Buffers<'static>,
    messages: Messages<'a>,
) -> Sender<'a, 'static> {
    let own_rank = Destination { rank: 0, local_offset: 0, remote_offset: 0 };
    Sender::new(window, buffers, messages, [own_rank].into_iter()).unwrap()
}
