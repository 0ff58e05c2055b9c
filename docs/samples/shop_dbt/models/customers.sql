select distinct customer from {{ ref('sales') }}
