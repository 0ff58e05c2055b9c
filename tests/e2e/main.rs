//! The real binary, called as its users call it. One test binary, so that it is linked once.

mod access;
mod command_line;
mod damage;
mod disk;
mod durability;
mod jobs;
mod memory;
mod openapi;
mod proxy;
mod rows;
mod server;
mod stored;
mod stores;
