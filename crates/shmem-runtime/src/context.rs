//! This module wraps a communication context, which orders and completes operations.

use crate::calls::ContextHandle;
use crate::implementation::Implementation;
use bench_core::Result;

/// The default context, or one that was created. Destroying one can be collective, so that is the
/// method `destroy` and not `Drop`.
pub struct Context<'a> {
    pub(crate) library: &'a dyn Implementation,
    pub(crate) handle: ContextHandle,
    is_created: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn default_of(library: &'a dyn Implementation) -> Self {
        Self { library, handle: library.default_context(), is_created: false }
    }

    pub(crate) fn create(library: &'a dyn Implementation) -> Result<Self> {
        Ok(Self { library, handle: library.create_context()?, is_created: true })
    }

    /// Whether a thread other than the one that started the library may use this context.
    pub(crate) fn allows_any_thread(&self) -> bool {
        self.is_created && self.library.is_threaded()
    }

    /// Completes the operations of a created context and destroys it. For the default context this
    /// does nothing.
    pub fn destroy(self) {
        if !self.is_created {
            return;
        }
        // SAFETY: `self` is the context's only owner, and the quiet completes any blocking puts.
        unsafe {
            self.handle.quiet();
            self.library.destroy_context(self.handle);
        }
    }
}
