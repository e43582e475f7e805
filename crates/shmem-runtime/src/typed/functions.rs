//! This module looks up OpenSHMEM's typed functions by name.

use super::element_type::ElementType;
use super::routine::Routine;
use crate::ffi;
use bench_core::{Error, Result};
use std::collections::HashMap;
use std::ffi::{c_int, c_long};

/// The context that the routines are called with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum ContextKind {
    /// The functions that take no context argument.
    None,
    /// `SHMEM_CTX_DEFAULT`.
    Default,
    /// One context for each thread, created with no options.
    Created,
    /// The same with `SHMEM_CTX_SERIALIZED`.
    Serialized,
    /// The same with `SHMEM_CTX_PRIVATE`.
    Private,
}

impl ContextKind {
    pub fn is_created(self) -> bool {
        self.creation_options().is_some()
    }

    /// The argument of `shmem_ctx_create`, for a kind that is created.
    pub(super) fn creation_options(self) -> Option<c_long> {
        match self {
            Self::None | Self::Default => None,
            Self::Created => Some(0),
            Self::Serialized => Some(ffi::farside_shmem_ctx_serialized),
            Self::Private => Some(ffi::farside_shmem_ctx_private),
        }
    }
}

/// The comparison of `wait_until` and `test`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Comparison {
    Eq,
    Ne,
    Gt,
    Ge,
    Lt,
    Le,
}

impl Comparison {
    pub(super) fn constant(self) -> c_int {
        match self {
            Self::Eq => ffi::farside_shmem_cmp_eq,
            Self::Ne => ffi::farside_shmem_cmp_ne,
            Self::Gt => ffi::farside_shmem_cmp_gt,
            Self::Ge => ffi::farside_shmem_cmp_ge,
            Self::Lt => ffi::farside_shmem_cmp_lt,
            Self::Le => ffi::farside_shmem_cmp_le,
        }
    }
}

/// A typed function, without its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Routine(Routine),
    WaitUntil,
    Test,
}

impl Function {
    /// The function's name in C.
    pub fn name(self, element_type: ElementType, context: ContextKind) -> String {
        match self {
            Self::Routine(routine) => {
                element_type.function_name(routine, context != ContextKind::None)
            }
            Self::WaitUntil => format!("shmem_{}_wait_until", element_type.name()),
            Self::Test => format!("shmem_{}_test", element_type.name()),
        }
    }
}

/// The address of a function. It must be cast to the function's real signature before it is called.
pub(super) type UntypedFunction = unsafe extern "C" fn();

/// The library's functions for one element type and one kind of context.
pub struct FunctionTable {
    pub(super) element_type: ElementType,
    pub(super) context: ContextKind,
    addresses: HashMap<Function, UntypedFunction>,
}

impl FunctionTable {
    /// Returns an `Unsupported` error if the library lacks one of the functions. Panics if the
    /// standard does not define one for this type.
    pub fn find(
        element_type: ElementType,
        context: ContextKind,
        functions: impl Iterator<Item = Function>,
    ) -> Result<Self> {
        let program = libloading::os::unix::Library::this();
        let mut addresses = HashMap::new();
        for function in functions {
            let name = function.name(element_type, context);
            let is_in_standard = match function {
                Function::Routine(routine) => element_type.has_routine(routine),
                Function::WaitUntil | Function::Test => element_type.has_wait(),
            };
            assert!(is_in_standard, "the standard has no {name}");
            // SAFETY: the symbol is a function, and it is cast to its real signature before a call.
            let Ok(address) = (unsafe { program.get::<UntypedFunction>(name.as_bytes()) }) else {
                return Err(Error::unsupported("the library lacks the routine for this type"));
            };
            addresses.insert(function, *address);
        }
        Ok(Self { element_type, context, addresses })
    }

    pub(super) fn address(&self, function: Function) -> UntypedFunction {
        *self.addresses.get(&function).expect("the function was passed to FunctionTable::find")
    }
}
