{% macro dollars(cents) %}({{ cents }} / 100){{ " + 1" if is_incremental() or dbt.is_incremental() }}{% endmacro %}
