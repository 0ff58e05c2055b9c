with orders as (select * from {{ ref('orders') }}),

counted as (select * from orders where status not in ('cancelled'))

select id, customer, cents from counted
