//! No modules of any crate import each other, directly or by way of others.
//!
//! The modules in one folder are compared with each other, each with all that lies below it. A
//! folder's `mod.rs` is its front, which its parts may use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// From the crate's root, such as `["store", "queue"]`.
type ModulePath = Vec<String>;
type Imports = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

/// Words and marks, without comments and without the tests at the file's end.
fn tokens(source: &str) -> Vec<String> {
    let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let spaced = |letter: char| match letter.is_alphanumeric() || letter == '_' {
        true => letter.to_string(),
        false => format!(" {letter} "),
    };
    let text: String = lines.flat_map(|line| line.chars().chain([' '])).map(spaced).collect();
    text.replace(" :  : ", " :: ").split_whitespace().map(Into::into).collect()
}

/// Reads one path, which may branch in braces, and gives what is left of the tokens.
fn read_tree<'a>(
    mut rest: &'a [String],
    mut path: ModulePath,
    found: &mut Vec<ModulePath>,
) -> &'a [String] {
    while let [word, after @ ..] = rest {
        rest = after;
        match word.as_str() {
            "{" => {
                while rest[0] != "}" {
                    rest = read_tree(rest, path.clone(), found);
                    rest = &rest[rest.iter().position(|it| it == "," || it == "}").unwrap()..];
                    rest = &rest[usize::from(rest[0] == ",")..];
                }
                return &rest[1..];
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            name => path.push(name.to_owned()),
        }
        match rest {
            [joint, after @ ..] if joint == "::" => rest = after,
            _ => break,
        }
    }
    found.push(path);
    rest
}

fn named_paths(module: &ModulePath, source: &str) -> Vec<ModulePath> {
    let (tokens, mut found) = (tokens(source), Vec::new());
    let mut rest = &tokens[..];
    while let [first, second, ..] = rest {
        let is_path = matches!(first.as_str(), "crate" | "super" | "self") && second == "::";
        rest = if is_path { read_tree(rest, module.clone(), &mut found) } else { &rest[1..] };
    }
    found.iter_mut().for_each(|path| path.retain(|name| name != "self"));
    found
}

fn imports(files: &BTreeMap<ModulePath, String>) -> Imports {
    // What a folder hands on under its own name, such as `store::StudyId`, belongs to the part that it comes from.
    let mut origins = BTreeMap::new();
    for (module, source) in files {
        let exports = source.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next());
        for path in exports.flat_map(|tree| named_paths(module, &format!("self::{tree}"))) {
            origins.insert([&module[..], &path[path.len() - 1..]].concat(), path);
        }
    }
    let mut imports = Imports::new();
    for (module, source) in files {
        for path in named_paths(module, source) {
            let shared = module.iter().zip(&path).take_while(|(own, other)| own == other).count();
            let Some(other) = path.get(..=shared) else { continue };
            let other = origins.get(other).map_or(other, |origin| &origin[..=shared]);
            if let Some(own) =
                module.get(..=shared).filter(|own| *own != other && files.contains_key(other))
            {
                imports.entry(own.to_vec()).or_default().insert(other.to_vec());
            }
        }
    }
    imports
}

/// What is left after taking away each module that imports none of the rest, or that none imports.
fn in_cycles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, used| {
            used.retain(|other| before.contains_key(other));
            !used.is_empty() && before.values().any(|used| used.contains(module))
        });
        if imports == before {
            let edges = imports.iter().flat_map(|(own, used)| used.iter().map(move |it| (own, it)));
            return edges
                .map(|(own, other)| format!("{} -> {}", own.join("::"), other.join("::")))
                .collect();
        }
    }
}

fn sources(folder: &Path) -> BTreeMap<ModulePath, String> {
    let files = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |file: std::path::PathBuf| {
        let relative = file.strip_prefix(folder).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_string_lossy().into_owned());
        let module = names.filter(|name| !["mod", "lib", "main"].contains(&name.as_str()));
        (module.collect(), fs::read_to_string(file).unwrap())
    };
    files.filter(|file| file.extension().is_some_and(|it| it == "rs")).map(source).collect()
}

#[test]
fn no_modules_import_each_other() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let cycles = ["models", "host", "device", "tests"].map(|name| {
        let imports = imports(&sources(&root.join(name).join("src")));
        assert!(!imports.is_empty(), "{name}");
        (name, in_cycles(imports))
    });
    assert!(cycles.iter().all(|(_, edges)| edges.is_empty()), "{cycles:#?}");
}

#[test]
fn a_cycle_is_found_through_braces_and_a_folders_exports() {
    let files = [
        ("a", "pub use self::y::Thing;"),
        ("a/x", "use super::{Thing, z as other};"),
        ("a/y", "fn f() { crate::a::z::g() }"),
        ("a/z", "use crate::{a::{x}, b};"),
        ("b", "// use crate::a;"),
    ];
    let files = files.map(|(path, text)| (path.split('/').map(Into::into).collect(), text.into()));
    assert_eq!(
        in_cycles(imports(&files.into())),
        ["a::x -> a::y", "a::x -> a::z", "a::y -> a::z", "a::z -> a::x"]
    );
}
