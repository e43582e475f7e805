//! This crate has raw bindings to the host side of NCCL's device API. It has no stable API.
//!
//! `Nccl::new` loads the library at run time, so a program starts without it.
#![doc(hidden)]

#[cfg(feature = "nccl")]
pub use bindings::*;

#[cfg(feature = "nccl")]
#[allow(nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
mod bindings {
    include!(concat!(env!("OUT_DIR"), "/bindings.rs"));

    /// The path of the library that was installed with the headers when this crate was built.
    pub const LIBRARY_AT_BUILD: Option<&str> = option_env!("NCCL_LIBRARY");

    unsafe extern "C" {
        /// Returns `NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER`.
        pub safe fn farside_nccl_requirements() -> ncclDevCommRequirements;
        /// Returns `NCCL_COMM_PROPERTIES_INITIALIZER`.
        pub safe fn farside_nccl_properties() -> ncclCommProperties;
    }

    /// Each initializer stores its own `sizeof`, so this compares bindgen's layout with C's.
    #[test]
    fn initializers_fit_the_bindings() {
        let requirements = farside_nccl_requirements();
        let properties = farside_nccl_properties();
        assert_eq!(requirements.size, size_of_val(&requirements));
        assert_eq!(properties.size, size_of_val(&properties));
        assert_eq!(requirements.version, NCCL_VERSION_CODE);
        assert_eq!(requirements.ginTrafficClass, i32::MIN);
    }
}
