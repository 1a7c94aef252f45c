//! Random actions from two windows, with undo, redo and late images, through to the archive.

use std::collections::BTreeMap;

use plainfilm_tests::node::Archive;
use plainfilm_tests::receivers::TEXT;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::acting::Window;
use super::{text, ward_asking};
use crate::node::sending::results;

const STUDIES: u64 = 3;
const STEPS: usize = 60;
const IDS: [&str; 4] = ["lung_lesion", "pleural_effusion", "pneumothorax", "support_devices"];
const WORDS: [&str; 11] = [
    "left",
    "right",
    "mild",
    "severe",
    "upper",
    "17mm",
    "new",
    "resolved",
    "chest_drain",
    "lingula",
    "recommend_ct",
];
const SENTENCES: [&str; 3] = ["Seen on the film.", "Discussed at the meeting.", ""];

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// By id, each that says more than a bare denial.
fn occurrences(study: &Value) -> BTreeMap<&str, &Value> {
    let all = items(&study["findings"]).iter().flat_map(|it| items(&it["occurrences"]));
    let is_told = |it: &&Value| {
        it["modifiers"] != json!([]) || ["present", "uncertain"].contains(&text(&it["state"]))
    };
    all.filter(is_told).map(|it| (text(&it["id"]), it)).collect()
}

/// All that a reader would call the report.
fn report(study: &Value) -> Value {
    json!(
        ["document", "findings", "ratio", "typed", "critical", "obstacles"].map(|key| &study[key])
    )
}

fn random_action(random: &mut ChaCha8Rng, study: &Value) -> Value {
    let own = items(&study["findings"]).iter().filter(|it| IDS.contains(&text(&it["id"])));
    let all: Vec<_> = own.flat_map(|it| items(&it["occurrences"])).collect();
    let (named, id) = (&all.choose(random).unwrap()["id"], IDS.choose(random));
    let (word, sentence) = (WORDS.choose(random), SENTENCES.choose(random));
    let state = ["present", "uncertain", "absent", "omitted"].choose(random);
    let at = json!({"x": random.random_range(0.1..0.9), "y": random.random_range(0.1..0.9)});
    match random.random_range(0..14) {
        0..3 => json!({"do": "add", "finding": id, "details": [word]}),
        3..5 => json!({"do": "state", "occurrence": named, "state": state}),
        5..8 => json!({"do": "detail", "occurrence": named, "word": word}),
        8 => json!({"do": "clear", "occurrence": named, "word": word}),
        9 => json!({"do": "sentence", "occurrence": named, "text": sentence}),
        10 => {
            json!({"do": "place", "occurrence": named, "image": study["images"][0]["id"], "at": at})
        }
        11 => json!({"do": "rest", "normal": random.random::<bool>()}),
        12 => json!({"do": "critical", "marked": random.random::<bool>()}),
        _ => json!({"do": "append", "text": sentence}),
    }
}

/// Either window acts on what it last saw. Gives how many actions were taken.
fn work(random: &mut ChaCha8Rng, windows: &mut [Window; 2], steps: usize) -> usize {
    let mut taken = 0;
    for _ in 0..steps {
        let window = &mut windows[random.random_range(0..2)];
        let (before, action) =
            (window.client.get(&window.path("")), random_action(random, &window.study));
        let status = window.try_act(json!([action]));
        if status != 200 {
            assert!([409, 422].contains(&status), "{action}");
            window.study = window.client.get(&window.path(""));
            assert_eq!(window.study, before, "{action} was refused");
            continue;
        }
        taken += 1;
        let after = window.study.clone();
        let [mut old, mut new] = [&before, &after].map(occurrences);
        let added = Some(&window.last_change()["occurrence"]).filter(|_| action["do"] == "add");
        let named = added.unwrap_or(&action["occurrence"]).as_str().unwrap_or_default();
        assert!(added.is_none() || !old.contains_key(named), "{action} took the place of {named}");
        for all in [&mut old, &mut new] {
            // The rest being normal answers the model's questions.
            all.retain(|&id, it| {
                id != named && (action["do"] != "rest" || it["is_question"] == false)
            });
        }
        assert_eq!(old, new, "{action}");

        // Two saves of one sentence are one step.
        let is_own_step = window.last_change()["lines"] != json!([]) && action["do"] != "sentence";
        if is_own_step && random.random_bool(0.5) {
            assert_eq!(
                (window.step("/undo"), report(&window.study)),
                (200, report(&before)),
                "{action}"
            );
            if random.random_bool(0.7) {
                assert_eq!(
                    (window.step("/redo"), report(&window.study)),
                    (200, report(&after)),
                    "{action}"
                );
            }
        }
    }
    taken
}

