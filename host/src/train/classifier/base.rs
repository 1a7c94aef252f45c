//! A bundle's classifier as weights to go on training from.

use anyhow::{Result, ensure};
use plainfilm_models::bundle::Bundle;
use plainfilm_models::findings::Scheme;
use plainfilm_models::graphs;
use tch::{Device, Kind, Tensor};

use crate::layers::{Weights, read_weights};
use crate::networks::finding_head::{FindingHead, RAISED};
use crate::networks::resnet::ResNet;

/// A finding that the bundle's classifier lacks starts out as this unlikely.
const NEW_FINDING_LOG_ODDS: f64 = -4.0;

/// With a head for the findings of `scheme`, in which those that the bundle knows keep their rows.
pub fn weights(bundle: &Bundle, scheme: &Scheme, size: usize, device: Device) -> Result<Weights> {
    let (decisions, own_size) = (&bundle.manifest.decisions, bundle.manifest.input_size);
    ensure!(size == own_size, "size must be {own_size}, as in the bundle that it goes on from");
    let old_rows = decisions.any_finding().row() as i64 + 1;
    let rows =
        scheme.ids().map(|id| decisions.observation_of(id)).chain([Some(decisions.any_finding())]);
    // One more row is appended below, for the new findings to start from.
    let rows = Vec::from_iter(rows.map(|row| row.map_or(old_rows, |it| it.row() as i64)));

    let all = read_weights(bundle.graph(graphs::Classifier::GRAPH)?, Device::Cpu)?.named();
    let widened = |(name, tensor): (String, Tensor)| {
        if !name.starts_with(FindingHead::PREFIX) {
            return anyhow::Ok((name, tensor));
        }
        let by_row = tensor.f_view([old_rows, -1])?;
        let fresh = match name == FindingHead::STATE_BIAS {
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
