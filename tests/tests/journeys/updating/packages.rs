//! The program's own way to a box. `scripts/check-package` installs the real package like this, as root.

use std::fs;
use std::io::Write;
use std::process::Command;

use plainfilm_tests::in_repository;
use plainfilm_tests::node::{Site, tool};

use super::{mock_server, whole_file};

/// Its agent is ended with it.
struct Keyring<'a>(&'a Site);

impl Keyring<'_> {
    fn run(&self, command: &mut Command) -> plainfilm_tests::Finished {
        self.0.run(command.env("GNUPGHOME", self.0.path("gnupg")))
    }
}

impl Drop for Keyring<'_> {
    fn drop(&mut self) {
        self.run(&mut tool("gpgconf --kill gpg-agent"));
    }
}

#[test]
#[ignore = "needs APT and GnuPG"]
fn apt_takes_a_newer_package_only_from_the_key_that_a_box_trusts() {
    let site = Site::new("");
    for folder in ["gnupg", "package/DEBIAN", "box/lists/partial", "box/archives/partial"] {
        fs::create_dir_all(site.path(folder)).unwrap();
    }
    let keyring = Keyring(&site);
    for name in ["ours", "strange"] {
        let line = format!(
            "gpg --batch --passphrase= --quick-generate-key {name}@example.org ed25519 sign never"
        );
        keyring.run(&mut tool(&line)).expect_code(0);
    }
    let control = |version: &str| {
        format!(
            "Package: plainfilm\nVersion: {version}\nArchitecture: arm64\nMaintainer: Plainfilm\nDescription: a stand-in\n"
        )
    };
    let add = |version: &str, key: &str| {
        site.write("package/DEBIAN/control", control(version));
        site.write("package/signer", key);
        site.run(&mut tool("dpkg-deb --nocheck --root-owner-group --build package new.deb"))
            .expect_code(0);
        let mut script = Command::new(in_repository("scripts/apt-repository"));
        keyring.run(script.args(["apt", &format!("{key}@example.org"), "new.deb"]))
    };
    add("0.2.0", "ours").expect_code(0);
    site.copy("apt/plainfilm.gpg", "box/trusted.gpg");

    let (served, home) = (site.path("apt"), site.path("box").display().to_string());
    let url =
        mock_server(move |path, stream| drop(stream.write_all(&whole_file(served.join(path)))));
    site.write(
        "box/sources.list",
        format!("deb [signed-by={home}/trusted.gpg] {url} stable main\n"),
    );
    site.write("box/status", control("0.2.0") + "Status: install ok installed\n");
    site.write("box/apt.conf", format!(
        r#"Dir::Etc "{home}"; Dir::State "{home}"; Dir::State::status "{home}/status"; Dir::Cache "{home}"; Dir::Log "{home}";
           APT::Architecture "arm64"; APT::Architectures "arm64"; APT::Sandbox::User "root"; APT::Update::Error-Mode "any";
           Acquire::http::Proxy "DIRECT"; Acquire::http::Pipeline-Depth "0";"#
    ));
    let apt = |line: &str| {
        let mut command = tool(&format!("apt-get {line}"));
        site.run(command.env("APT_CONFIG", site.path("box/apt.conf")).env("LC_ALL", "C"))
    };
    let upgrade = || apt("upgrade --yes --download-only");
    apt("update").expect_code(0);
    assert!(upgrade().expect_code(0).stdout.contains("0 upgraded"));

    add("0.3.0", "strange").expect_code(0);
    assert!(apt("update").expect_code(100).stderr.contains("InRelease"));
    assert!(add("0.3.0", "ours").expect_code(1).stderr.contains("Raise its version"));
    add("0.3.1", "ours").expect_code(0);
    apt("update").expect_code(0);
    let name = "plainfilm_0.3.1_arm64.deb";
    site.copy("apt/pool/plainfilm_0.3.0_arm64.deb", &format!("apt/pool/{name}"));
    upgrade().expect_code(100);
    site.copy("new.deb", &format!("apt/pool/{name}"));
    assert!(upgrade().expect_code(0).stdout.contains("1 upgraded"));
    site.run(&mut tool(&format!("cmp new.deb box/archives/{name}"))).expect_code(0);
}
