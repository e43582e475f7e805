//! This module defines the record of a warning.

use crate::vocabulary::WarningCode;
use serde::{Deserialize, Serialize};

/// A reason why a result may be misleading, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "WarningRecord"))]
pub struct Warning {
    /// An identifier for scripts. It is the same in every release.
    pub code: WarningCode,
    /// The cause and the fix.
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}
