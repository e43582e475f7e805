//! This module creates MPI datatypes, and computes which bytes of a buffer each one accesses.

use crate::Mpi;
use crate::call::{all_to_c, call, check_thread, constants, to_c};
use bench_core::strided::{Strided, WORD_BYTES};
use bench_core::{Error, Result};
use mpi::ffi;
use std::ffi::{CString, c_int};
use std::marker::PhantomData;
use std::ops::Range;

/// The predefined datatypes that timed operations use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Datatype {
    Char,
    Int32,
    Int64,
    Float,
    #[value(skip)]
    SignedChar,
    #[value(skip)]
    Byte,
    #[value(skip)]
    Int,
}

impl Datatype {
    pub fn bytes(self) -> usize {
        match self {
            Self::Char | Self::SignedChar | Self::Byte => 1,
            Self::Int32 | Self::Float => 4,
            Self::Int => size_of::<c_int>(),
            Self::Int64 => 8,
        }
    }

    pub(crate) fn raw(self) -> ffi::MPI_Datatype {
        let name = match self {
            Self::Char => c"MPI_CHAR",
            Self::Int32 => c"MPI_INT32_T",
            Self::Int64 => c"MPI_INT64_T",
            Self::Float => c"MPI_FLOAT",
            Self::SignedChar => c"MPI_SIGNED_CHAR",
            Self::Byte => c"MPI_BYTE",
            Self::Int => c"MPI_INT",
        };
        // SAFETY: the function only reads the name.
        unsafe { constants::farside_mpi_datatype(name.as_ptr()) }
    }
}

/// A run of adjacent elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: usize,
    pub length: usize,
}

/// Describes a derived datatype by its MPI constructor. Every number counts elements, not bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeLayout {
    /// The element type itself, with no derived type.
    Element,
    /// `MPI_Type_contiguous`. The count may exceed the range of an `int`.
    Contiguous { count: usize },
    /// `MPI_Type_vector`. A negative stride puts each block below the previous one.
    Vector { count: usize, block: usize, stride: isize },
    /// `MPI_Type_indexed`.
    Indexed(Vec<Block>),
    /// `MPI_Type_create_subarray` in C order. Each array gives rows and then columns.
    Subarray { sizes: [usize; 2], subsizes: [usize; 2], starts: [usize; 2] },
    /// `MPI_Type_create_struct`, with one field for each block.
    Struct(Vec<Block>),
    /// `MPI_Type_create_resized` of one block, so that instances start `extent` elements apart.
    Resized { block: usize, extent: usize },
}

/// A datatype that is ready for use. A derived type is committed when it is created and freed when
/// it is dropped. MPI lets operations that are in flight finish with a freed type.
pub struct CommittedType<'mpi> {
    pub(crate) raw: ffi::MPI_Datatype,
    /// The predefined type of the elements.
    pub(crate) element: ffi::MPI_Datatype,
    is_derived: bool,
    /// The bytes of data in one instance.
    size: usize,
    /// The bytes from one instance to the next.
    extent: isize,
    /// The offsets from the lowest byte of an instance to its highest.
    true_bounds: Range<isize>,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: a handle is not tied to a thread, and every method that calls MPI checks the thread.
unsafe impl Send for CommittedType<'_> {}
// SAFETY: as above.
unsafe impl Sync for CommittedType<'_> {}

impl<'mpi> CommittedType<'mpi> {
    /// Looks up a predefined type by its C name, such as `MPI_INT32_T`. If the library lacks the
    /// type, the error is `Unsupported`.
    pub fn named(_: &'mpi Mpi, name: &str) -> Result<Self> {
        let c_name = CString::new(name).unwrap_or_default();
        // SAFETY: the function only reads the name.
        let raw = unsafe { constants::farside_mpi_datatype(c_name.as_ptr()) };
        // SAFETY: the static is a constant.
        if raw == unsafe { ffi::RSMPI_DATATYPE_NULL } {
            return Err(Error::unsupported(format!("this MPI has no {name}")));
        }
        Self::from_element(raw, &TypeLayout::Element)
    }

