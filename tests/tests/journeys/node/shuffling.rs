//! Random resends, corrections, joins, rejections, signatures, withdrawals, backups, restores and kills.
//! `PLAINFILM_SEED` chooses another run.

use std::collections::BTreeMap;
use std::{env, fs};

use plainfilm_tests::api::Client;
use plainfilm_tests::node::{Process, wait_for};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::people::{Hospital, NAMES, film, id, note, post, sop_uid, text, typed};

const PICTURES: usize = 6;
const STEPS: usize = 60;

#[derive(Clone, Default)]
struct Picture {
    /// Whose it is, as last corrected.
    truth: usize,
    /// The patients whom its headers have named, in order.
    headers: Vec<usize>,
    is_rejected: bool,
}

struct Run {
    hospital: Hospital,
    node: Option<Process>,
    ada: Client,
    random: ChaCha8Rng,
    pictures: Vec<Picture>,
    /// Each signature has a name of its own, by which a receiver's result tells which pictures it is about.
    signed: BTreeMap<String, Vec<usize>>,
    /// Its folder, and how many words of people it has.
    backup: Option<(String, u32)>,
}

fn number(study: &Value) -> u64 {
    study["study"].as_u64().unwrap()
}

fn flagged(study: &Value, words: &str) -> bool {
    study["flags"].to_string().contains(words)
}

/// The study's pictures, each with its image's number.
fn pictures_of(study: &Value) -> Vec<(usize, u64)> {
    let read = |file: &Value| {
        let header = String::from_utf8_lossy(&fs::read(text(file)).unwrap()[..1024]).into_owned();
        let image = text(file).rsplit(['/', '.']).nth(1).unwrap().parse().unwrap();
        ((0..PICTURES).find(|&picture| header.contains(&sop_uid(picture))).unwrap(), image)
    };
    study["files"].as_array().unwrap().iter().map(read).collect()
}

impl Run {
    fn below(&mut self, count: usize) -> usize {
        self.random.random_range(0..count)
    }

    fn pick<T>(&mut self, among: impl IntoIterator<Item = T>) -> Option<T> {
        let mut among = Vec::from_iter(among);
        (!among.is_empty()).then(|| among.swap_remove(self.below(among.len())))
    }

    fn studies(&self) -> Vec<Value> {
        let is_settled = |all: &Vec<Value>| all.iter().all(|study| study["revising"] == false);
        wait_for("the drafts", || Some(self.hospital.site.studies()).filter(is_settled))
    }

    fn open_studies(&self) -> Vec<Value> {
        self.studies()
            .into_iter()
            .filter(|it| it["status"] == "drafted" && it["dismissed"].is_null())
            .collect()
    }

    fn study_of(&self, picture: usize) -> Option<Value> {
        let mut holders = self
            .studies()
            .into_iter()
            .filter(|it| pictures_of(it).iter().any(|it| it.0 == picture));
        let study = holders.next();
        assert!(holders.next().is_none(), "picture {picture} is in two studies");
        study
    }

    fn send(&mut self, picture: usize, patient: usize) {
        self.hospital.site.send(&format!("film-{picture}-{patient}"));
        self.pictures[picture].headers.push(patient);
    }

    fn withdraw(&self, study: u64) {
        self.hospital
            .site
            .plainfilm(&format!("withdraw {study} --reason Wrong --name Reader"))
            .expect_code(0);
    }

    /// A reader sees to it that the picture is under its true patient.
    fn put_right(&self, picture: usize) {
        let truth = self.pictures[picture].truth;
        let Some(study) = self.study_of(picture).filter(|study| study["patient_id"] != id(truth))
        else {
            return;
        };
        if study["status"] == "signed" {
            self.withdraw(number(&study));
        }
        let own =
            pictures_of(&self.study_of(picture).unwrap()).into_iter().filter(|it| it.0 == picture);
        let images: Vec<_> = own.map(|it| it.1).collect();
        post(
            &self.ada,
            number(&study),
            "patient",
            json!({"patient": typed(truth), "images": images}),
        )
        .json(200);
    }

