-- What a job compares, in a line for lists. NULL in jobs from before.
alter table jobs add column subject text;

create index jobs_by_track on jobs (track, id) where track is not null;
