//! What `/metrics` says, in Prometheus's text format. `device/monitoring/` has the rules and the
//! dashboard that read it.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use crate::agreement::figures::FindingFigures;
use crate::clock;
use crate::config::{Config, Destination};
use crate::deployment::{DeploymentStatus, RefusalKind, trust};
use crate::node::{Arrival, Node};
use crate::panics::locked;
use crate::store::deployment::Deployment;
use crate::store::queue::{self, Backlog};
use crate::store::{StudyStatus, studies, worklist};

const ARRIVALS: [(&str, Arrival); 4] = [
    ("stored", Arrival::Stored),
    ("repeated", Arrival::Repeated),
    ("ignored", Arrival::Ignored),
    ("refused", Arrival::Refused),
];

#[derive(Default)]
struct Exposition(String);

impl Exposition {
    /// Each sample has a value for each of the labels.
    fn labelled<'a, const N: usize>(
        &mut self,
        name: &str,
        help: &str,
        labels: [&str; N],
        samples: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        self.0 += &format!("# HELP plainfilm_{name} {help}\n# TYPE plainfilm_{name} {kind}\n");
        let pair = |(label, value): (&&str, &str)| {
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            format!("{label}=\"{value}\"")
        };
        for (values, number) in samples {
            let pairs = Vec::from_iter(labels.iter().zip(values).map(pair)).join(",");
            let pairs = if N == 0 { pairs } else { format!("{{{pairs}}}") };
            self.0 += &format!("plainfilm_{name}{pairs} {number}\n");
        }
    }

    /// What is not known has no sample.
    fn gauge(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) {
        self.labelled(name, help, [], value.into().map(|value| ([], value)));
    }
}

pub fn exposition(node: &Node) -> Result<String> {
    let mut out = Exposition::default();
    of_deployment(node, &mut out)?;
    of_box(node, &mut out)?;
    of_studies(node, &mut out)?;
    of_queues(node, &mut out)?;
    of_agreement(node, &mut out);
    Ok(out.0)
}

fn box_name(config: &Config) -> String {
    let host = || Some(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned());
    config.name.clone().or_else(host).unwrap_or_else(|| config.dicom.ae_title.0.clone())
}

fn of_deployment(node: &Node, out: &mut Exposition) -> Result<()> {
    let (deployment, base) = (node.store.read(Deployment::read)?, node.models.base.version());
    let status = node.store.read(|db| DeploymentStatus::new(db, &deployment, base))?;
    let name = box_name(&node.config);
    let identity = ([&name, status.version, &status.channel], 1.0);
    out.labelled("info", "The box, and its program.", ["box", "version", "channel"], [identity]);
    out.labelled("model_info", "The model in use.", ["model"], [([&*status.model], 1.0)]);
    out.gauge("release", "The release in use, or 0.", status.release.unwrap_or(0) as f64);

    let trial = deployment.active().and_then(|active| active.trial.as_ref());
    out.gauge("on_trial", "Whether that release is on trial.", f64::from(trial.is_some()));
    let drafted = trial.map(|trial| f64::from(trial.drafted));
    out.gauge("trial_studies", "The studies that it has drafted on trial.", drafted);
    let signed: usize = status.revoked.iter().map(|it| it.signed_reports).sum();
    out.gauge(
        "revoked_signed_reports",
        "Reports signed from a revoked release's drafts.",
        signed as f64,
    );

    let checked = deployment.last_check.as_ref().map(|check| (check.at / 1000) as f64);
    out.gauge("update_last_check_timestamp_seconds", "When it last looked for an update.", checked);
    let update = &node.config.update;
    let interval = update.from.as_ref().map(|_| update.interval_seconds.0.as_secs_f64());
    out.gauge("update_interval_seconds", "How often it looks, if it polls.", interval);
    let expiry = trust::expiry(&deployment).map(|at| at.timestamp() as f64);
    out.gauge(
        "repository_expiry_timestamp_seconds",
        "When the repository that it last saw expires.",
        expiry,
    );
    let is_refused = status.last_check_refused;
    out.gauge("update_refused", "Whether the last update was refused.", f64::from(is_refused));
    let kind = status.refusal_kind.as_deref().unwrap_or(RefusalKind::Other.word());
    out.labelled(
        "update_refusal",
        "Why, if it was.",
        ["kind"],
        is_refused.then_some(([kind], 1.0)),
    );
    Ok(())
}

