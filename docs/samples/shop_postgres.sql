-- A migration with three faults: a shorter name, rounded totals, and no refunds.
create table customer (customer_id int primary key, full_name varchar(40) not null, country char(2));
insert into customer values (1, 'Alder Books', 'GB'), (2, 'Birch Cycles', 'DE'), (3, 'Cedar Tools', 'FR');

create table invoice (invoice_id int primary key, customer_id int not null, total numeric(10, 2) not null);
insert into invoice values (1, 1, 121), (2, 1, 60), (3, 2, 445), (4, 3, 18);

create table invoice_line (invoice_id int, line int, item varchar(40), primary key (invoice_id, line));
insert into invoice_line values (1, 1, 'Atlas'), (1, 2, 'Almanac'), (3, 1, 'Saddle');
