//! These tests inspect the device code that a CUDA build embeds.

use crate::BINARY;
use gpu_kernels::gin::gpu::{NCCL_KERNELS, NCCL_RESOURCE_USAGE, PEER_KERNELS, PEER_RESOURCE_USAGE};

#[test]
fn the_binary_embeds_both_images() {
    let binary = std::fs::read(BINARY).unwrap();
    for image in [PEER_KERNELS, NCCL_KERNELS] {
        let image = image.bytes();
        let is_image = |at: usize| binary[at] == image[0] && binary[at..].starts_with(image);
        assert!((0..binary.len()).any(is_image));
    }
}

/// ptxas's report on one kernel for one architecture.
#[derive(Debug)]
pub struct Usage<'a> {
    pub kernel: &'a str,
    registers: u32,
    spilled_bytes: u32,
}

pub fn usage(reports: &str) -> impl Iterator<Item = Usage<'_>> {
    reports.split("Compiling entry function '").skip(1).map(|report| {
        let number_before = |words: &str| -> u32 {
            report.split_once(words).unwrap().0.rsplit(' ').next().unwrap().parse().unwrap()
        };
        Usage {
            kernel: report.split('\'').next().unwrap(),
            registers: number_before(" registers"),
            spilled_bytes: number_before(" bytes spill stores")
                + number_before(" bytes spill loads"),
        }
    })
}

#[test]
fn kernels_for_1024_threads_fit_their_registers_and_no_other_kernel_spills() {
    for (reports, image, counts) in
        [(PEER_RESOURCE_USAGE, PEER_KERNELS, [5, 17]), (NCCL_RESOURCE_USAGE, NCCL_KERNELS, [7, 21])]
    {
        let (wide, others): (Vec<_>, Vec<_>) = usage(reports).partition(|usage| {
            usage.kernel.starts_with("bw_") && !usage.kernel.ends_with("_small_block")
        });
        let architectures = image.architectures().len() - 1;
        assert_eq!([wide.len(), others.len()], counts.map(|count| count * architectures));
        assert!(wide.iter().all(|usage| usage.registers <= 64), "{wide:#?}");
        assert!(others.iter().all(|usage| usage.spilled_bytes == 0), "{others:#?}");
    }
}