/// Mends and confirms all that is in the way, signs, and gives the report that the dialog showed.
fn sign(window: &mut Window) -> Value {
    window.study = window.client.get(&window.path(""));
    while let Some(named) = window.study["obstacles"][0]["occurrence"].as_str() {
        window.act(json!({"do": "state", "occurrence": named, "state": "uncertain"}));
    }
    let shown = window.study["document"].clone();
    assert_eq!(window.sign(json!(window.obstacles())), 200, "{}", window.study["obstacles"]);
    let words = |report: &Value| {
        let sections =
            items(&report["sections"]).iter().map(|it| json!([it["heading"], it["text"]]));
        json!([report["title"], report["patient"], report["critical"], sections.collect::<Value>()])
    };
    assert_eq!(words(&window.study["document"]), words(&shown));
    shown
}

#[test]
#[ignore = "needs the DICOM peers"]
fn actions_change_only_what_they_name_undo_is_exact_and_what_is_shown_is_sent() {
    let files = (1..=STUDIES).flat_map(|study| {
        (0..3).map(move |image| {
            let (uid, side) = (format!("1.2.{study}"), 384 - 4 * image - 12 * study);
            let file = json!({"StudyInstanceUID": uid, "PatientID": uid, "size": [side, side]});
            (format!("{study}-{image}"), file)
        })
    });
    let (site, node) = ward_asking(&IDS[..3], "", Value::Object(files.collect()));
    drop(node);
    let archive = Archive::new(&site);
    let (_orthanc, _node) = (archive.start(&site), site.serve(&archive.forward()));
    let (ada, mut random) = (site.log_in("ada"), ChaCha8Rng::seed_from_u64(1));
    let (mut shown, mut taken) = (Vec::new(), 0);
    for study in 1..=STUDIES {
        site.send(&format!("{study}-0"));
        site.settled(study as usize);
        let mut windows = [(); 2].map(|()| Window::open(&ada, study));
        taken += work(&mut random, &mut windows, STEPS / 2);

        let before = ada.study(study);
        site.send(&format!("{study}-1"));
        windows[0].wait_for_images(2);
        let kept = occurrences(&windows[0].study);
        for (id, old) in occurrences(&before) {
            if ["present", "uncertain"].contains(&text(&old["state"])) {
                let said =
                    |it: &Value| json!([it["state"], it["modifiers"], it["sentence"], it["marks"]]);
                assert_eq!(
                    kept.get(id).map(|it| said(it)),
                    Some(said(old)),
                    "a late image changed {id}"
                );
            }
        }
        taken += work(&mut random, &mut windows, STEPS / 4);
        shown.push((study, sign(&mut windows[0])));
        site.delivered(study);

        site.send(&format!("{study}-2"));
        taken += work(&mut random, &mut windows, STEPS / 4);
        shown.push((study, sign(&mut windows[1])));
        site.delivered(study);
    }
    assert!(taken > STUDIES as usize * STEPS / 2, "only {taken} actions were taken");

    let sent = results(&site, &archive, 3 * shown.len());
    for (study, report) in shown {
        let has_all = |result: &&Value| {
            let words = text(&result["text"]).replace('\r', "");
            result["class"] == TEXT
                && result["study"] == format!("1.2.{study}")
                && items(&report["sections"]).iter().all(|it| words.contains(text(&it["text"])))
        };
        assert!(sent.iter().any(|it| has_all(&it)), "{report} is not among {sent:?}");
    }
}
