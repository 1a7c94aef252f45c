use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use plainfilm_tests::node::{Site, tool};
use plainfilm_tests::{Finished, binary, has_own_mounts};

/// Every call that changes a file. Those with a `?` are not on every architecture.
const WRITES: &str = "write,pwrite64,fsync,fdatasync,ftruncate,fallocate,?rename,?renameat,renameat2,?unlink,unlinkat,?mkdir,mkdirat";

/// Release 1 is in use, and release 2 is offered.
fn between_releases() -> Site {
    let site = Site::enrolled("limits.min_free_mib = 0");
    site.publish("one", "");
    site.update("--from repo").expect_code(0);
    site.publish("two", "");
    site
}

pub fn traced_update(site: &Site, injection: &[&str]) -> Finished {
    let update = binary("plainfilm", "update --data-dir store/data --from repo --config node.toml");
    let mut strace = Command::new("strace");
    strace.args(["-o", "calls", "-e", &format!("trace={WRITES}")]).args(injection);
    site.run(strace.arg(update.get_program()).args(update.get_args()))
}

/// Of an update that runs to its end: each call that writes, and which of its kind it is.
pub fn writes(site: &Site, exit_code: i32) -> Vec<(String, usize)> {
    traced_update(site, &[]).expect_code(exit_code);
    let calls = fs::read_to_string(site.path("calls")).unwrap();
    let calls: Vec<&str> = calls.lines().filter_map(|line| Some(line.split_once('(')?.0)).collect();
    let numbered = |(step, call): (usize, &&str)| {
        (call.to_string(), calls[..=step].iter().filter(|other| *other == call).count())
    };
    calls.iter().enumerate().map(numbered).collect()
}

/// `status` names a release only if its bundle has the signed hash.
fn interrupt_every_write(fault: impl Fn(usize) -> String) {
    let site = between_releases();
    site.copy("store", "before");
    let (calls, mut outcomes) = (writes(&site, 0), [0, 0]);
    for (step, (call, number)) in calls.iter().enumerate() {
        site.copy("before", "store");
        traced_update(&site, &["-e", &format!("inject={call}:{}", fault(*number))]);
        let release = site.status()["release"].as_u64().unwrap_or_default();
        assert!(release == 1 || release == 2, "{call} {number}");
        outcomes[release as usize - 1] += 1;
        // A third of the wrecks are mended too, since that takes longer.
        if step % 3 == 0 {
            site.update("--from repo").expect_code(0);
            assert_eq!(site.status()["model"], "two", "{call} {number}");
        }
    }
    eprintln!("{} steps: {outcomes:?} left the old and the new release", calls.len());
    assert!(outcomes.iter().all(|&count| count > 3), "{outcomes:?}");
}

#[test]
#[ignore = "needs strace"]
fn killed_at_every_write_it_has_a_whole_model() {
    interrupt_every_write(|number| format!("signal=KILL:when={number}"));
}

#[test]
#[ignore = "needs strace"]
fn out_of_space_from_every_write_on_it_has_a_whole_model() {
    interrupt_every_write(|number| format!("error=ENOSPC:when={number}+"));
}

#[test]
#[ignore = "needs user namespaces"]
fn on_a_full_disk_it_refuses_and_the_node_still_starts() {
    if !has_own_mounts() {
        return;
    }
    let site = between_releases();
    fs::rename(site.path("store"), site.path("before")).unwrap();
    fs::create_dir(site.path("store")).unwrap();
    site.run(&mut tool("mount -t tmpfs -o size=48m none store")).expect_code(0);
    site.run(&mut tool("cp -a --sparse=never before/data store")).expect_code(0);
    let mut ballast = File::create(site.path("store/ballast")).unwrap();
    while ballast.write_all(&[1; 4096]).is_ok() {}
    assert!(site.update("--from repo").expect_code(1).stderr.contains("the disk is too full"));
    drop(site.serve(""));
    assert!(site.log().contains("model one."), "{}", site.log());
    ballast.set_len(0).unwrap();
    site.update("--from repo").expect_code(0);
    assert_eq!(site.status()["model"], "two");
}
