//! Images to the browser, and files that are dropped on the page.

use std::future::poll_fn;
use std::pin::Pin;

use anyhow::Result;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::access::Visitor;
use super::failure::{Answer, Failure, blocking};
use super::views::Seen;
use super::{Review, Shared};
use crate::intake::Upload;
use crate::review::pixels;
use crate::review::view::{self, HeatMaps};
use crate::store::identity::Identity;
use crate::store::images::{self, StoredImage};
use crate::store::studies::{self, Refused};
use crate::store::{ImageId, StudyId};

/// DICOM's limit for a name and for an ID.
const MAX_FIELD_BYTES: usize = 64;

/// What a PNG or JPEG cannot say for itself. Files with one `batch` and patient are one study.
#[derive(Deserialize)]
pub struct Dropped {
    batch: Option<String>,
    #[serde(default)]
    name: String,
    #[serde(default)]
    id: String,
}

#[derive(Serialize, ts_rs::TS)]
pub struct Uploaded {
    study: Option<StudyId>,
    kept: bool,
}

impl Review {
    fn image(&self, visitor: &Visitor, (study, id): (StudyId, ImageId)) -> Result<StoredImage> {
        let images = self.node.store.read(|db| images::of_study(db, study))?;
        let image = images.into_iter().find(|image| image.id == id).ok_or(Refused::Unknown)?;
        self.record_view(visitor, Seen::Image(study, id)).map(|()| image)
    }
}

pub async fn pixels(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(ids): Path<(StudyId, ImageId)>,
) -> Answer<Vec<u8>> {
    let image = blocking(|| review.image(&visitor, ids))?;
    let (node, turns) = (&review.node, image.chest().map_or(0, |chest| chest.turns));
    let _turn = review.decoding.acquire().await;
    let file = node.store.image_file(image.id);
    pixels::render(&file, turns, node.config.limits.examine_seconds.0)
        .await
        .map_err(Failure::invalid)
}

pub async fn heat_maps(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Path(ids): Path<(StudyId, ImageId)>,
) -> Answer<Json<Option<HeatMaps>>> {
    blocking(|| {
        let image = review.image(&visitor, ids)?;
        let study = review.node.store.read(|db| studies::get(db, ids.0))?;
        Ok(Json(view::heat_maps(&study, &image)))
    })
}

/// The body is one file.
pub async fn upload(
    State(review): Shared,
    Extension(visitor): Extension<Visitor>,
    Query(Dropped { batch, name, id }): Query<Dropped>,
    mut body: Body,
) -> Answer<Json<Uploaded>> {
    let node = &review.node;
    // "Doe, Jane" is how people type Doe^Jane.
    let name = name.split([',', '^']).map(str::trim).collect::<Vec<_>>().join("^");
    let is_plain = |text: &str| {
        text.len() <= MAX_FIELD_BYTES && !text.contains(|it: char| it.is_control() || it == '\\')
    };
    if !is_plain(&name) || !is_plain(&id) || name.split('^').count() > 5 {
        return Err(Failure::invalid(format!(
            "a name or ID has up to {MAX_FIELD_BYTES} bytes, and no \\"
        )));
    }
    let identity = batch.map(|batch| {
        let uid = node.store.seed.uuid(&format!("dropped {batch} {name}\\{id}"));
        Identity::typed(&format!("2.25.{uid}"), &name, id.trim())
    });
    let stopping =
        || Failure(StatusCode::SERVICE_UNAVAILABLE, "stopping", "the node is stopping".into());
    let _working = node.begin_work().ok_or_else(stopping)?;
    let mut upload = block_in_place(|| Upload::new(node)).or_picture_of(identity);
    loop {
        let next = poll_fn(|context| Pin::new(&mut body).poll_frame(context));
        let frame = match timeout(node.config.limits.idle_seconds.0, next).await {
            Ok(Some(Ok(frame))) => frame,
            Ok(None) => break,
            _ => return Err(Failure::invalid("the upload was cut short")),
        };
        let bytes = frame.into_data().unwrap_or_default();
        block_in_place(|| upload.write(&bytes)).map_err(Failure::invalid)?;
    }
    let source = format!("user {}", visitor.user.name);
    let receipt = block_in_place(|| upload.finish(&source)).map_err(Failure::invalid)?;
    Ok(Json(Uploaded { study: receipt.study, kept: receipt.is_kept }))
}
