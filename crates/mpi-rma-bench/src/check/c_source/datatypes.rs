//! This module prints the C statements that create a derived datatype. A reproducer keeps its types in
//! the array `types`, so that it can free them all at once.

use mpi_runtime::{Block, TypeLayout};

pub const FREE_TYPES: &str = "while (type_count) MPI_Type_free(&types[--type_count]);";

const NEW_TYPE: &str = "&types[type_count]";

/// Returns statements that create and commit a type, and assign it to `variable`. Returns `None` if
/// the layout needs no derived type.
pub fn create_type(layout: &TypeLayout, element: &str, variable: &str) -> Option<String> {
    let constructor = constructor(layout, element)?;
    Some(format!("{constructor}\nMPI_Type_commit({NEW_TYPE});\n{variable} = types[type_count++];"))
}

fn constructor(layout: &TypeLayout, element: &str) -> Option<String> {
    let statements = match layout {
        TypeLayout::Element => return None,
        TypeLayout::Contiguous { count } => {
            format!("MPI_Type_contiguous({count}, {element}, {NEW_TYPE});")
        }
        TypeLayout::Vector { count, block, stride } => {
            format!("MPI_Type_vector({count}, {block}, {stride}, {element}, {NEW_TYPE});")
        }
        TypeLayout::Indexed(blocks) => {
            let count = blocks.len();
            let length = blocks[0].length;
            let start = block_start(blocks);
            format!(
                "{{
    int lengths[{count}];
    int starts[{count}];
    for (int i = 0; i < {count}; i++) lengths[i] = {length}, starts[i] = {start};
    MPI_Type_indexed({count}, lengths, starts, {element}, {NEW_TYPE});
}}"
            )
        }
        TypeLayout::Struct(blocks) => {
            let count = blocks.len();
            let length = blocks[0].length;
            let start = block_start(blocks);
            format!(
                "{{
    int lengths[{count}];
    MPI_Aint starts[{count}];
    MPI_Datatype fields[{count}];
    for (int i = 0; i < {count}; i++) lengths[i] = {length}, starts[i] = ({start}) * sizeof(T), fields[i] = {element};
    MPI_Type_create_struct({count}, lengths, starts, fields, {NEW_TYPE});
}}"
            )
        }
        TypeLayout::Subarray { sizes, subsizes, starts } => {
            let literal = |[rows, columns]: &[usize; 2]| format!("(int[]){{{rows}, {columns}}}");
            let arrays = [sizes, subsizes, starts].map(literal).join(", ");
            format!("MPI_Type_create_subarray(2, {arrays}, MPI_ORDER_C, {element}, {NEW_TYPE});")
        }
        TypeLayout::Resized { block, extent } => format!(
            "{{
    MPI_Datatype block;
    MPI_Type_contiguous({block}, {element}, &block);
    MPI_Type_create_resized(block, 0, {extent} * sizeof(T), {NEW_TYPE});
    MPI_Type_free(&block);
}}"
        ),
    };
    Some(statements)
}

/// Returns a C expression for the start of block `i`. A script's blocks are always evenly spaced.
fn block_start(blocks: &[Block]) -> String {
    let first = blocks[0].start;
    let stride = blocks.get(1).map_or(0, |second| second.start - first);
    format!("{first} + i * {stride}")
}