    fn sign(&mut self, study: &Value) {
        let name = format!("Signer{}", self.signed.len());
        self.hospital.site.plainfilm(&format!("confirm {} --name Reader", number(study)));
        self.hospital.site.sign(number(study), &name);
        self.signed.insert(name, pictures_of(study).into_iter().map(|it| it.0).collect());
    }

    /// Gives what it did, or nothing if there was nothing to do that to.
    fn step(&mut self, step: usize) -> Option<&'static str> {
        let (at, patient) = (self.below(PICTURES), self.below(NAMES.len()));
        let picture = self.pictures[at].clone();
        if picture.headers.is_empty() {
            self.pictures[at].truth = patient;
            self.send(at, patient);
            return Some("arrival");
        }
        let is_there = (!picture.is_rejected).then_some(());
        Some(match self.below(20) {
            0..3 => {
                let earlier = self.pick(picture.headers)?;
                self.send(at, earlier);
                "resend"
            }
            3..6 => {
                is_there.filter(|()| !picture.headers.contains(&patient))?;
                self.pictures[at].truth = patient;
                self.send(at, patient);
                // Against a person's word, a header only raises a flag.
                if flagged(&self.study_of(at).unwrap(), "had been ruled out") {
                    self.put_right(at);
                }
                "correction"
            }
            6..8 => {
                is_there?;
                self.pictures[at].truth = patient;
                self.put_right(at);
                "typed patient"
            }
            8..10 => {
                let open = self.open_studies();
                let pairs = open.iter().flat_map(|one| open.iter().map(move |other| (one, other)));
                let (one, other) =
                    self.pick(pairs.filter(|(a, b)| a != b && a["patient_id"] == b["patient_id"]))?;
                post(
                    &self.ada,
                    number(one),
                    "join",
                    json!({"into": other["study"], "despite_dates": true}),
                )
                .json(200);
                "join"
            }
            10 => {
                let joined = self
                    .studies()
                    .into_iter()
                    .filter(|it| text(&it["dismissed"]).starts_with("Joined"));
                let study = self.pick(joined)?;
                let undone = self.ada.call(
                    "DELETE",
                    &format!("/api/studies/{}/dismissal", number(&study)),
                    Value::Null,
                );
                let owner = (0..NAMES.len())
                    .find(|&it| study["patient_id"] == id(it))
                    .filter(|_| undone.status == 200)?;
                let study = self.studies().into_iter().find(|it| it["study"] == study["study"])?;
                pictures_of(&study).iter().for_each(|it| self.pictures[it.0].truth = owner);
                "undone join"
            }
            11 => {
                is_there
                    .filter(|()| self.pictures.iter().filter(|it| it.is_rejected).count() < 2)?;
                picture
                    .headers
                    .iter()
                    .for_each(|it| self.hospital.site.send(&format!("note-{at}-{it}")));
                self.pictures[at].is_rejected = true;
                "rejection"
            }
            12..16 => {
                let study = self.pick(self.open_studies())?;
                // No notice can reach a report whose patient or study rests on a word that a restore has lost.
                if self.backup.as_ref().is_some_and(|(_, words)| *words != self.words_of_people()) {
                    self.back_up(step);
                }
                self.sign(&study);
                "signature"
            }
            16 => {
                let study =
                    self.pick(self.studies().into_iter().filter(|it| it["status"] == "signed"))?;
                self.withdraw(number(&study));
                "withdrawal"
            }
            17 => {
                self.node = None;
                self.node = Some(self.hospital.site.serve(""));
                "kill"
            }
            _ if self.backup.is_none() => {
                self.back_up(step);
                "backup"
            }
            _ => {
                // What the lost store had yet to take back is lost with it.
                self.withdraw_flagged();
                self.hospital.wait_until_sent();
                self.node = None;
                self.node =
                    Some(self.hospital.restore(&self.backup.take()?.0, &format!("lost-{step}")));
                self.hospital
                    .site
                    .plainfilm("confirm-restore --name Admin --user ada")
                    .expect_code(0);
                self.ada = self.hospital.site.log_in("ada");
                (0..PICTURES).for_each(|picture| self.put_right(picture));
                "restore"
            }
        })
    }

    fn words_of_people(&self) -> u32 {
        self.hospital.site.query(
            "SELECT count(*) FROM audit WHERE event IN ('patient set', 'joined', 'restored')",
        )
    }

    fn back_up(&mut self, step: usize) {
        self.backup = Some((format!("backup-{step}"), self.words_of_people()));
        self.hospital.site.plainfilm(&format!("backup --out backup-{step}")).expect_code(0);
    }

    fn withdraw_flagged(&self) {
        for study in self.studies() {
            if flagged(&study, "withdraw it") || flagged(&study, "backup") {
                self.withdraw(number(&study));
            }
        }
    }

    fn check_store(&self) {
        let (studies, mut seen) = (self.studies(), Vec::new());
        for study in &studies {
            let prior = self.ada.get(&format!("/api/studies/{}/prior", number(study)));
            let prior = studies.iter().filter(|it| it["study"] == prior["study"]);
            for (picture, _) in prior.chain([study]).flat_map(pictures_of) {
                assert_eq!(
                    study["patient_id"],
                    id(self.pictures[picture].truth),
                    "picture {picture}: {studies:#?}"
                );
                seen.push(picture);
            }
        }
        for (at, picture) in self.pictures.iter().enumerate() {
            assert_eq!(
                seen.contains(&at),
                !picture.headers.is_empty() && !picture.is_rejected,
                "picture {at}"
            );
        }
    }

    fn check_receivers(&self) {
        let live = self.hospital.live();
        for result in &live {
            let owner = (0..NAMES.len()).find(|&it| id(it) == result.patient).unwrap();
            let named = (0..PICTURES).filter(|&it| result.images.contains(&sop_uid(it)));
            let signed = self
                .signed
                .get(&result.signer)
                .unwrap_or_else(|| panic!("a draft stands: {result:?}"));
            for at in named.chain(signed.iter().copied()) {
                assert!(
                    self.pictures[at].truth == owner && !self.pictures[at].is_rejected,
                    "picture {at}: {result:?}"
                );
            }
            for other in (0..NAMES.len()).filter(|&other| other != owner) {
                let marks = ["ACC-", "PL-", "FI-", "VISIT-", "History of "]
                    .map(|it| format!("{it}{other}"));
                assert!(!marks.iter().any(|mark| result.content.contains(mark)), "{result:?}");
            }
        }
        for study in self.studies().iter().filter(|study| study["status"] == "signed") {
            for receiver in ["archive", "fhir", "hl7"] {
                let is_there = live
                    .iter()
                    .any(|it| it.receiver == receiver && study["patient_id"] == it.patient);
                assert!(is_there, "{receiver} has nothing for study {}", study["study"]);
            }
        }
    }
}

#[test]
#[ignore = "needs the DICOM peers"]
fn no_receiver_is_left_with_a_result_under_another_patient() {
    let seed = env::var("PLAINFILM_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut files = json!({});
    for (picture, patient) in
        (0..PICTURES).flat_map(|it| (0..NAMES.len()).map(move |other| (it, other)))
    {
        files[format!("film-{picture}-{patient}")] = film(picture, picture / 2, patient);
        files[format!("note-{picture}-{patient}")] = note(picture, picture / 2, patient);
    }
    let hospital = Hospital::new("send_drafts = true", files);
    let (node, pictures) = (Some(hospital.site.serve("")), vec![Picture::default(); PICTURES]);
    let ada = hospital.site.log_in("ada");
    let mut run = Run {
        hospital,
        node,
        ada,
        random: ChaCha8Rng::seed_from_u64(seed),
        pictures,
        signed: BTreeMap::new(),
        backup: None,
    };
    for step in 0..STEPS {
        let done = std::iter::repeat_with(|| run.step(step)).flatten().next().unwrap();
        println!("seed {seed}, step {step}: {done}");
        run.check_store();
    }
    run.withdraw_flagged();
    run.open_studies().iter().for_each(|study| run.sign(study));
    run.check_receivers();
}
