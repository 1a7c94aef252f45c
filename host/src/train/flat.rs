//! Many tensors in one piece of storage. A step then takes a few operations, not a few for each
//! tensor, which on a GPU would cost more than the network.

use tch::Tensor;

/// Each tensor starts at a multiple of this many values, which is 256 bytes, as if it had been
/// allocated alone. cuDNN faults on batch norms that are not aligned to 16 bytes.
const ALIGNMENT: usize = 64;

fn padded_length(tensor: &Tensor) -> i64 {
    tensor.numel().next_multiple_of(ALIGNMENT) as i64
}

/// Views into `flat`, in the shapes of `like`.
pub fn pieces(flat: &Tensor, like: &[Tensor]) -> Vec<Tensor> {
    flat.split_with_sizes(like.iter().map(padded_length).collect::<Vec<_>>(), 0)
        .iter()
        .zip(like)
        .map(|(piece, like)| piece.narrow(0, 0, like.numel() as i64).view_as(like))
        .collect()
}

/// Moves the tensors into one, of which they are then views. The padding between them is zero.
pub fn join(tensors: &[Tensor]) -> Tensor {
    let _no_grad = tch::no_grad_guard();
    let length: i64 = tensors.iter().map(padded_length).sum();
    let flat = Tensor::zeros([length], (tensors[0].kind(), tensors[0].device()));
    for (tensor, mut piece) in tensors.iter().zip(pieces(&flat, tensors)) {
        piece.copy_(tensor);
        tensor.shallow_clone().set_data(&piece);
    }
    flat
}
