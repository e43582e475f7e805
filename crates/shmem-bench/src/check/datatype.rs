//! This module describes OpenSHMEM's element types and routines in the terms of the checker's model.
//!
//! The *model* is the checker's own computation of what the memory must hold after each operation.

use checker::script::{Class, Element, Reduction};
use clap::builder::PossibleValue;
use shmem_runtime::typed::{ElementType, Routine, TypeClass};

/// One of the library's element types, with the model's description of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Datatype {
    /// The name on the command line, in case names, and in the routines' names.
    pub word: &'static str,
    pub element: Element,
    pub element_type: ElementType,
}

pub const LONG: Datatype = Datatype::of(ElementType::LONG);

static DATATYPES: [Datatype; ElementType::ALL.len()] = {
    let mut datatypes = [LONG; ElementType::ALL.len()];
    let mut index = 0;
    while index < datatypes.len() {
        datatypes[index] = Datatype::of(ElementType::ALL[index]);
        index += 1;
    }
    datatypes
};

impl Datatype {
    const fn of(element_type: ElementType) -> Self {
        let size = element_type.size();
        let (class, width) = match element_type.class() {
            TypeClass::Signed => (Class::Signed, size),
            TypeClass::Unsigned => (Class::Unsigned, size),
            TypeClass::Char => (Class::Char, size),
            TypeClass::Float => (Class::Float, size),
            // C has no integer of 128 bits, so the model uses a complex number of two doubles.
            TypeClass::Untyped if size == 16 => (Class::Complex, 8),
            TypeClass::Untyped => (Class::Byte, size),
        };
        let element = Element::new(element_type.c_type(), class, width);
        Self { word: element_type.name(), element, element_type }
    }

    pub fn is_typed(self) -> bool {
        self.element_type.is_typed()
    }

    pub fn has_wait(self) -> bool {
        self.element_type.has_wait()
    }

    pub fn has(self, routine: Routine) -> bool {
        self.element_type.has_routine(routine)
    }
}

impl clap::ValueEnum for Datatype {
    fn value_variants<'a>() -> &'a [Self] {
        &DATATYPES
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.word))
    }
}

/// Gives a routine its effect on the target in the model.
pub trait RoutineEffect {
    fn reduction(self) -> Reduction;
}

impl RoutineEffect for Routine {
    fn reduction(self) -> Reduction {
        use Routine::*;
        match self {
            Get | GetNbi | Iget | G | Fetch => Reduction::NoOp,
            Put | PutNbi | Iput | P | Set | Swap | CompareSwap => Reduction::Replace,
            FetchInc | Inc | FetchAdd | Add => Reduction::Sum,
            FetchAnd | And => Reduction::Band,
            FetchOr | Or => Reduction::Bor,
            FetchXor | Xor => Reduction::Bxor,
        }
    }
}
