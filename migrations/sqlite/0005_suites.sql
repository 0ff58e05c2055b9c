-- A suite is a job of the kind 'suite'. A worker lists its tables, and it then is the parent of their jobs.
-- Its `totals` hold its tally, and its `result` the names that its request has left out.

-- Of a table's job: the table's place in its suite, and what the suite knows of it.
alter table jobs add column place integer;
alter table job_documents add column fitting text;

create index suites_by_id on jobs (id) where kind = 'suite';
create index jobs_by_suite on jobs (parent_id, status) where place is not null;
-- An owner has two lines in the queue, so that its own jobs need not wait behind its suites' tables.
create index own_jobs_by_owner on jobs (owner, turn) where status = 'queued' and place is null;
create index table_jobs_by_owner on jobs (owner, turn) where status = 'queued' and place is not null;

create table suite_tables (
    suite_id   text not null references jobs on delete cascade,
    -- In the order of their names.
    place      integer not null,
    -- Sorts the worst first.
    standing   text not null,
    record     text not null,
    -- What a report says of it, once it has been compared.
    remarks    text,
    -- The job that it is to have, until that is queued.
    future_job text,
    primary key (suite_id, place)
);

create index suite_tables_by_standing on suite_tables (suite_id, standing, place);
create index suite_tables_waiting on suite_tables (suite_id, place) where future_job is not null;
