//! Adding one row to every row of a tensor, or multiplying by it. Where the number of rows varies,
//! as in a decoder, tract does this a value at a time.

use tract_onnx::tract_core::internal::{
    DatumType, EvalContext, EvalOp, IntoTensor, Op, StaticName, TValue, TVec, TractResult,
    TypedFact, TypedModel, TypedNode, TypedOp, tvec,
};
use tract_onnx::tract_core::ops::binary::TypedBinOp;
use tract_onnx::tract_core::ops::math::{Add, Mul};
use tract_onnx::tract_core::{as_op, op_as_typed_op, op_out_of_plan};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rowwise {
    multiplies: bool,
    /// Which of the two inputs is the row. It may be as large as the other.
    row: usize,
}

/// For a model that tract has optimised, so that this takes only what it could not fuse.
pub fn speed_up(model: &mut TypedModel) {
    for id in 0..model.nodes.len() {
        if let Some(op) = Rowwise::of(model, model.node(id)) {
            model.node_mut(id).op = Box::new(op);
        }
    }
}

impl Rowwise {
    fn of(model: &TypedModel, node: &TypedNode) -> Option<Self> {
        let TypedBinOp(operator, None) = node.op_as()? else { return None };
        let facts = model.node_input_facts(node.id).ok()?;
        let is_row = |&row: &usize| {
            let (shape, whole) = (&facts[row].shape, &facts[1 - row].shape);
            let ones = shape.iter().take_while(|it| it.is_one()).count();
            whole.len() == shape.len() && whole.ends_with(&shape[ones..])
        };
        let row = [1, 0].into_iter().find(is_row)?;
        let is_plain = facts.iter().all(|fact| fact.datum_type == DatumType::F32);
        let multiplies = operator.is::<Mul>();
        (is_plain && (multiplies || operator.is::<Add>())).then_some(Self { multiplies, row })
    }
}

impl Op for Rowwise {
    fn name(&self) -> StaticName {
        "Rowwise".into()
    }

    op_as_typed_op!();
}

impl EvalOp for Rowwise {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, mut inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let (row, mut whole) = (inputs.remove(self.row), inputs.remove(0).into_tensor());
        let row = row.try_as_plain_ram()?.as_slice::<f32>()?;
        let mut values = whole.try_as_plain_ram_mut()?;
        for values in values.as_slice_mut::<f32>()?.chunks_mut(row.len().max(1)) {
            let pairs = values.iter_mut().zip(row);
            match self.multiplies {
                true => pairs.for_each(|(value, factor)| *value *= factor),
                false => pairs.for_each(|(value, term)| *value += term),
            }
        }
        Ok(tvec![whole.into()])
    }
}

impl TypedOp for Rowwise {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(tvec![inputs[1 - self.row].without_value()])
    }

    as_op!();
}

#[cfg(test)]
mod tests {
    use tract_onnx::prelude::{DatumExt, IntoRunnable, SpecialOps, TDim, Tensor};
    use tract_onnx::tract_core::ops::math::{add, mul, sub};

    use super::*;

    #[test]
    fn it_takes_sums_and_products_with_a_row_and_gives_what_tract_gives() {
        let counting = |shape: [usize; 3]| {
            let values =
                Vec::from_iter((2..).take(shape.iter().product()).map(|it: u8| f32::from(it)));
            Tensor::from_shape(&shape, &values).unwrap()
        };
        for (operator, shape, is_taken) in [
            (add(), [1, 1, 3], true),
            (mul(), [1, 2, 3], true),
            (add(), [1, 2, 1], false),
            (sub(), [1, 1, 3], false),
        ] {
            for row_first in [false, true] {
                let mut model = TypedModel::default();
                let rows = TDim::from(model.symbols.sym("rows"));
                let whole = model.add_source("x", f32::fact([rows, 2.into(), 3.into()])).unwrap();
                let mut inputs = [whole, model.add_const("row", counting(shape)).unwrap()];
                inputs.rotate_left(row_first.into());
                let result = model.wire_node("result", operator.clone(), &inputs).unwrap();
                model.select_output_outlets(&result).unwrap();
                let mut ours = model.clone();
                speed_up(&mut ours);
                assert_eq!(ours.node(result[0].node).op_is::<Rowwise>(), is_taken, "{shape:?}");
                let [theirs, ours] = [model, ours].map(|model| {
                    model.into_runnable().unwrap().run(tvec![counting([4, 2, 3]).into()]).unwrap()
                });
                assert_eq!(ours, theirs, "{shape:?}");
            }
        }
    }
}
