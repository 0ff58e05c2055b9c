-- The sources that a job's key held, as JSON, unless that was all. A lake table's log may lead to any store.
alter table job_documents add column held text;
