//! A bundle's classifier as weights: to go on training from, or as a new classifier's companion.

use anyhow::{Result, ensure};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::Scheme;
use plainfilm_models::graphs;
use tch::{Device, Kind, Tensor};

use crate::layers::{Weights, read_weights};
use crate::networks::classifier::Classifier;
use crate::networks::finding_head::{FindingHead, RAISED};
use crate::networks::resnet::ResNet;

/// A finding that the bundle's classifier lacks starts out as this unlikely.
const NEW_FINDING_LOG_ODDS: f64 = -4.0;

/// With a head for the findings of `scheme`, in which those that the bundle knows keep their rows.
pub fn weights(bundle: &Bundle, scheme: &Scheme, device: Device) -> Result<Weights> {
    let decisions = &bundle.manifest.decisions;
    let old_rows = decisions.any_finding().row() as i64 + 1;
    let rows =
        scheme.ids().map(|id| decisions.observation_of(id)).chain([Some(decisions.any_finding())]);
    // One more row is appended below, for the new findings to start from.
    let rows = Vec::from_iter(rows.map(|row| row.map_or(old_rows, |it| it.row() as i64)));

    let all = read_weights(bundle.graph(graphs::Classifier::GRAPH)?, Device::Cpu)?.named();
    let widened = |(name, tensor): (String, Tensor)| {
        if !name.trim_start_matches(Classifier::COMPANION).starts_with(FindingHead::PREFIX) {
            return anyhow::Ok((name, tensor));
        }
        let by_row = tensor.f_view([old_rows, -1])?;
        let fresh = match name.ends_with(FindingHead::STATE_BIAS) {
            true => Tensor::from_slice(&RAISED) * NEW_FINDING_LOG_ODDS,
            false => Tensor::zeros([by_row.size()[1]], (Kind::Float, Device::Cpu)),
        };
        let chosen = Tensor::cat(&[by_row, fresh.unsqueeze(0)], 0)
            .index_select(0, &Tensor::from_slice(&rows));
        Ok((name, chosen.view([&[-1], &tensor.size()[1..]].concat().as_slice())))
    };
    // TIMER's own ResNet shares the graph, and is no part of the classifier.
    let own = all.into_iter().filter(|(name, _)| !name.starts_with(ResNet::PREFIX));
    Ok(Weights::new(own.map(widened).collect::<Result<Vec<_>>>()?, device))
}

/// Adds the bundle's own companion to `to`, or else its classifier as one. It counts for `share`
/// in the findings that it has learnt.
pub fn add_companion(to: &Weights, bundle: &Bundle, scheme: &Scheme, share: f64) -> Result<()> {
    let all = weights(bundle, scheme, Device::Cpu)?;
    let learnt = match all.find(Classifier::COMPANION_SHARES) {
        Some(shares) => {
            let own = all.named().into_iter().filter(|it| it.0.starts_with(Classifier::COMPANION));
            own.for_each(|(name, tensor)| to.insert(&name, &tensor));
            shares.gt(0.0)
        }
        None => {
            let size = Classifier::COMPANION_SIZE;
            ensure!(
                bundle.manifest.input_size == size
                    && all.find(&format!("{}.weight", Classifier::SOFTENING)).is_some(),
                "a companion must be a refined classifier of {size} pixels"
            );
            for (name, tensor) in all.named() {
                to.insert(&format!("{}{name}", Classifier::COMPANION), &tensor);
            }
            let knows =
                scheme.ids().map(|id| bundle.manifest.decisions.observation_of(id).is_some());
            Tensor::from_slice(&Vec::from_iter(knows.chain([true]))).unsqueeze(1)
        }
    };
    to.insert(Classifier::COMPANION_SHARES, &(learnt.to_kind(Kind::Float) * share));
    Ok(())
}
