//! 100 updates in a row while studies arrive.

use plainfilm_tests::node::{Site, memory};

const RELEASES: usize = 100;
const ROUND: usize = 10;

fn main() {
    let (site, mut readings) = (Site::enrolled(""), Vec::new());
    let studies = site.update_under_load(RELEASES, |release, node| {
        readings.push(memory(node, "VmRSS:"));
        if release % ROUND == 0 {
            readings.sort_by(f64::total_cmp);
            let (median, most) = (readings[ROUND / 2], readings[ROUND - 1]);
            println!("to release {release:>3}: median {median:.0} MB, most {most:.0} MB");
            readings.clear();
        }
    });
    println!("{studies} studies, each drafted once");
}
