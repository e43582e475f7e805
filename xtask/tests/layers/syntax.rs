//! This module parses a crate's source files, and lists what each module defines, imports and names.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::visit::Visit;
use syn::{Attribute, Item, ItemUse, UseTree, Visibility};

/// The segments of a path. A module's path starts at the crate's root, whose own path is empty.
pub type Segments = Vec<String>;

/// A name that a `use` declaration brings into a module.
pub struct Import {
    /// It is `*` for a glob import.
    pub name: String,
    pub path: Segments,
}

#[derive(Default)]
pub struct Module {
    pub defined_names: BTreeSet<String>,
    pub imports: Vec<Import>,
    /// Every path that the module's code names. A re-export does not count.
    pub mentioned_paths: BTreeSet<Segments>,
}

pub fn child_path(path: &[String], name: impl ToString) -> Segments {
    [path, &[name.to_string()]].concat()
}

/// The modules of the crate whose top file is `root`, without those that exist only for tests.
pub fn read_crate(root: &Path) -> BTreeMap<Segments, Module> {
    let mut modules = BTreeMap::new();
    add_module(&mut modules, Vec::new(), &items_in(root), root.parent().unwrap());
    modules
}

/// Adds the module `path` and its descendants. The files of its children are in `folder`.
fn add_module(
    modules: &mut BTreeMap<Segments, Module>,
    path: Segments,
    items: &[Item],
    folder: &Path,
) {
    let mut module = Module::default();
    for item in items {
        if attributes(item).iter().any(is_for_tests) {
            continue;
        }
        match item {
            Item::Mod(child) => {
                let child_folder = folder.join(child.ident.to_string());
                let child_items = match &child.content {
                    Some((_, inline_items)) => inline_items,
                    None => &items_of_module(&child_folder),
                };
                add_module(modules, child_path(&path, &child.ident), child_items, &child_folder);
            }
            Item::Use(declaration) => module.visit_item_use(declaration),
            _ => {
                module.visit_item(item);
                module.defined_names.extend(name_of(item).map(ToString::to_string));
                collect_paths(item.to_token_stream(), &mut module.mentioned_paths);
            }
        }
    }
    modules.insert(path, module);
}

/// Reads `NAME.rs`, or else `NAME/mod.rs`.
fn items_of_module(folder: &Path) -> Vec<Item> {
    let file = folder.with_extension("rs");
    if file.exists() { items_in(&file) } else { items_in(&folder.join("mod.rs")) }
}

fn items_in(file: &Path) -> Vec<Item> {
    let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{file:?}: {error}")).items
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, declaration: &ItemUse) {
        let is_re_export = !matches!(declaration.vis, Visibility::Inherited);
        for import in imports_in(&declaration.tree, &[]) {
            if !is_re_export {
                self.mentioned_paths.insert(import.path.clone());
            }
            self.imports.push(import);
        }
    }
}

fn imports_in(tree: &UseTree, prefix: &[String]) -> Vec<Import> {
    let path_of = |name: &syn::Ident| {
        if name == "self" { prefix.to_vec() } else { child_path(prefix, name) }
    };
    match tree {
        UseTree::Path(step) => imports_in(&step.tree, &child_path(prefix, &step.ident)),
        UseTree::Group(group) => {
            group.items.iter().flat_map(|item| imports_in(item, prefix)).collect()
        }
        UseTree::Name(leaf) => {
            let path = path_of(&leaf.ident);
            vec![Import { name: path.last().unwrap().clone(), path }]
        }
        UseTree::Rename(leaf) => {
            vec![Import { name: leaf.rename.to_string(), path: path_of(&leaf.ident) }]
        }
        UseTree::Glob(_) => vec![Import { name: "*".to_owned(), path: prefix.to_vec() }],
    }
}

/// Adds every path in `tokens`, including single names. It reads tokens instead of the syntax tree,
/// because only tokens show the arguments of macros.
fn collect_paths(tokens: TokenStream, paths: &mut BTreeSet<Segments>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut path = Segments::new();
    for (index, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            collect_paths(group.stream(), paths);
        }
        let TokenTree::Ident(name) = token else { continue };
        let has_punctuation = |offset: isize, character: char, spacing: Spacing| match index
            .checked_add_signed(offset)
            .and_then(|position| tokens.get(position))
        {
            Some(TokenTree::Punct(found)) => {
                found.as_char() == character && found.spacing() == spacing
            }
            _ => false,
        };
        let follows_double_colon = has_punctuation(-2, ':', Spacing::Joint);
        if !follows_double_colon {
            path.clear();
        }
        path.push(name.to_string());

        let follows_range = has_punctuation(-2, '.', Spacing::Joint);
        let is_member_access = has_punctuation(-1, '.', Spacing::Alone) && !follows_range;
        let is_field_or_parameter_name = has_punctuation(1, ':', Spacing::Alone);
        if !is_member_access && !is_field_or_parameter_name {
            paths.insert(path.clone());
        }
    }
}

fn attributes(item: &Item) -> Vec<Attribute> {
    let parser = |input: syn::parse::ParseStream| {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(parser, item.to_token_stream()).unwrap()
}

fn is_for_tests(attribute: &Attribute) -> bool {
    let text = attribute.meta.to_token_stream().to_string().replace(' ', "");
    text == "cfg(test)" || text.starts_with("cfg(all(test,")
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(item) => Some(&item.ident),
        Item::Enum(item) => Some(&item.ident),
        Item::Fn(item) => Some(&item.sig.ident),
        Item::Macro(item) => item.ident.as_ref(),
        Item::Static(item) => Some(&item.ident),
        Item::Struct(item) => Some(&item.ident),
        Item::Trait(item) => Some(&item.ident),
        Item::Type(item) => Some(&item.ident),
        Item::Union(item) => Some(&item.ident),
        _ => None,
    }
}
