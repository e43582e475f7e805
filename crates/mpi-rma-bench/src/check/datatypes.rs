//! This module lists the predefined MPI datatypes for C that the check tests.

use checker::script::{Class, Class::*, Element};
use clap::builder::PossibleValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PredefinedType {
    /// The type's name on the command line.
    spelling: &'static str,
    /// The type's name in MPI, without the prefix `MPI_`.
    mpi_name: &'static str,
    pub element: Element,
}

const fn datatype(
    spelling: &'static str,
    mpi_name: &'static str,
    c_type: &'static str,
    class: Class,
    width: usize,
) -> PredefinedType {
    PredefinedType { spelling, mpi_name, element: Element::new(c_type, class, width) }
}

pub const INT: PredefinedType = datatype("int", "INT", "int", Signed, 4);

const ALL: &[PredefinedType] = &[
    INT,
    datatype("unsigned", "UNSIGNED", "unsigned", Unsigned, 4),
    datatype("long", "LONG", "long", Signed, 8),
    datatype("ulong", "UNSIGNED_LONG", "unsigned long", Unsigned, 8),
    datatype("longlong", "LONG_LONG", "long long", Signed, 8),
    datatype("ulonglong", "UNSIGNED_LONG_LONG", "unsigned long long", Unsigned, 8),
    datatype("short", "SHORT", "short", Signed, 2),
    datatype("ushort", "UNSIGNED_SHORT", "unsigned short", Unsigned, 2),
    datatype("schar", "SIGNED_CHAR", "signed char", Signed, 1),
    datatype("uchar", "UNSIGNED_CHAR", "unsigned char", Unsigned, 1),
    datatype("int8", "INT8_T", "int8_t", Signed, 1),
    datatype("int16", "INT16_T", "int16_t", Signed, 2),
    datatype("int32", "INT32_T", "int32_t", Signed, 4),
    datatype("int64", "INT64_T", "int64_t", Signed, 8),
    datatype("uint8", "UINT8_T", "uint8_t", Unsigned, 1),
    datatype("uint16", "UINT16_T", "uint16_t", Unsigned, 2),
    datatype("uint32", "UINT32_T", "uint32_t", Unsigned, 4),
    datatype("uint64", "UINT64_T", "uint64_t", Unsigned, 8),
    datatype("aint", "AINT", "MPI_Aint", Signed, 8),
    datatype("char", "CHAR", "char", Char, 1),
    datatype("byte", "BYTE", "unsigned char", Byte, 1),
    datatype("bool", "C_BOOL", "_Bool", Bool, 1),
    datatype("float", "FLOAT", "float", Float, 4),
    datatype("double", "DOUBLE", "double", Float, 8),
    datatype("longdouble", "LONG_DOUBLE", "long double", Float, 16),
    datatype("float_complex", "C_FLOAT_COMPLEX", "float _Complex", Complex, 4),
    datatype("double_complex", "C_DOUBLE_COMPLEX", "double _Complex", Complex, 8),
    datatype("2int", "2INT", "int", IntegerPair, 4),
    datatype("short_int", "SHORT_INT", "short", IntegerPair, 2),
    datatype("long_int", "LONG_INT", "long", IntegerPair, 8),
    datatype("float_int", "FLOAT_INT", "float", FloatPair, 4),
    datatype("double_int", "DOUBLE_INT", "double", FloatPair, 8),
];

impl PredefinedType {
    pub fn name(self) -> String {
        format!("MPI_{}", self.mpi_name)
    }

    /// MPI defines no logical reductions for the integer types that C shares with Fortran.
    pub fn is_multi_language(self) -> bool {
        self.spelling == "aint"
    }

    pub fn supports_compare_and_swap(self) -> bool {
        self.element.is_integer() || matches!(self.element.class, Byte | Bool)
    }

    /// A pair with padding is not contiguous, although it is predefined.
    pub fn has_padding(self) -> bool {
        self.element.is_pair() && self.element.width != size_of::<std::ffi::c_int>()
    }

    /// Whether the tests of several operations use this type. They use one type from each group that
    /// libraries treat alike.
    pub fn is_representative(self) -> bool {
        ["int", "int8", "int16", "int64", "uint64", "float", "double"].contains(&self.spelling)
    }
}

impl clap::ValueEnum for PredefinedType {
    fn value_variants<'a>() -> &'a [Self] {
        ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.spelling))
    }
}
