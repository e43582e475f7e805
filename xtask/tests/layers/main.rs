//! These tests check that the crates of the workspace, and the modules of each crate, form layers.

mod crates;
mod modules;
mod syntax;

use modules::cycles;

#[test]
fn no_crate_has_an_import_cycle() {
    let mut found = Vec::new();
    for root in crates::roots() {
        found.extend(cycles(&root).iter().map(|cycle| format!("{}: {cycle}", root.display())));
    }
    assert!(found.is_empty(), "import cycles:\n{}", found.join("\n"));
}

/// The cycles of a crate that has these files.
fn cycles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    cycles(&folder.path().join("lib.rs"))
}

#[test]
fn a_cycle_is_named_however_it_is_spelt() {
    for b in [
        "use crate::a::A;",
        "use super::{a::{self, A as Other}};",
        "use crate::A;",
        "use crate::*; fn f(_: A) {}",
        "use crate::a; fn f(_: a::A) {}",
        "fn f() { use crate::a::A; }",
        "fn f() -> crate::a::A { loop {} }",
        "fn f() { println!(\"{:?}\", [super::A]); }",
        "macro_rules! m { () => { $crate::A }; }",
    ] {
        let files = [
            ("lib.rs", "mod a; mod b; pub use a::A;"),
            ("a.rs", "pub struct A(crate::b::B);"),
            ("b/mod.rs", &format!("pub struct B; {b}")),
        ];
        assert_eq!(cycles_in(&files), ["a -(B)-> b -(A)-> a"], "{b}");
    }
}

#[test]
fn a_parent_and_its_child_make_a_cycle_only_if_each_uses_the_other() {
    let with_parent = |parent| {
        let child = "pub struct Child(super::Parent);";
        cycles_in(&[("lib.rs", "mod a;"), ("a.rs", parent), ("a/child.rs", child)])
    };
    assert!(with_parent("mod child; pub use child::Child; struct Parent;").is_empty());
    for parent in [
        "mod child; pub use child::Child; struct Parent(Child);",
        "mod child; struct Parent(child::Child);",
    ] {
        assert_eq!(with_parent(parent), ["a -(Child)-> a::child -(Parent)-> a"]);
    }
}

#[test]
fn a_long_cycle_is_found_and_tests_may_import_upwards() {
    let with_c = |c| {
        let root = "mod a { use crate::b::B; struct A; } mod b { struct B(crate::c::C); } mod c;";
        cycles_in(&[("lib.rs", root), ("c.rs", c)])
    };
    assert_eq!(with_c("struct C(crate::a::A);"), ["a -(B)-> b -(C)-> c -(A)-> a"]);
    assert!(with_c("struct C; #[cfg(test)] mod tests { use crate::a::A; }").is_empty());
    assert!(with_c("struct C; #[cfg(all(test, unix))] use crate::a::A;").is_empty());
}
