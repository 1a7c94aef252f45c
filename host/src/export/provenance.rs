//! How each part of a bundle was trained, when some were carried over from other bundles.

use std::collections::BTreeMap;

use anyhow::Result;
use plainfilm_models::bundle::Manifest;

use crate::recipe::{Part, Recipe, from_toml};

/// It divides a bundle's own recipe from a table of those that trained its carried parts.
const DIVIDER: &str = "\n[carried_recipes]\n";

/// A recipe, followed by those of the parts that were carried over from `base`.
pub fn with_carried(recipe: &str, base: &Manifest, carried: &[Part]) -> Result<String> {
    let of = |&part: &Part| Ok((part, text_of(base, part)?));
    let recipes: BTreeMap<Part, String> = carried.iter().map(of).collect::<Result<_>>()?;
    Ok([recipe, DIVIDER, &toml::to_string(&recipes)?].concat())
}

/// The recipe that trained this part of the bundle.
pub fn recipe_of(manifest: &Manifest, part: Part) -> Result<Recipe> {
    Recipe::parse(&text_of(manifest, part)?)
}

fn text_of(manifest: &Manifest, part: Part) -> Result<String> {
    let (own, carried) = manifest.recipe.split_once(DIVIDER).unwrap_or((&manifest.recipe, ""));
    let mut carried: BTreeMap<Part, String> = from_toml(carried)?;
    // Unless it has a recipe of its own, TIMER was trained with the classifier.
    let has_none = part == Part::Timer && !carried.contains_key(&part);
    let part = if has_none && !Recipe::parse(own)?.trains(part) { Part::Classifier } else { part };
    Ok(carried.remove(&part).unwrap_or(own.to_owned()))
}
