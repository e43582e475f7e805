//! This module has the assertion that the tests of every embedded fat binary share.

use gpu_runtime::cuda::FatBinary;

/// Fails unless the image has exactly the architectures that the build script chose.
pub fn assert_chosen_architectures(image: FatBinary) {
    let chosen: Vec<&str> = env!("CUDA_ARCHITECTURES").split(',').collect();
    let newest: i32 = chosen.last().unwrap().parse().unwrap();
    let mut expected: Vec<String> = chosen.iter().map(|sm| format!("sm_{sm}")).collect();
    expected.push(format!("compute_{newest}"));
    expected.sort();
    assert_eq!(image.architectures(), expected);
    assert!(image.has_machine_code(newest / 10, 9));
    assert!(!image.has_machine_code(newest / 10 + 1, 9));
}
