//! This module translates a `Burst`, which is independent of MPI, into the arguments of MPI calls.
//!
//! A *burst* is the messages between two synchronisations. A buffer's *shape* is the kind of its
//! datatype, such as a vector, and its *spacing* is its block length and stride. With *manual
//! packing*, the benchmark uses no derived datatype. It copies the blocks itself, or sends each in
//! its own call.

use crate::axes::{DATATYPE, OP};
use crate::timed_loop::IntegerTypes;
use bench_core::Params;
use mpi_runtime::{Block, BufferAccess, Datatype, Messages, Op, Packing, Reduce, TypeLayout};
use one_sided::shapes::{Shape, shapes};
use one_sided::{Buffer, Burst, Operation, Update};

pub fn describe_messages<'a>(
    params: &Params,
    integer_types: IntegerTypes,
    burst: &'a Burst,
) -> Messages<'a> {
    let op = params.get(&OP);
    let datatype = element_type(params, integer_types, burst.operation);
    let [origin, result, target] = shapes(params, op.without_request() == Op::Get);
    let packs = burst.manual_pack && burst.packs;
    Messages {
        op,
        reduce: reduction(burst.operation.update),
        datatype,
        count: burst.messages,
        calls_per_message: burst.calls_per_message(),
        origin: buffer_access(burst, Buffer::Origin, origin, datatype),
        result: buffer_access(burst, Buffer::Result, result, datatype),
        target: buffer_access(burst, Buffer::Target, target, datatype),
        packing: if packs { Some(Box::new(ManualPacking(burst))) } else { None },
    }
}

fn reduction(update: Update) -> Reduce {
    match update {
        Update::None => Reduce::NoOp,
        Update::Add | Update::AddFloats => Reduce::Sum,
        _ => Reduce::Replace,
    }
}

fn element_type(params: &Params, integer_types: IntegerTypes, operation: Operation) -> Datatype {
    let is_arithmetic = params.get(&OP) == Op::Cas || reduction(operation.update) == Reduce::Sum;
    match operation.element {
        1 if is_arithmetic => integer_types.arithmetic_byte,
        1 => integer_types.moved_byte,
        4 if params.get(&DATATYPE) == Datatype::Float => Datatype::Float,
        4 => integer_types.four_bytes,
        _ => Datatype::Int64,
    }
}

fn buffer_access(burst: &Burst, buffer: Buffer, shape: Shape, datatype: Datatype) -> BufferAccess {
    let element_bytes = datatype.bytes();
    assert!(burst.size.is_multiple_of(element_bytes), "a message has whole elements");
    let elements = burst.size / burst.calls_per_message() / element_bytes;
    let spacing = burst.spacings[buffer as usize];
    // With manual packing the program steps over the gaps, so MPI sees only contiguous data.
    let shape = if burst.manual_pack { Shape::Contiguous } else { shape };
    let layout =
        type_layout(shape, elements, spacing.block / element_bytes, spacing.stride / element_bytes);
    let offsets = burst.call_offsets(buffer);
    BufferAccess {
        count: if layout == TypeLayout::Element { elements } else { 1 },
        layout,
        start: offsets.start,
        message_stride: offsets.stride,
        call_stride: offsets.call_stride,
    }
}

/// Returns a derived type of which one instance holds all `elements`, or `Element` if no derived
/// type is needed. `block` and `stride` count elements.
fn type_layout(shape: Shape, elements: usize, block: usize, stride: usize) -> TypeLayout {
    let count = elements / block.max(1);
    let blocks =
        || (0..count).map(|index| Block { start: index * stride, length: block }).collect();
    match shape {
        Shape::Contiguous if elements <= i32::MAX as usize => TypeLayout::Element,
        Shape::Contiguous => TypeLayout::Contiguous { count: elements },
        Shape::Vector => TypeLayout::Vector { count, block, stride: stride as isize },
        Shape::Indexed => TypeLayout::Indexed(blocks()),
        Shape::Subarray => TypeLayout::Subarray {
            sizes: [count, stride],
            subsizes: [count, block],
            starts: [0, 0],
        },
        Shape::Struct => TypeLayout::Struct(blocks()),
    }
}

struct ManualPacking<'a>(&'a Burst);

impl Packing for ManualPacking<'_> {
    fn pack(&self, origin: &mut [u8], local_offset: usize) {
        self.0.pack(origin, local_offset);
    }

    fn unpack(&self, result: &mut [u8], local_offset: usize) {
        self.0.unpack(result, local_offset);
    }
}
