//! What the device is made of.

use std::process::Command;

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO")).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn it_needs_no_libtorch_and_no_model_hub() {
    let tree = cargo("tree --locked --package plainfilm --edges normal,build --prefix none");
    let crates: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"tract-onnx"));
    for unwanted in ["torch-sys", "hf-hub"] {
        assert!(!crates.contains(&unwanted), "{unwanted}");
    }
}

#[test]
fn it_drafts_with_nothing_but_its_own_binary() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plainfilm"));
    let output = command.env_clear().current_dir("/").args(["draft", "--sample"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8(output.stdout).unwrap().contains("FINDINGS"));
}
