//! Many tensors in one piece of storage. A step then takes a few operations, not a few for each
//! tensor, which on a GPU would cost more than the network.

use tch::Tensor;

/// Views into `flat`, in the shapes of `like`.
pub fn pieces(flat: &Tensor, like: &[Tensor]) -> Vec<Tensor> {
    let lengths: Vec<i64> = like.iter().map(|tensor| tensor.numel() as i64).collect();
    flat.split_with_sizes(lengths, 0)
        .iter()
        .zip(like)
        .map(|(piece, like)| piece.view_as(like))
        .collect()
}

/// Moves the tensors into one, of which they are then views.
pub fn join(tensors: &[Tensor]) -> Tensor {
    let _no_grad = tch::no_grad_guard();
    let flat =
        Tensor::cat(&tensors.iter().map(|tensor| tensor.flatten(0, -1)).collect::<Vec<_>>(), 0);
    for (tensor, piece) in tensors.iter().zip(pieces(&flat, tensors)) {
        tensor.shallow_clone().set_data(&piece);
    }
    flat
}
