-- As ../sqlite/0007_uploads.sql.
create table uploads (
    id         text collate "C" primary key,
    owner      text not null,
    bytes      bigint not null,
    is_whole   bigint not null default 0,
    expires_at bigint not null
);

create index uploads_by_owner on uploads (owner, bytes);
create index uploads_by_expiry on uploads (expires_at);

create table job_uploads (
    upload_id text collate "C" not null references uploads on delete cascade,
    job_id    text collate "C" not null references jobs on delete cascade,
    primary key (upload_id, job_id)
);

create index job_uploads_by_job on job_uploads (job_id);