    /// Creates a type that has the same predefined element type as this one, in another layout.
    pub fn with_layout(&self, layout: &TypeLayout) -> Result<Self> {
        Self::from_element(self.element, layout)
    }

    /// `element` must be predefined. The caller must choose a lifetime during which MPI is running.
    pub(crate) fn from_element(element: ffi::MPI_Datatype, layout: &TypeLayout) -> Result<Self> {
        check_thread();
        Self::commit(construct(element, layout)?, element, *layout != TypeLayout::Element)
    }

    /// Returns the count and the datatype with which one call moves the 64-bit words of `shape`.
    /// The caller must choose a lifetime during which MPI is running.
    pub(crate) fn for_words(shape: Strided) -> Result<(c_int, Self)> {
        // SAFETY: the static is a constant.
        let word = unsafe { ffi::RSMPI_UINT64_T };
        if shape.is_one_row() {
            return Ok((to_c(shape.row_length)?, Self::from_element(word, &TypeLayout::Element)?));
        }
        let Strided { row_length, rows, planes, .. } = shape;
        let plane = TypeLayout::Vector {
            count: rows.count,
            block: row_length,
            stride: rows.stride as isize,
        };
        let plane = Self::from_element(word, &plane)?;
        if planes.count == 1 {
            return Ok((1, plane));
        }
        let mut raw = word;
        let stride = to_c(planes.stride.saturating_mul(WORD_BYTES))?;
        // SAFETY: the type of a plane is valid, and the call writes only to its last argument.
        unsafe {
            call!(MPI_Type_create_hvector(to_c(planes.count)?, 1, stride, plane.raw, &mut raw))
        }?;
        Ok((1, Self::commit(raw, word, true)?))
    }

    fn commit(
        mut raw: ffi::MPI_Datatype,
        element: ffi::MPI_Datatype,
        is_derived: bool,
    ) -> Result<Self> {
        let mut size = 0;
        let mut true_lower_bound = 0;
        let mut true_extent = 0;
        // SAFETY: the handle is valid, and each call writes only to the variables that it is given.
        unsafe {
            if is_derived {
                call!(MPI_Type_commit(&mut raw))?;
            }
            call!(MPI_Type_size_x(raw, &mut size))?;
            call!(MPI_Type_get_true_extent(raw, &mut true_lower_bound, &mut true_extent))?;
        }
        Ok(Self {
            raw,
            element,
            is_derived,
            size: size as usize,
            extent: extent_of(raw)?,
            true_bounds: to_isize(true_lower_bound)..to_isize(true_lower_bound + true_extent),
            _mpi: PhantomData,
        })
    }

    /// Returns the bytes of data in one instance, without its gaps.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Returns whether `count` instances that start at `offset` lie in a buffer of `buffer_bytes`.
    pub fn fits(&self, count: usize, offset: usize, buffer_bytes: usize) -> bool {
        let accessed = self.accessed_range(count);
        let starts_inside = offset.checked_add_signed(accessed.start).is_some();
        let end = offset.checked_add_signed(accessed.end);
        starts_inside && end.is_some_and(|end| end <= buffer_bytes)
    }

    /// Returns the byte offsets, relative to the buffer argument, that `count` instances span.
    fn accessed_range(&self, count: usize) -> Range<isize> {
        if count == 0 || self.size == 0 {
            return 0..0;
        }
        let last_index = isize::try_from(count - 1).unwrap_or(isize::MAX);
        let last_offset = last_index.saturating_mul(self.extent);
        self.true_bounds.start..self.true_bounds.end.saturating_add(last_offset)
    }
}

impl Drop for CommittedType<'_> {
    fn drop(&mut self) {
        if self.is_derived {
            check_thread();
            // SAFETY: the handle is not used again. The call is not collective.
            unsafe { ffi::MPI_Type_free(&mut self.raw) };
        }
    }
}

