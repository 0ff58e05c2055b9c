//! Reading a call's body: up to its limit, in time, and with its memory reserved.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use diffgate_diff::{Code, Problem};
use diffgate_support::Reservation;
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use crate::App;

/// The slowest pace at which a body may arrive, once the client's timeout is spent.
const BYTES_A_SECOND: usize = 100_000;
/// A body up to this size is no more than its connection's own buffers, and needs no reservation.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// A body is parsed, has its rows checked, is written anew, and is copied by the database's driver.
const MEMORY_PER_BODY_BYTE: usize = 6;

pub(crate) async fn read(body: Body, app: &App) -> Result<(Bytes, Option<Reservation>), Problem> {
    let most = app.settings.max_body_bytes;
    let length = body.size_hint().exact().map_or(most, |it| most.min(it as usize));
    let patience =
        app.settings.client_timeout + Duration::from_secs((length / BYTES_A_SECOND) as u64);
    let (mut chunks, mut deadline) = (body.into_data_stream(), Instant::now() + patience);
    let (mut bytes, mut received, mut room) = (Vec::new(), 0, None);

    let too_slow = |_| Code::RequestTimeout.problem("the body arrived too slowly. Send it again");
    let cut = |_| Code::MalformedRequest.problem("the body did not arrive whole. Send it again");
    while let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(too_slow)? {
        let chunk = chunk.map_err(cut)?;
        received += chunk.len();
        if received > most {
            let detail = format!(
                "the body is over this server's limit of {most} bytes. Put the rows in a file"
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