fn of_box(node: &Node, out: &mut Exposition) -> Result<()> {
    out.gauge("faults", "The faults that /health lists.", node.faults().len() as f64);
    let celsius = locked(&node.panel).celsius.map(f64::from);
    out.gauge("temperature_celsius", "At the front panel's sensor.", celsius);
    out.gauge("associations", "Open DICOM connections.", node.associations.get() as f64);
    out.gauge(
        "disk_free_bytes",
        "Free space under the data folder.",
        node.store.free_bytes()? as f64,
    );
    let arrivals = ARRIVALS.map(|(word, arrival)| ([word], node.arrivals(arrival) as f64));
    out.labelled(
        "objects_total",
        "Objects sent to the node since it started.",
        ["outcome"],
        arrivals,
    );
    Ok(())
}

fn of_studies(node: &Node, out: &mut Exposition) -> Result<()> {
    let ((counts, dismissed), flagged, uncommunicated) = node.store.read(|db| {
        Ok((worklist::statuses(db)?, studies::flagged(db)?, worklist::uncommunicated(db)?))
    })?;
    let count = |status| counts.get(&status).map_or(0.0, |&count| count as f64);
    let listed = StudyStatus::ALL.map(|status| ([status.word()], count(status)));
    let all = listed.into_iter().chain([(["dismissed"], dismissed as f64)]);
    out.labelled("studies", "Studies in the store.", ["status"], all);
    out.gauge("studies_flagged", "Studies with a flag for a person to check.", flagged as f64);
    out.gauge(
        "critical_results_uncommunicated",
        "Signed critical results that nobody has been told of.",
        uncommunicated as f64,
    );
    Ok(())
}

fn of_queues(node: &Node, out: &mut Exposition) -> Result<()> {
    let queues = every_queue(node, node.store.read(queue::backlog)?);
    let mut each = |name, help, figure: fn(&Backlog) -> i64| {
        let samples = queues.iter().map(|it| ([it.destination.as_str()], figure(it) as f64));
        out.labelled(name, help, ["destination"], samples);
    };
    each("deliveries_waiting", "Results in the queue.", |queue| queue.waiting);
    each("deliveries_failing", "Those that have failed at least once.", |queue| queue.failing);
    each("delivery_wait_seconds", "The age of the oldest.", |queue| {
        (clock::now() - queue.since).max(0) / 1000
    });
    Ok(())
}

/// With the destinations for which nothing waits.
pub fn every_queue(node: &Node, mut queues: Vec<Backlog>) -> Vec<Backlog> {
    for Destination { name, .. } in &node.config.destinations {
        if queues.iter().all(|busy| busy.destination != *name) {
            let (destination, since) = (name.clone(), clock::now());
            queues.push(Backlog { destination, waiting: 0, failing: 0, since, last_error: None });
        }
    }
    queues
}

fn of_agreement(node: &Node, out: &mut Exposition) {
    let overview = locked(&node.agreement).clone();
    let both = [("hospital", &overview.hospital), ("signed", &overview.signed)];
    let studies = both.map(|(reference, figures)| ([reference], figures.studies as f64));
    out.labelled(
        "agreement_studies",
        "Drafts that have a report to compare with.",
        ["reference"],
        studies,
    );
    let mut each = |name: &str, help: &str, figure: fn(&FindingFigures) -> Option<f64>| {
        let samples = both.iter().flat_map(|&(reference, figures)| {
            let findings = figures.findings.iter();
            findings.filter_map(move |(id, it)| Some(([reference, id.as_str()], figure(it)?)))
        });
        out.labelled(&format!("agreement_{name}"), help, ["reference", "finding"], samples);
    };
    each("positives", "Those whose report has the finding.", |it| Some(it.counts.positives as f64));
    each("sensitivity", "The share of those in which it was asserted.", |it| it.values.sensitivity);
    each("predictive_value", "The share of its assertions that are true.", |it| {
        it.values.predictive_value
    });
    each("auroc", "Of its probabilities.", |it| it.values.auroc);
    let units = BTreeSet::from_iter(overview.drift.iter().map(|drift| drift.unit.as_str()));
    out.gauge(
        "drifting_units",
        "X-ray units whose refusals or alarms have moved sharply.",
        units.len() as f64,
    );
    out.labelled(
        "unit_drifting",
        "Each of them.",
        ["unit"],
        units.into_iter().map(|unit| ([unit], 1.0)),
    );
}
