//! Multi-head attention in plain ONNX operators, for the shapes that export has.

use super::Onnx;
use super::graph::int;
use crate::layers::{Focus, Layers};

impl Onnx<'_> {
    pub(super) fn write_attention(
        &self,
        parts: [&String; 3],
        [heads, size]: [i64; 2],
        focus: Focus,
    ) -> String {
        let reshaped =
            |x: &str, shape: &[i64]| self.plain("Reshape", &[x, &self.graph.integers(shape)]);
        let attended = |queries: &String, keys: &String, values: &String| {
            let scores =
                self.matmul(&self.mul(queries, &self.constant(&[(size as f32).powf(-0.5)])), keys);
            let scores = match focus {
                Focus::Strongest(count) => self.strongest(&scores, count),
                _ => scores,
            };
            self.matmul(&self.softmax(&scores), values)
        };
        let found = if focus == Focus::Earlier {
            // One query a row, which may see all of its row's keys.
            let [queries, keys, values] = parts.map(|x| reshaped(x, &[0, 0, heads, size]));
            let by_head = |x| self.permute(x, &[0, 2, 1, 3]);
            by_head(&attended(
                &by_head(&queries),
                &self.permute(&keys, &[0, 2, 3, 1]),
                &by_head(&values),
            ))
        } else {
            // All rows share their keys, so their queries go into one product for each head.
            let [queries, keys, values] = parts.map(|x| reshaped(x, &[-1, heads, size]));
            let by_head = |x| self.permute(x, &[1, 0, 2]);
            by_head(&attended(
                &by_head(&queries),
                &self.permute(&keys, &[1, 2, 0]),
                &by_head(&values),
            ))
        };
        self.plain("Reshape", &[&found, &self.plain("Shape", &[parts[0]])])
    }

    fn strongest(&self, scores: &str, count: i64) -> String {
        let inputs = [scores, &self.graph.integers(&[count])];
        let top = self.graph.first_of_two("TopK", &inputs, vec![int("axis", -1)]);
        let is_weak = self.plain("Less", &[scores, &self.narrow(&top, 2, count - 1, 1)]);
        self.plain("Where", &[&is_weak, &self.constant(&[-1e4]), scores])
    }
}
