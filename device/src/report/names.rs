//! DICOM's person names, as people write them.

use crate::store::identity::name_groups;

fn joined(parts: &[&str], separator: &str) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}

/// As in "Dr Jane Ann Doe, MD". Ideographs keep the family name first.
pub fn spoken(name: &str) -> String {
    let first = name_groups(name).next().map(|(group, [family, given, middle, prefix, suffix])| {
        let order = if group == 0 {
            [prefix, given, middle, family]
        } else {
            [prefix, family, given, middle]
        };
        joined(&[&joined(&order, " "), suffix], ", ")
    });
    first.unwrap_or_default()
}

/// As in "Doe, Dr Jane Ann", once for each script that the name is given in.
pub fn listed(name: &str) -> impl Iterator<Item = String> {
    name_groups(name).map(|(group, [family, given, middle, prefix, suffix])| {
        let rest = joined(&[prefix, given, middle, suffix], " ");
        joined(&[family, &rest], if group == 0 { ", " } else { " " })
    })
}
