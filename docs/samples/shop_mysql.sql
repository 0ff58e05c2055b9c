create table Customer (CustomerId int primary key, FullName varchar(60) not null, Country char(2));
insert into Customer values (1, 'Alder Books', 'GB'), (2, 'Birch Cycles', 'DE'), (3, 'Cedar Tools', 'FR');

create table Invoice (InvoiceId int primary key, CustomerId int not null, Total decimal(10, 2) not null);
insert into Invoice values (1, 1, 120.50), (2, 1, 59.90), (3, 2, 445.25), (4, 3, 18.00);

create table InvoiceLine (InvoiceId int, Line int, Item varchar(40), primary key (InvoiceId, Line));
insert into InvoiceLine values (1, 1, 'Atlas'), (1, 2, 'Almanac'), (3, 1, 'Saddle');

create table Refund (RefundId int primary key, InvoiceId int not null);
insert into Refund values (1, 2);

create table tmp_import (Line text);
