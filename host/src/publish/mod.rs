//! `keys`, `publish`, `rollout`, `renew` and `releases`: a TUF repository of static files.
//! See `docs/updates.md`.

mod figures;
mod keys;
mod repository;
pub mod rotation;

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use plainfilm_models::Model;
use plainfilm_models::bundle::{self, Bundle};
use plainfilm_models::release::{self, DEFAULT_CHANNEL, ReleaseMetadata, channel_name};

use self::repository::Repository;

/// For each channel, besides the newest that is offered to all.
const LISTED_RELEASES: usize = 10;

#[derive(clap::Args)]
pub struct RepositoryFolders {
    /// The folder of private keys. Give it again for one that is kept offline
    #[arg(long, value_name = "DIR", required = true)]
    keys: Vec<PathBuf>,
    /// The folder that is served to devices
    #[arg(long, value_name = "DIR")]
    repo: PathBuf,
    /// Devices refuse the repository after this long, unless it is renewed
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..=365))]
    valid_days: u16,
}

#[derive(clap::Args)]
pub struct Publish {
    bundle: PathBuf,
    #[command(flatten)]
    place: RepositoryFolders,
    #[arg(long, value_name = "NAME", default_value = DEFAULT_CHANNEL, value_parser = channel_name)]
    channel: String,
    /// Offer it to this percentage of the channel's devices
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = share)]
    share: u8,
    /// Publish despite a regression, or a failed self-test
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Rollout {
    /// Its number
    release: u64,
    #[command(flatten)]
    place: RepositoryFolders,
    /// Offer it to this percentage of the channel's devices
    #[arg(long, value_name = "PERCENT", value_parser = share, required_unless_present = "halt")]
    share: Option<u8>,
    /// Offer it to no more devices. Those that have it keep it
    #[arg(long, conflicts_with = "share")]
    halt: bool,
}

fn share(text: &str) -> Result<u8, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number.filter(|&percent| percent <= 100).ok_or("give a whole percentage, from 0 to 100")
}

/// `show` gets the comparison, even if the release is then refused.
pub fn publish(request: &Publish, show: impl FnOnce(&str) -> Result<()>) -> Result<String> {
    let Publish { bundle: file, place, channel, share, force } = request;
    let mut repository = Repository::open(place)?;
    let name = || file.display().to_string();
    ensure!(
        fs::metadata(file).with_context(name)?.len() <= bundle::MAX_BYTES,
        bundle::BundleError::TooLarge
    );
    let bytes = fs::read(file).with_context(name)?;
    let bundle = Bundle::parse(&bytes).with_context(name)?;
    let releases = repository.releases()?;
    let release = ReleaseMetadata {
        format: release::FORMAT,
        number: releases.last().map_or(1, |newest| newest.number + 1),
        channel: channel.clone(),
        share: *share,
        model: bundle.manifest.model_version.clone(),
        bundle_format: bundle::format_of(&bytes)?,
        figures: figures::of(&bundle.manifest.metrics),
    };

    let offered = |channel: &str| releases.iter().rfind(|it| it.channel == channel && it.share > 0);
    let current = offered(channel).or_else(|| offered(DEFAULT_CHANNEL));
    show(&figures::table(current, &release))?;
    let is_return = repository.has_had(channel, &bytes)?;
    let regressions =
        current.filter(|_| !is_return).map(|current| figures::regressions(current, &release));
    let mut faults = regressions.unwrap_or_default();
    faults.extend(
        Model::new(Bundle::read(file)?).self_test().err().map(|error| format!("{error:#}")),
    );
    ensure!(
        *force || faults.is_empty(),
        "not published: {}. --force overrides this",
        faults.join("; ")
    );

    repository.add(&release, &bytes)?;
    let own: Vec<_> =
        releases.iter().chain([&release]).filter(|it| it.channel == *channel).collect();
    let for_all = own.iter().rfind(|it| it.share == 100).map(|it| it.number);
    let old = own.iter().rev().skip(LISTED_RELEASES).filter(|it| Some(it.number) != for_all);
    old.for_each(|release| repository.unlist(release.number));
    repository.save()?;
    Ok(line(&release))
}

pub fn rollout(Rollout { release: number, place, share, .. }: &Rollout) -> Result<String> {
    let mut repository = Repository::open(place)?;
    let release = repository.releases()?.into_iter().find(|release| release.number == *number);
    let release = ReleaseMetadata {
        share: share.unwrap_or(0),
        ..release.context("there is no such release")?
    };
    repository.change(&release)?;
    repository.save().map(|()| line(&release))
}

pub fn renew(place: &RepositoryFolders) -> Result<String> {
    let mut repository = Repository::open(place)?;
    repository.save().map(|()| repository.validity())
}

pub fn releases(place: &RepositoryFolders) -> Result<String> {
    let repository = Repository::open(place)?;
    let mut text: String = repository.releases()?.iter().map(line).collect();
    write!(text, "{}", repository.validity())?;
    Ok(text)
}

fn line(ReleaseMetadata { number, model, channel, share, .. }: &ReleaseMetadata) -> String {
    format!("release {number}: model {}, for {share}% of {channel}\n", model.escape_debug())
}
