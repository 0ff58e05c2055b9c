//! Reading a call's body: up to its limit, in time, and with its memory reserved.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::header::EXPECT;
use diffgate_diff::{Code, Problem};
use diffgate_jobs::UPLOAD_PART_BYTES;
use diffgate_support::Reservation;
use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, timeout, timeout_at};

use crate::App;

/// The slowest pace at which a body may arrive, once the client's timeout is spent.
const BYTES_A_SECOND: usize = 100_000;
/// A body up to this size is no more than its connection's own buffers, and needs no reservation.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// A body is parsed, has its rows checked, is written anew, and is copied by the database's driver.
const MEMORY_PER_BODY_BYTE: usize = 6;
/// How long the rest of a refused upload is read.
const LINGER: Duration = Duration::from_secs(5);

pub(crate) async fn read(body: Body, app: &App) -> Result<(Bytes, Option<Reservation>), Problem> {
    let most = app.settings.max_body_bytes;
    let length = body.size_hint().exact().map_or(most, |it| most.min(it as usize));
    let patience =
        app.settings.client_timeout + Duration::from_secs((length / BYTES_A_SECOND) as u64);
    let (mut chunks, mut deadline) = (body.into_data_stream(), Instant::now() + patience);
    let (mut bytes, mut received, mut room) = (Vec::new(), 0, None);

    while let Some(chunk) = next_chunk(&mut chunks, deadline).await? {
        received += chunk.len();
        if received > most {
            let detail = format!(
                "the body is over this server's limit of {most} bytes. Put the rows in a file, and upload that"
            );
            return Err(Code::TooLarge.problem(detail));
        } else if received > SMALL_BODY_BYTES && room.is_none() {
            let waiting_since = Instant::now();
            room = Some(app.reserve(length * MEMORY_PER_BODY_BYTE).await);
            deadline += waiting_since.elapsed();
        }
        // A refused body is read all the same, since a client that is still sending sees no answer.
        if room.as_ref().is_none_or(Result::is_ok) {
            bytes.extend_from_slice(&chunk);
        }
    }
    Ok((bytes.into(), room.transpose()?))
}

/// A body of any size, of which only one part is in memory at a time.
pub(crate) struct Parts {
    pub length: Option<u64>,
    /// `None` once it has ended.
    chunks: Option<BodyDataStream>,
    /// What the last part had no room for.
    rest: Bytes,
    /// A client that has sent `Expect` waits until the body is first asked for.
    is_being_sent: bool,
    patience: Duration,
    _room: Option<Reservation>,
}

impl Parts {
    pub async fn new(request: Request, app: &App) -> Result<Parts, Problem> {
        let mut parts = Parts {
            length: request.body().size_hint().exact(),
            is_being_sent: !request.headers().contains_key(EXPECT),
            chunks: Some(request.into_body().into_data_stream()),
            rest: Bytes::new(),
            patience: app.settings.client_timeout,
            _room: None,
        };
        parts._room = Some(app.reserve(parts.largest() + 2 * SMALL_BODY_BYTES).await?);
        Ok(parts)
    }

    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, Problem>> {
        stream::unfold(self, async |mut parts| Some((parts.next().await.transpose()?, parts)))
    }

    fn largest(&self) -> usize {
        self.length.unwrap_or(u64::MAX).min(UPLOAD_PART_BYTES as u64) as usize
    }

    async fn next(&mut self) -> Result<Option<Bytes>, Problem> {
        let pace = Duration::from_secs((self.largest() / BYTES_A_SECOND) as u64);
        let (mut part, deadline) =
            (Vec::with_capacity(self.largest()), Instant::now() + self.patience + pace);
        self.is_being_sent = true;
        loop {
            let fitting = self.rest.len().min(UPLOAD_PART_BYTES - part.len());
            part.extend_from_slice(&self.rest.split_to(fitting));
            let Some(chunks) = self.chunks.as_mut().filter(|_| part.len() < UPLOAD_PART_BYTES)
            else {
                return Ok((!part.is_empty()).then(|| part.into()));
            };
            match next_chunk(chunks, deadline.min(Instant::now() + self.patience)).await? {
                Some(chunk) => self.rest = chunk,
                None => self.chunks = None,
            }
        }
    }
}

/// A client that is still sending might otherwise see a broken link, and not why it was refused.
impl Drop for Parts {
    fn drop(&mut self) {
        if let Some(mut chunks) = self.chunks.take().filter(|_| self.is_being_sent) {
            tokio::spawn(timeout(
                LINGER,
                async move { while let Some(Ok(_)) = chunks.next().await {} },
            ));
        }
    }
}

async fn next_chunk(
    chunks: &mut BodyDataStream,
    deadline: Instant,
) -> Result<Option<Bytes>, Problem> {
    let too_slow = |_| Code::RequestTimeout.problem("the body arrived too slowly. Send it again");
    let cut = |_| Code::MalformedRequest.problem("the body did not arrive whole. Send it again");
    timeout_at(deadline, chunks.next()).await.map_err(too_slow)?.transpose().map_err(cut)
}
