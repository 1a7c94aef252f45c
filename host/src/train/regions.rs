//! Teaching a finding head where its evidence should lie.

use plainfilm_models::findings::{FindingId, Side};
use plainfilm_models::image::Region;
use tch::{Kind, Tensor};

use crate::compute::Transfer;
use crate::data::augment::Framing;
use crate::data::dataset::Sample;

const RIGHT_SIDE: Region = Region { right: 0.5, ..Region::WHOLE };
const LEFT_SIDE: Region = Region { left: 0.5, ..Region::WHOLE };

/// Each of a finding's boxes should hold an equal share of its evidence, or else each side that
/// its label names. `evidence` is `[N, observations, side, side]`.
pub fn region_loss(evidence: &Tensor, samples: &[Sample], framing: &Framing) -> Tensor {
    let (_, observations, side, _) = evidence.size4().expect("evidence is a batch of maps");
    let (mut images, mut maps, mut boxes) = (Vec::new(), Vec::new(), Vec::new());
    for (image, sample) in (0_i64..).zip(samples).filter(|(_, sample)| !sample.image.lateral) {
        let regions = Vec::from_iter(regions(sample));
        for &(id, Region { left, top, right, bottom }) in &regions {
            let weight = (regions.iter().filter(|it| it.0 == id).count() as f32).recip();
            images.push(image);
            maps.push(image * observations + sample.study.labels.row_of(id) as i64);
            // Its centre and half its size, on the scale from -1 to 1 that framing has.
            boxes.extend([
                left + right - 1.0,
                top + bottom - 1.0,
                right - left,
                bottom - top,
                weight,
            ]);
        }
    }
    let device = evidence.device();
    if images.is_empty() {
        return Tensor::zeros([], (Kind::Float, device));
    }
    let [images, maps] = [images, maps].map(|rows| Tensor::from_slice(&rows).send(device));
    let boxes = Tensor::from_slice(&boxes).send(device).view([-1, 1, 5]).split(2, -1);
    let (centres, reaches, weights) = (&boxes[0], &boxes[1], &boxes[2]);

    let cells = framing.origins(side).index_select(0, &images).flatten(1, 2); // [boxes, cells, 2]
    let cell_reach = 1.0 / side as f64;
    let overlaps = (reaches + cell_reach - (cells - centres).abs()).clamp_min(0.0);
    let overlaps = overlaps.minimum(&(reaches.clamp_max(cell_reach) * 2.0));
    let masks = overlaps.prod_dim_int(-1, false, Kind::Float); // [boxes, cells]
    let peaks = masks.amax(-1, true);
    let shares =
        evidence.flatten(2, 3).flatten(0, 1).index_select(0, &maps).softmax(-1, Kind::Float);
    let inside = (shares * masks / peaks.clamp_min(1e-9)).sum_dim_intlist(-1, true, Kind::Float);
    (-(inside + 1e-6).log() * peaks.gt(0.0) * weights.squeeze_dim(-1)).sum(Kind::Float)
}

fn regions<'a>(sample: &'a Sample) -> impl Iterator<Item = (FindingId, Region)> + 'a {
    let boxes = sample.image.boxes.iter().map(|&(id, region)| (id, region.within(sample.frame)));
    let halves = sample.study.labels.iter().flat_map(|(id, label)| {
        let halves: &[Region] = match label.side {
            Some(Side::Right) => &[RIGHT_SIDE],
            Some(Side::Left) => &[LEFT_SIDE],
            Some(Side::Bilateral) => &[RIGHT_SIDE, LEFT_SIDE],
            None => &[],
        };
        halves.iter().map(move |&half| (id, half))
    });
    // A half would swallow the box that lies in it.
    let is_boxed = |id: FindingId| sample.image.boxes.iter().any(|(boxed, _)| *boxed == id);
    boxes.chain(halves.filter(move |&(id, _)| !is_boxed(id)))
}

#[cfg(test)]
mod tests {
    use plainfilm_models::findings::Scheme;
    use tch::Device;

    use super::*;
    use crate::corpus::{ImageFile, StateSet, Study};

    /// Of edema, with its evidence in these cells of a grid of 8 by 8.
    fn loss(side: Side, boxed: Option<Region>, cells: &[(i64, i64)]) -> f64 {
        let mut study = Study::made_up(&Scheme::standard(), StateSet::RAISED);
        let id = FindingId::of("edema");
        study.labels[id].side = Some(side);
        let boxes = Vec::from_iter(boxed.map(|region| (id, region)));
        let image = ImageFile { boxes, ..ImageFile::new("made-up.png".into(), false) };
        let rows = study.labels.rows().len() as i64;
        let evidence = Tensor::zeros([1, rows, 8, 8], tch::kind::FLOAT_CPU);
        for &(x, y) in cells {
            let _ = evidence.get(0).get(study.labels.row_of(id) as i64).get(y).get(x).fill_(30.0);
        }
        let framing = Framing::unchanged(1, Device::Cpu);
        region_loss(&evidence, &[Sample::new(&study, &image)], &framing).double_value(&[])
    }

    #[test]
    fn a_box_smaller_than_a_cell_counts_and_is_not_widened_to_its_side() {
        let small = Some(Region { left: 0.15, top: 0.27, right: 0.17, bottom: 0.29 });
        assert!(loss(Side::Right, small, &[(1, 2)]) < 1e-3);
        assert!(loss(Side::Right, small, &[(2, 1)]) > 10.0);
        assert!(loss(Side::Right, None, &[(2, 1)]) < 1e-3);
    }

    #[test]
    fn a_bilateral_finding_needs_evidence_on_both_sides() {
        assert!((loss(Side::Bilateral, None, &[(1, 4), (6, 4)]) - 2.0_f64.ln()).abs() < 1e-3);
        assert!(loss(Side::Bilateral, None, &[(1, 4)]) > 5.0);
    }
}
