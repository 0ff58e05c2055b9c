//! Questions to PostgreSQL's own catalog, which unlike `information_schema` hides no table from a role.

/// Of the schema `$1`, or else of the current one. A partition is left to its table, if that is
/// there too. An extension's tables are no one's data.
pub(super) const TABLES: &str = "select array(
        select relname::text from pg_catalog.pg_class
        where relnamespace = pg_namespace.oid and relkind in ('r', 'p', 'v', 'm', 'f')
            and not (relispartition and exists (select from pg_catalog.pg_class root
                where root.oid = pg_partition_root(pg_class.oid) and root.relnamespace = pg_namespace.oid))
            and not exists (select from pg_catalog.pg_depend
                where classid = 'pg_catalog.pg_class'::regclass and objid = pg_class.oid and deptype = 'e'))
    from pg_catalog.pg_namespace where nspname = coalesce($1, current_schema())";

/// A domain gives its limits to the column.
pub(super) const COLUMNS: &str = "select attname::text,
        case typtype when 'd' then format_type(typbasetype, typtypmod) else format_type(atttypid, atttypmod) end,
        case when attnotnull or typnotnull then 'NO' else 'YES' end
    from pg_catalog.pg_attribute join pg_catalog.pg_type on pg_type.oid = atttypid
    where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum";

pub(super) const PRIMARY_KEY: &str = "select attname::text from pg_catalog.pg_constraint
    join pg_catalog.pg_attribute on attrelid = conrelid and attnum = any(conkey)
    where conrelid = to_regclass($1) and contype = 'p' order by array_position(conkey, attnum)";

/// A key does not cover the tables that inherit from its own.
pub(super) const ENFORCED_KEY: &str = "select array_agg(attname::text) from pg_catalog.pg_constraint \
    join pg_catalog.pg_class on pg_class.oid = conrelid \
    join pg_catalog.pg_attribute on attrelid = conrelid and attnum = any(conkey) \
    where conrelid = to_regclass($1) and contype = 'p' and (relkind = 'p' or not relhassubclass) \
    group by pg_constraint.oid";
