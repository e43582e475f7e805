//! This module lists the types that appear in the names of OpenSHMEM's routines, and which routines
//! exist for each.

use super::routine::Routine::{self, *};
use TypeClass::{Char, Float, Signed, Unsigned, Untyped};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeClass {
    Signed,
    Unsigned,
    /// Plain `char`, whose sign depends on the processor.
    Char,
    Float,
    /// A size without a type, as in `shmem_put32` and `shmem_putmem`.
    Untyped,
}

/// The part of a routine's name that gives the type: a type's name, a number of bits, or `mem`.
///
/// The name selects a function, and the class and size select the signature that it is called with.
/// They must match, so the only values are those in [`Self::ALL`]:
///
/// ```compile_fail,E0616
/// let mut element_type = shmem_runtime::typed::ElementType::ALL[0];
/// element_type.name = "char";
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementType {
    name: &'static str,
    c_type: &'static str,
    class: TypeClass,
    size: usize,
}

impl ElementType {
    pub const LONG: Self = Self::new("long", "long", Signed, 8);

    pub const ALL: [Self; 30] = [
        Self::LONG,
        Self::new("ulong", "unsigned long", Unsigned, 8),
        Self::new("int", "int", Signed, 4),
        Self::new("uint", "unsigned", Unsigned, 4),
        Self::new("longlong", "long long", Signed, 8),
        Self::new("ulonglong", "unsigned long long", Unsigned, 8),
        Self::new("short", "short", Signed, 2),
        Self::new("ushort", "unsigned short", Unsigned, 2),
        Self::new("char", "char", Char, 1),
        Self::new("schar", "signed char", Signed, 1),
        Self::new("uchar", "unsigned char", Unsigned, 1),
        Self::new("int8", "int8_t", Signed, 1),
        Self::new("int16", "int16_t", Signed, 2),
        Self::new("int32", "int32_t", Signed, 4),
        Self::new("int64", "int64_t", Signed, 8),
        Self::new("uint8", "uint8_t", Unsigned, 1),
        Self::new("uint16", "uint16_t", Unsigned, 2),
        Self::new("uint32", "uint32_t", Unsigned, 4),
        Self::new("uint64", "uint64_t", Unsigned, 8),
        Self::new("size", "size_t", Unsigned, 8),
        Self::new("ptrdiff", "ptrdiff_t", Signed, 8),
        Self::new("float", "float", Float, 4),
        Self::new("double", "double", Float, 8),
        Self::new("longdouble", "long double", Float, 16),
        Self::new("mem", "unsigned char", Untyped, 1),
        Self::new("8", "uint8_t", Untyped, 1),
        Self::new("16", "uint16_t", Untyped, 2),
        Self::new("32", "uint32_t", Untyped, 4),
        Self::new("64", "uint64_t", Untyped, 8),
        Self::new("128", "double _Complex", Untyped, 16),
    ];

    const fn new(name: &'static str, c_type: &'static str, class: TypeClass, size: usize) -> Self {
        Self { name, c_type, class, size }
    }

    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The type in C. For an untyped routine it is some type of the right size.
    pub const fn c_type(self) -> &'static str {
        self.c_type
    }

    pub const fn class(self) -> TypeClass {
        self.class
    }

    pub const fn size(self) -> usize {
        self.size
    }

    pub fn is_typed(self) -> bool {
        self.class != Untyped
    }

    /// Whether this is one of the standard's atomic integer types.
    fn is_atomic_integer(self) -> bool {
        matches!(self.class, Signed | Unsigned) && self.size >= 4
    }

    /// Whether OpenSHMEM 1.4 has `wait_until` and `test` for this type.
    pub fn has_wait(self) -> bool {
        self.is_atomic_integer() || matches!(self.name, "short" | "ushort")
    }

    /// Whether OpenSHMEM 1.4 has the routine for this type. Routines that pass a `long double` by
    /// value are left out, because Rust cannot call them.
    pub fn has_routine(self, routine: Routine) -> bool {
        match routine {
            Put | PutNbi | Get | GetNbi => true,
            Iput | Iget => self.name != "mem",
            P | G => self.is_typed() && self.size <= 8,
            Fetch | Set | Swap => {
                self.is_atomic_integer() || matches!(self.name, "float" | "double")
            }
            CompareSwap | FetchInc | Inc | FetchAdd | Add => self.is_atomic_integer(),
            FetchAnd | And | FetchOr | Or | FetchXor | Xor => matches!(
                self.name,
                "uint" | "ulong" | "ulonglong" | "int32" | "int64" | "uint32" | "uint64"
            ),
        }
    }

    /// The name of the C function, such as `shmem_ctx_int_put` or `shmem_put32_nbi`.
    pub fn function_name(self, routine: Routine, takes_context: bool) -> String {
        let prefix = if takes_context { "shmem_ctx_" } else { "shmem_" };
        let type_name = self.name;
        let routine = routine.generic_name();
        if self.is_typed() {
            return format!("{prefix}{type_name}_{routine}");
        }
        match routine.strip_suffix("_nbi") {
            Some(stem) => format!("{prefix}{stem}{type_name}_nbi"),
            None => format!("{prefix}{routine}{type_name}"),
        }
    }
}
