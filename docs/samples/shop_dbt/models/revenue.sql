select customer, sum(cents) as cents from {{ ref('sales') }} group by customer
