//! This module describes the C types that a library moves, and converts their values to and from
//! bytes.

use super::scalar::{Encoding, Scalar};

/// The size of the `int` that holds a pair's index.
const INDEX_BYTES: usize = 4;

/// A `float` represents every integer of up to this many bits exactly.
const EXACT_FLOAT_BITS: usize = 24;

/// The value of an element. All values in a script are integers, so floating-point sums are exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Number {
    pub first: i128,
    /// The imaginary part of a complex number, or the index of a pair. Otherwise it is zero.
    pub second: i128,
}

impl Number {
    pub fn real(first: i128) -> Self {
        Self { first, second: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    Complex,
    Bool,
    /// Plain `char`, which is signed on some processors and unsigned on others.
    Char,
    /// Raw bytes, on which only bitwise reductions are defined.
    Byte,
    /// An integer and an `int` index, for `MPI_MINLOC` and `MPI_MAXLOC`.
    IntegerPair,
    /// A floating-point number and an `int` index.
    FloatPair,
}

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    /// The type's name in C. For a pair, it is the type of the first member.
    pub c_type: &'static str,
    pub class: Class,
    /// The size in bytes. For a pair or a complex number, it is the size of the first part.
    pub width: usize,
}

impl Element {
    pub const fn new(c_type: &'static str, class: Class, width: usize) -> Self {
        Self { c_type, class, width }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    pub fn is_pair(self) -> bool {
        matches!(self.class, Class::IntegerPair | Class::FloatPair)
    }

    pub(super) fn has_two_parts(self) -> bool {
        self.is_pair() || self.class == Class::Complex
    }

    pub(crate) fn is_floating(self) -> bool {
        matches!(self.class, Class::Float | Class::Complex | Class::FloatPair)
    }

    pub(crate) fn is_signed(self) -> bool {
        self.is_floating() || matches!(self.class, Class::Signed | Class::IntegerPair)
    }

    /// Returns C's `sizeof`, which includes padding.
    pub fn size(self) -> usize {
        match self.second_part() {
            Some(second) => 2 * second.offset,
            None => self.width,
        }
    }

    /// Returns a value up to which the type can count in steps of 1, whatever its class.
    pub(super) fn max_exact_count(self) -> usize {
        let bits = (8 * self.width - 1).min(EXACT_FLOAT_BITS);
        (1 << bits) - 1
    }

    fn first_part(self) -> Scalar {
        let encoding = if self.is_floating() {
            Encoding::Float
        } else if self.is_signed() {
            Encoding::Signed
        } else {
            Encoding::Unsigned
        };
        Scalar { offset: 0, width: self.width, encoding }
    }

    fn second_part(self) -> Option<Scalar> {
        if self.is_pair() {
            let offset = self.width.max(INDEX_BYTES);
            Some(Scalar { offset, width: INDEX_BYTES, encoding: Encoding::Signed })
        } else if self.class == Class::Complex {
            Some(Scalar { offset: self.width, ..self.first_part() })
        } else {
            None
        }
    }

    pub(super) fn encode(self, number: Number, bytes: &mut [u8]) {
        self.first_part().encode(number.first, bytes);
        if let Some(part) = self.second_part() {
            part.encode(number.second, bytes);
        }
    }

    pub(super) fn decode(self, bytes: &[u8]) -> Number {
        Number {
            first: self.first_part().decode(bytes),
            second: self.second_part().map_or(0, |part| part.decode(bytes)),
        }
    }

    /// Compares two elements, and ignores their padding.
    pub(super) fn are_equal(self, left: &[u8], right: &[u8]) -> bool {
        let is_equal = |part: Scalar| part.bits(left) == part.bits(right);
        left == right || (is_equal(self.first_part()) && self.second_part().is_none_or(is_equal))
    }

    /// Formats an element for a message. The bytes may be garbage.
    pub(super) fn format(self, bytes: &[u8]) -> String {
        let first = self.first_part().format(bytes);
        match self.second_part() {
            Some(part) => format!("({first}, {})", part.format(bytes)),
            None => first,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::scalar::IS_X87;

    #[test]
    fn values_are_encoded_as_c_encodes_them() {
        let long_double_minus_three: &[u8] = if IS_X87 {
            &[0, 0, 0, 0, 0, 0, 0, 0xc0, 0, 0xc0, 0, 0, 0, 0, 0, 0]
        } else {
            &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0xc0]
        };
        for (class, width, [first, second], bytes, text) in [
            (Class::Signed, 2, [-2, 0], &[0xfe, 0xff][..], "-2"),
            (Class::Unsigned, 8, [u64::MAX.into(), 0], &[0xff; 8], "18446744073709551615"),
            (Class::Complex, 4, [1, -2], &[0, 0, 0x80, 0x3f, 0, 0, 0, 0xc0], "(1.0, -2.0)"),
            (Class::IntegerPair, 2, [5, 9], &[5, 0, 0, 0, 9, 0, 0, 0], "(5, 9)"),
            (Class::Float, 16, [-3, 0], long_double_minus_three, "-3.0"),
        ] {
            let element = Element::new("", class, width);
            let number = Number { first, second };
            let mut encoded = vec![0; element.size()];
            element.encode(number, &mut encoded);
            assert_eq!(encoded, bytes);
            assert_eq!(element.decode(bytes), number);
            assert_eq!(element.format(bytes), text);
        }
    }

    #[test]
    fn comparison_ignores_padding() {
        let pair = Element::new("short", Class::IntegerPair, 2);
        assert!(pair.are_equal(&[5, 0, 1, 1, 9, 0, 0, 0], &[5, 0, 2, 2, 9, 0, 0, 0]));
        assert!(!pair.are_equal(&[5, 0, 1, 1, 9, 0, 0, 0], &[5, 0, 1, 1, 9, 0, 0, 1]));
    }
}