fn extent_of(raw: ffi::MPI_Datatype) -> Result<isize> {
    let mut lower_bound = 0;
    let mut extent = 0;
    // SAFETY: the handle is valid, and the call writes only to the two variables.
    unsafe { call!(MPI_Type_get_extent(raw, &mut lower_bound, &mut extent)) }?;
    Ok(to_isize(extent))
}

/// Libraries define `MPI_Aint` as different integer types, all as wide as a pointer.
fn to_isize(bytes: ffi::MPI_Aint) -> isize {
    bytes as _
}

/// Calls the constructor that `layout` names. The new type is not yet committed.
fn construct(element: ffi::MPI_Datatype, layout: &TypeLayout) -> Result<ffi::MPI_Datatype> {
    let element_bytes = extent_of(element)? as usize;
    let mut new_type = element;
    let out = &raw mut new_type;
    // SAFETY: each list has the length given, and each call writes only to its last argument.
    unsafe {
        match layout {
            TypeLayout::Element => {}
            // A count beyond an `int` becomes a struct of whole chunks and a remainder. The chunks
            // need a type of their own, because Open MPI 4 merges adjacent fields of one type and
            // keeps their total length in an `int`.
            TypeLayout::Contiguous { count } if *count > c_int::MAX as usize => {
                const CHUNK: usize = 1 << 30;
                let mut chunk = construct(element, &TypeLayout::Contiguous { count: CHUNK })?;
                let remainder = count % CHUNK;
                let lengths = all_to_c([count / CHUNK, remainder])?;
                let offsets = all_to_c([0, (count - remainder).saturating_mul(element_bytes)])?;
                let types = [chunk, element];
                call!(MPI_Type_create_struct(
                    2,
                    lengths.as_ptr(),
                    offsets.as_ptr(),
                    types.as_ptr(),
                    out
                ))?;
                call!(MPI_Type_free(&mut chunk))?;
            }
            TypeLayout::Contiguous { count } => {
                call!(MPI_Type_contiguous(to_c(*count)?, element, out))?;
            }
            TypeLayout::Vector { count, block, stride } => {
                let stride = to_c::<c_int>(stride.unsigned_abs())? * stride.signum() as c_int;
                call!(MPI_Type_vector(to_c(*count)?, to_c(*block)?, stride, element, out))?;
            }
            TypeLayout::Indexed(blocks) => {
                let count = to_c(blocks.len())?;
                let lengths = all_to_c(blocks.iter().map(|block| block.length))?;
                let starts = all_to_c(blocks.iter().map(|block| block.start))?;
                call!(MPI_Type_indexed(count, lengths.as_ptr(), starts.as_ptr(), element, out))?;
            }
            TypeLayout::Subarray { sizes, subsizes, starts } => {
                let sizes = all_to_c(*sizes)?;
                let subsizes = all_to_c(*subsizes)?;
                let starts = all_to_c(*starts)?;
                call!(MPI_Type_create_subarray(
                    2,
                    sizes.as_ptr(),
                    subsizes.as_ptr(),
                    starts.as_ptr(),
                    constants::farside_mpi_order_c,
                    element,
                    out
                ))?;
            }
            TypeLayout::Struct(blocks) => {
                let lengths = all_to_c(blocks.iter().map(|block| block.length))?;
                let offsets =
                    all_to_c(blocks.iter().map(|block| block.start.saturating_mul(element_bytes)))?;
                let types = vec![element; blocks.len()];
                call!(MPI_Type_create_struct(
                    to_c(blocks.len())?,
                    lengths.as_ptr(),
                    offsets.as_ptr(),
                    types.as_ptr(),
                    out
                ))?;
            }
            TypeLayout::Resized { block, extent } => {
                let extent_bytes = to_c(extent.saturating_mul(element_bytes))?;
                let mut block_type = element;
                call!(MPI_Type_contiguous(to_c(*block)?, element, &mut block_type))?;
                call!(MPI_Type_create_resized(block_type, 0, extent_bytes, out))?;
                call!(MPI_Type_free(&mut block_type))?;
            }
        }
    }
    Ok(new_type)
}
