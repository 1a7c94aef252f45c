//! Counting where two readings agree.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub agreed: usize,
    pub missed: usize,
    pub invented: usize,
}

impl Tally {
    pub fn add(&mut self, expected: bool, found: bool) {
        self.agreed += usize::from(expected && found);
        self.missed += usize::from(expected && !found);
        self.invented += usize::from(!expected && found);
    }

    pub fn total(tallies: impl IntoIterator<Item = Self>) -> Self {
        tallies.into_iter().fold(Self::default(), |sum, one| Self {
            agreed: sum.agreed + one.agreed,
            missed: sum.missed + one.missed,
            invented: sum.invented + one.invented,
        })
    }

    pub fn precision(self) -> Option<f64> {
        let found = self.agreed + self.invented;
        (found > 0).then(|| self.agreed as f64 / found as f64)
    }

    pub fn f1(self) -> Option<f64> {
        let all = 2 * self.agreed + self.missed + self.invented;
        (all > 0).then(|| 2.0 * self.agreed as f64 / all as f64)
    }
}
