-- As ../sqlite/0006_held_sources.sql.
alter table job_documents add column held text;
