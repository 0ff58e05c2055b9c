-- A row is here from before an upload's first byte is stored until its last has been removed.
create table uploads (
    id         text primary key,
    owner      text not null,
    -- What it counts for against its owner's quota.
    bytes      integer not null,
    is_whole   integer not null default 0,
    -- While it arrives, this is a lease.
    expires_at integer not null
);

create index uploads_by_owner on uploads (owner, bytes);
create index uploads_by_expiry on uploads (expires_at);

-- An upload stays until these jobs have ended.
create table job_uploads (
    upload_id text not null references uploads on delete cascade,
    job_id    text not null references jobs on delete cascade,
    primary key (upload_id, job_id)
);

create index job_uploads_by_job on job_uploads (job_id);
