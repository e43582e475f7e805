//! Return codes and C integers.

use bench_core::{Error, Result};
use mpi::ffi;
use std::ffi::c_int;

// SAFETY: these match `constants.c`, whose functions only return a handle.
unsafe extern "C" {
    pub safe fn farside_mpi_char() -> ffi::MPI_Datatype;
    pub safe fn farside_mpi_signed_char() -> ffi::MPI_Datatype;
    pub safe fn farside_mpi_replace() -> ffi::MPI_Op;
    pub safe fn farside_mpi_no_op() -> ffi::MPI_Op;
    pub safe static farside_mpi_lock_shared: c_int;
    pub safe static farside_mpi_lock_exclusive: c_int;
    safe static farside_mpi_max_error_string: c_int;
}

/// Calls an MPI function and turns its return code into a `Result`. Use it inside `unsafe`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match mpi::ffi::$function($($argument),*) {
            0 => Ok(()),
            code => Err($crate::call::failure(stringify!($function), code)),
        }
    };
}
pub(crate) use call;

/// The library's own words for a return code.
#[cold]
#[inline(never)]
pub(crate) fn failure(function: &str, code: c_int) -> Error {
    let (mut text, mut length) = (vec![0u8; farside_mpi_max_error_string as usize], 0);
    // SAFETY: the buffer has the length that the standard requires.
    unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut length) };
    let text = String::from_utf8_lossy(&text[..length as usize]);
    let words: Vec<_> = text.split_whitespace().collect();
    Error::system(format!("{function} failed: {}", words.join(" ")))
}

/// A count, rank or displacement as the C type that MPI takes.
pub(crate) fn fit<T: TryFrom<usize>>(value: usize) -> Result<T> {
    T::try_from(value).map_err(|_| {
        Error::system(format!("{value} does not fit MPI's {}-bit integer", 8 * size_of::<T>()))
    })
}
