//! This module calls the typed functions that pass one element by value.
//!
//! A value is held as the bits of the element, in the low bytes of a `u64`. Each call converts it to
//! the C type, because integers and floats are passed in different registers.

use super::element_type::{ElementType, TypeClass};
use super::functions::UntypedFunction;
use super::routine::Routine;
use crate::calls::AtomicOperands;
use crate::ffi;
use std::ffi::{c_char, c_int, c_void};

/// Casts a function to the signature that the arguments and the result type give, and calls it. If
/// the context is not `None`, it is the first argument. This needs an `unsafe` block around it.
macro_rules! call_as {
    ($function:expr, $context:expr, ($($argument:ident: $type:ty),*) -> $result:ty) => {{
        let context: Option<ffi::shmem_ctx_t> = $context;
        match context {
            Some(context) => {
                let function = std::mem::transmute::<
                    UntypedFunction,
                    unsafe extern "C" fn(ffi::shmem_ctx_t, $($type),*) -> $result,
                >($function);
                function(context, $($argument),*)
            }
            None => {
                let function = std::mem::transmute::<
                    UntypedFunction,
                    unsafe extern "C" fn($($type),*) -> $result,
                >($function);
                function($($argument),*)
            }
        }
    }};
}
pub(super) use call_as;

trait Scalar: Copy {
    fn from_word(bits: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! implement_for_integers {
    ($($integer:ty),*) => {$(
        impl Scalar for $integer {
            fn from_word(bits: u64) -> Self {
                bits as Self
            }

            fn to_word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
implement_for_integers!(i8, u8, i16, u16, i32, u32, i64, u64);

impl Scalar for f32 {
    fn from_word(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    fn to_word(self) -> u64 {
        self.to_bits().into()
    }
}

impl Scalar for f64 {
    fn from_word(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn to_word(self) -> u64 {
        self.to_bits()
    }
}

/// The signature of a function, with the arguments that follow the element's address.
#[derive(Clone, Copy)]
pub(super) enum ScalarCall {
    Remote { routine: Routine, operands: AtomicOperands, pe: c_int },
    WaitUntil { comparison: c_int, value: u64 },
    Test { comparison: c_int, value: u64 },
}

/// Makes the call, and returns the function's result, or 0 if it has none.
///
/// # Safety
/// `function` must be the library's function for this call and element type, and must take a context
/// exactly if one is given. `address` must be an aligned symmetric element, and this thread must be
/// allowed to make the call.
pub(super) unsafe fn call_scalar(
    element_type: ElementType,
    function: UntypedFunction,
    context: Option<ffi::shmem_ctx_t>,
    address: *mut c_void,
    call: ScalarCall,
) -> u64 {
    let call_with_type = match (element_type.class(), element_type.size()) {
        (TypeClass::Char, 1) => call_typed::<c_char>,
        (TypeClass::Signed, 1) => call_typed::<i8>,
        (TypeClass::Signed, 2) => call_typed::<i16>,
        (TypeClass::Signed, 4) => call_typed::<i32>,
        (TypeClass::Signed, 8) => call_typed::<i64>,
        (TypeClass::Unsigned, 1) => call_typed::<u8>,
        (TypeClass::Unsigned, 2) => call_typed::<u16>,
        (TypeClass::Unsigned, 4) => call_typed::<u32>,
        (TypeClass::Unsigned, 8) => call_typed::<u64>,
        (TypeClass::Float, 4) => call_typed::<f32>,
        (TypeClass::Float, 8) => call_typed::<f64>,
        _ => panic!("no function passes a {} by value", element_type.c_type()),
    };
    // SAFETY: the type matches the function, and the caller guarantees the rest.
    unsafe { call_with_type(function, context, address, call) }
}

/// # Safety
/// As for `call_scalar`, and `T` must be the function's element type.
unsafe fn call_typed<T: Scalar>(
    function: UntypedFunction,
    context: Option<ffi::shmem_ctx_t>,
    address: *mut c_void,
    call: ScalarCall,
) -> u64 {
    let address = address.cast::<T>();
    // SAFETY: each arm uses the signature that the standard gives its functions.
    unsafe {
        match call {
            ScalarCall::Remote { routine, operands, pe } => {
                call_remote(function, context, address, routine, operands, pe)
            }
            ScalarCall::WaitUntil { comparison, value } => {
                let value = T::from_word(value);
                call_as!(function, context, (address: *mut T, comparison: c_int, value: T) -> ());
                0
            }
            ScalarCall::Test { comparison, value } => {
                let value = T::from_word(value);
                let answer = call_as!(
                    function, context, (address: *mut T, comparison: c_int, value: T) -> c_int
                );
                u64::from(answer != 0)
            }
        }
    }
}

/// # Safety
/// As for `call_typed`.
unsafe fn call_remote<T: Scalar>(
    function: UntypedFunction,
    context: Option<ffi::shmem_ctx_t>,
    address: *mut T,
    routine: Routine,
    operands: AtomicOperands,
    pe: c_int,
) -> u64 {
    use Routine::*;
    let value = T::from_word(operands.value);
    let expected = T::from_word(operands.expected);
    // SAFETY: each arm uses the signature that the standard gives its routines.
    unsafe {
        match routine {
            Inc => {
                call_as!(function, context, (address: *mut T, pe: c_int) -> ());
                0
            }
            P | Set | Add | And | Or | Xor => {
                call_as!(function, context, (address: *mut T, value: T, pe: c_int) -> ());
                0
            }
            G | Fetch | FetchInc => {
                call_as!(function, context, (address: *mut T, pe: c_int) -> T).to_word()
            }
            Swap | FetchAdd | FetchAnd | FetchOr | FetchXor => {
                call_as!(function, context, (address: *mut T, value: T, pe: c_int) -> T).to_word()
            }
            CompareSwap => {
                let fetched = call_as!(
                    function, context, (address: *mut T, expected: T, value: T, pe: c_int) -> T
                );
                fetched.to_word()
            }
            Put | PutNbi | Get | GetNbi | Iput | Iget => {
                panic!("{routine:?} takes a count, and not one value")
            }
        }
    }
}
