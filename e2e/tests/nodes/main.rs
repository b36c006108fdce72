//! planwatch beside real kubelets. These tests need root, and run by `make test-nodes`.

mod aftermath;
mod faults;
mod healthy;
mod history;
mod support;
