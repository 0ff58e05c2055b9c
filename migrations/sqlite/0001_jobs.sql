-- Times are milliseconds since 1970. Ids are UUIDv7, so they sort by age.
create table jobs (
    id              text primary key,
    status          text not null,
    verdict         text,
    attempts        integer not null default 0,
    -- Attempts that ended with their process.
    lost_attempts   integer not null default 0,
    created_at      integer not null,
    started_at      integer,
    finished_at     integer,
    expires_at      integer,
    -- Null again once the job fails or is cancelled.
    idempotency_key text unique,
    body_sha256     blob,
    -- JSON, as the API shows it.
    labels          text not null,
    totals          text,
    error           text
) strict;

create index jobs_by_status on jobs (status, id);
create index jobs_by_verdict on jobs (verdict, id) where verdict is not null;
create index jobs_by_expiry on jobs (expires_at) where expires_at is not null;

-- The JSON that can be large, kept apart so that lists and claims never read it.
create table job_documents (
    job_id   text primary key references jobs on delete cascade,
    -- Less its inline rows.
    request  text not null,
    result   text,
    -- Where the stored rows are. It has its own version.
    manifest text,
    -- The whole request, until the job ends.
    body     text
) strict;

create table job_labels (
    -- "name:value"
    label  text not null,
    job_id text not null references jobs on delete cascade,
    primary key (label, job_id)
) strict, without rowid;

create index job_labels_by_job on job_labels (job_id);

-- Attempts whose rows no result points to. Once such an attempt has stopped, its rows are removed.
create table unpublished (
    job_id  text not null,
    attempt integer not null,
    primary key (job_id, attempt)
) strict, without rowid;
