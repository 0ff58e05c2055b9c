-- From here on a migration only adds, so that processes of two releases can share the database.

-- A process runs, ends and removes only the kinds of job that it knows.
alter table jobs add column kind text not null default 'diff';
-- A parent does no work while it has children, and ends with the last of them.
alter table jobs add column parent_id text;
alter table jobs add column open_children integer not null default 0;
