//! Fast physics simulations on a laptop, a GPU or a cluster.

mod report;
