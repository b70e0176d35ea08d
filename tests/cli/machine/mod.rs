//! The driver, the GPUs, CUDA and the host, with no job named.

mod busy_hosts;
mod cudnn;
mod driver;
mod gpu_health;
mod gpus;
mod host_faults;
mod lost_gpus;
mod nvcc;
mod toolkits;
mod unexamined;
mod visible_devices;
mod vram;
