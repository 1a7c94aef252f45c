//! Putting a bundle together from the parts that a run trained and those that it carries over.

use std::borrow::Cow;

use anyhow::{Context, Result};
use plainfilm_models::bundle::{Bundle, Manifest};
use plainfilm_models::decoding::{Timer, TimerSettings};
use plainfilm_models::graphs::Classifier;

use super::agreement::NamedGraph;
use super::{provenance, timer};
use crate::corpus::Study;
use crate::layers::Precision;
use crate::recipe::{Part, Role};
use crate::run::Run;

/// The graphs of the bundle that is being put together.
pub struct Assembly<'a> {
    run: &'a Run,
    graphs: Vec<NamedGraph>,
    carried: Vec<Part>,
}

impl<'a> Assembly<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, graphs: Vec::new(), carried: Vec::new() }
    }

    /// Adds a part's graphs, and gives its settings. They come from `trained` if the recipe trains
    /// the part. Otherwise they are those of `names` that the base bundle has, and what `carried`
    /// takes from its manifest.
    pub fn add<S, G: IntoIterator<Item = NamedGraph>>(
        &mut self,
        part: Part,
        names: &[&str],
        trained: impl FnOnce() -> Result<(S, G)>,
        carried: impl FnOnce(&Manifest) -> S,
    ) -> Result<S> {
        let Some(base) = self.run.bundle(Role::Carried(part)) else {
            let (settings, graphs) = trained()?;
            self.graphs.extend(graphs);
            return Ok(settings);
        };
        for (name, onnx) in base.graphs.iter().filter(|(name, _)| names.contains(&name.as_str())) {
            eprintln!("{name}: carried over from model {}", base.manifest.model_version);
            self.graphs.push((name.clone(), onnx.to_vec()));
        }
        self.carried.push(part);
        Ok(carried(&base.manifest))
    }

    /// After the classifier. A classifier that is trained anew cannot keep another's TIMER.
    pub fn add_timer(
        &mut self,
        studies: &[Study],
        precision: Precision,
    ) -> Result<Option<TimerSettings>> {
        let run = self.run;
        let is_carried = run
            .bundle(Role::Carried(Part::Classifier))
            .is_some_and(|base| base.manifest.timer.is_some());
        if !run.recipe.trains(Part::Timer) && !is_carried {
            return Ok(None);
        }
        let classifier = self.graphs.iter().find(|(name, _)| name == Classifier::GRAPH);
        let (_, classifier) = classifier.context("the bundle has no classifier")?.clone();
        let trained = || {
            let (settings, graphs) = timer::export(run, studies, &classifier, precision)?;
            Ok((Some(settings), graphs))
        };
        let names = [Timer::ENCODER_GRAPH, Timer::DECODER_GRAPH];
        self.add(Part::Timer, &names, trained, |base| base.timer.clone())
    }

    fn base(&self) -> Option<&Manifest> {
        let others = [Role::Start(Part::Classifier), Role::Start(Part::Gate), Role::Companion];
        let mut roles = self.carried.iter().copied().map(Role::Carried).chain(others);
        roles.find_map(|role| self.run.bundle(role)).map(|base| &base.manifest)
    }

    /// Carried weights keep their terms.
    pub fn terms(&self) -> String {
        let mut terms = self.base().map(|base| base.terms.clone()).unwrap_or_default();
        let recipe = &self.run.recipe;
        let of_anatomy = recipe.anatomy.iter().flat_map(|it| &it.sources).flat_map(|it| &it.terms);
        for own in recipe.sources.iter().map(|source| &source.terms).chain(of_anatomy) {
            if !terms.contains(own) {
                terms = format!("{terms} {own}");
            }
        }
        terms.trim().to_owned()
    }

    pub fn recipe(&self) -> Result<String> {
        let own = &self.run.recipe_text;
        self.base()
            .map_or(Ok(own.clone()), |base| provenance::with_carried(own, base, &self.carried))
    }

    pub fn into_bundle(self, manifest: Manifest) -> Bundle<'static> {
        let graphs = self.graphs.into_iter().map(|(name, onnx)| (name, Cow::Owned(onnx)));
        Bundle { manifest, graphs: graphs.collect() }
    }
}
