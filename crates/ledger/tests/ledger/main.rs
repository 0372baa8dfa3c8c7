#![cfg(test)]

mod checkpoints;
mod exports;
mod fixture;
mod tampering;
mod tree;
