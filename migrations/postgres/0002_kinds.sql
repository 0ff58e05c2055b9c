-- As ../sqlite/0004_kinds.sql.
alter table jobs add column kind text not null default 'diff';
alter table jobs add column parent_id text collate "C";
alter table jobs add column open_children bigint not null default 0;
