//! This module defines how an operation combines its operand with an element of the target, both for
//! the model and as an expression in C.

use super::element::{Class, Element, Number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Reduction {
    Replace,
    NoOp,
    Sum,
    Prod,
    Min,
    Max,
    Band,
    Bor,
    Bxor,
    Land,
    Lor,
    Lxor,
    Minloc,
    Maxloc,
}

use Reduction::*;

impl Reduction {
    pub fn is_logical(self) -> bool {
        matches!(self, Land | Lor | Lxor)
    }

    /// Whether the MPI standard defines the reduction for a type.
    pub fn is_defined_for(self, element: Element) -> bool {
        let is_integer = element.is_integer();
        match self {
            Replace | NoOp => true,
            Minloc | Maxloc => element.is_pair(),
            Sum | Prod => is_integer || matches!(element.class, Class::Float | Class::Complex),
            Min | Max => is_integer || element.class == Class::Float,
            Band | Bor | Bxor => is_integer || element.class == Class::Byte,
            Land | Lor | Lxor => is_integer || element.class == Class::Bool,
        }
    }

    /// Returns how many bits the operands may have, so that no result overflows or is rounded.
    /// Logical operands and pairs get very few, so that zeros and ties occur.
    pub(super) fn operand_bits(self, element: Element) -> u32 {
        let width = element.width as u32;
        match (element.class, self) {
            (Class::Bool, _) => 1,
            (Class::Char, _) => 7,
            (Class::IntegerPair | Class::FloatPair, Minloc | Maxloc) => 3,
            (_, Land | Lor | Lxor) => 2,
            (_, Sum | Prod) if element.is_floating() => 10,
            _ if element.is_floating() => (6 * width).min(48),
            (_, Sum) => 8 * width - 1,
            (_, Prod) => 4 * width,
            _ => 8 * width,
        }
    }

    pub(super) fn apply(self, old: Number, operand: Number) -> Number {
        let left = old.first;
        let right = operand.first;
        let truth = |is_true: bool| Number::real(is_true.into());
        match self {
            Replace => operand,
            NoOp => old,
            Sum => Number { first: left + right, second: old.second + operand.second },
            Prod => Number {
                first: left * right - old.second * operand.second,
                second: left * operand.second + old.second * right,
            },
            Min => Number::real(left.min(right)),
            Max => Number::real(left.max(right)),
            Band => Number::real(left & right),
            Bor => Number::real(left | right),
            Bxor => Number::real(left ^ right),
            Land => truth(left != 0 && right != 0),
            Lor => truth(left != 0 || right != 0),
            Lxor => truth((left != 0) != (right != 0)),
            // Between equal values, both reductions choose the lower index.
            Minloc => old.min(operand),
            Maxloc if left == right => old.min(operand),
            Maxloc => old.max(operand),
        }
    }

    /// Returns the reduction as a C expression of the old value `*a` and the operand `b`.
    pub(crate) fn c_expression(self) -> &'static str {
        match self {
            Replace => "b",
            NoOp => "*a",
            Sum => "*a + b",
            Prod => "*a * b",
            Min => "b < *a ? b : *a",
            Max => "b > *a ? b : *a",
            Band => "*a & b",
            Bor => "*a | b",
            Bxor => "*a ^ b",
            Land => "*a && b",
            Lor => "*a || b",
            Lxor => "!*a != !b",
            Minloc => "b.value < a->value || (b.value == a->value && b.index < a->index) ? b : *a",
            Maxloc => "b.value > a->value || (b.value == a->value && b.index < a->index) ? b : *a",
        }
    }
}
