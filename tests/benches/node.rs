//! `serve` under load: `scripts/bench node CHEST [STUDIES]`.

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use plainfilm_tests::node::{
    PLACEHOLDER, Process, Site, free_port, memory, numbered, tool, wait_for_port,
};
use serde_json::json;

const SENDERS: usize = 8;
const ROUND: usize = 1000;
const FILES_AN_ASSOCIATION: usize = 5;
const FULL_SIZE_STUDIES: usize = 40;
const IDLE_TRIALS: usize = 7;

struct Bench {
    site: Site,
    node: Process,
    sent: usize,
}

impl Bench {
    fn wait_for(&self, event: &str, poll: Duration) {
        while !self.site.log().contains(&format!("study {}: {event}", self.sent)) {
            thread::sleep(poll);
        }
    }

    /// From the first byte to the last delivery.
    fn round(&mut self, template: &str, studies: usize) {
        let (start, bytes) =
            (Instant::now(), fs::read(self.site.path(template)).expect("the template is there"));
        let numbers = Vec::from_iter(self.sent..self.sent + studies);
        let send = |sender: usize, numbers: &[usize]| {
            for numbers in numbers.chunks(FILES_AN_ASSOCIATION) {
                let names: Vec<String> =
                    (0..numbers.len()).map(|at| format!("{sender}-{at}")).collect();
                names
                    .iter()
                    .zip(numbers)
                    .for_each(|(name, &number)| self.site.write(name, numbered(&bytes, number)));
                self.site.send(&names.join(" "));
            }
        };
        thread::scope(|scope| {
            for (sender, numbers) in numbers.chunks(studies.div_ceil(SENDERS)).enumerate() {
                scope.spawn(move || send(sender, numbers));
            }
        });
        self.sent += studies;
        let received = start.elapsed().as_secs_f64() * 1000.0 / studies as f64;
        self.wait_for("revision 1 to", Duration::from_millis(500));
        let done = start.elapsed().as_secs_f64() * 1000.0 / studies as f64;
        let [now, peak] = ["VmRSS:", "VmHWM:"].map(|field| memory(&self.node, field));
        println!(
            "{template}, to study {}: {received:.0} ms each to receive, {done:.0} ms to deliver; {now:.0} MB, peak {peak:.0} MB",
            self.sent
        );
    }

    /// From the start of `storescu`, which is before the last byte.
    fn idle(&mut self, template: &str) {
        let bytes = fs::read(self.site.path(template)).expect("the template is there");
        let mut trial = |_| {
            self.site.write("one", numbered(&bytes, self.sent));
            self.sent += 1;
            let start = Instant::now();
            self.site.send("one");
            self.wait_for("drafted", Duration::from_millis(10));
            let time = start.elapsed().as_secs_f64();
            self.wait_for("revision 1 to", Duration::from_millis(50));
            time
        };
        let mut times: Vec<f64> = (0..IDLE_TRIALS).map(&mut trial).collect();
        times.sort_by(f64::total_cmp);
        println!(
            "{template}, idle: a draft after {:.2} s, slowest {:.2} s",
            times[IDLE_TRIALS / 2],
            times[IDLE_TRIALS - 1]
        );
    }
}

fn main() {
    let arguments: Vec<String> =
        env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let Some(chest) = arguments.first() else {
        return println!("skipped: name a chest radiograph, as PNG or JPEG");
    };
    let studies =
        arguments.get(1).map_or(11 * ROUND, |count| count.parse().expect("STUDIES is a number"));
    let site = Site::new("");
    site.write("node.toml", "");
    let template = |size: [u32; 2]| json!({"image": chest, "size": size, "StudyInstanceUID": format!("1.2.{PLACEHOLDER}"), "SOPInstanceUID": format!("1.3.{PLACEHOLDER}")});
    site.make(json!({"512x512": template([512, 512]), "2500x3000": template([2500, 3000])}));
    let port = free_port();
    let _archive =
        site.spawn(&mut tool(&format!("storescp --ignore --promiscuous {port}")), "storescp.log");
    wait_for_port(port);
    let node =
        site.serve(&format!("--send-drafts --quiet-seconds 0 --forward SINK@127.0.0.1:{port}"));
    let mut bench = Bench { site, node, sent: 0 };
    while bench.sent < studies {
        bench.round("512x512", ROUND.min(studies - bench.sent));
    }
    bench.round("2500x3000", FULL_SIZE_STUDIES);
    bench.idle("2500x3000");
}
