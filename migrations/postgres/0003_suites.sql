-- As ../sqlite/0005_suites.sql.
alter table jobs add column place bigint;
alter table job_documents add column fitting text;

create index suites_by_id on jobs (id) where kind = 'suite';
create index jobs_by_suite on jobs (parent_id, status) where place is not null;
create index own_jobs_by_owner on jobs (owner, turn) where status = 'queued' and place is null;
create index table_jobs_by_owner on jobs (owner, turn) where status = 'queued' and place is not null;

create table suite_tables (
    suite_id   text collate "C" not null references jobs on delete cascade,
    place      bigint not null,
    standing   text collate "C" not null,
    record     text not null,
    remarks    text,
    future_job text,
    primary key (suite_id, place)
);

create index suite_tables_by_standing on suite_tables (suite_id, standing, place);
create index suite_tables_waiting on suite_tables (suite_id, place) where future_job is not null;
