//! This module moves memory to the NUMA node of the thread that will use it.
//!
//! A page lies on the node of the thread that first touched it. The symmetric heap hands out the
//! same pages again and again, so they would stay wherever start-up or an earlier case had run.

use libc::{c_int, c_long, c_uint};
use std::ptr;

const MPOL_DEFAULT: c_int = 0;
const MPOL_MF_MOVE: c_long = 2;
const THIS_PROCESS: c_long = 0;
const NONE: c_long = 0;

/// How many pages one system call handles.
const PAGES_PER_CALL: usize = 4096;

/// Moves the pages of a range that lie on another node than the calling thread's CPU.
///
/// If the user has set a memory policy, for example with `numactl`, nothing is moved. The kernel
/// also leaves pages that a network adapter has pinned, or that another process has mapped.
pub fn move_to_this_node(start: *mut u8, bytes: usize) {
    let Some(node) = node_by_default_policy() else { return };
    let page_bytes = rustix::param::page_size();
    let first_page = start.addr() - start.addr() % page_bytes;
    let pages = Vec::from_iter((first_page..start.addr() + bytes).step_by(page_bytes));
    for pages in pages.chunks(PAGES_PER_CALL) {
        let mut misplaced = Vec::new();
        for (&page, found) in pages.iter().zip(move_pages(pages, None)) {
            // A page that has never been touched has no node yet, and gives a negative number.
            if found >= 0 && found != node {
                misplaced.push(page);
            }
        }
        if !misplaced.is_empty() {
            move_pages(&misplaced, Some(node));
        }
    }
}

/// The node of the calling thread's CPU. It is `None` if the thread has a memory policy of its own.
fn node_by_default_policy() -> Option<c_int> {
    let mut policy: c_int = -1;
    let mut node: c_uint = 0;
    // SAFETY: each call writes one integer, and is given no other address.
    let status = unsafe {
        libc::syscall(libc::SYS_get_mempolicy, &raw mut policy, NONE, NONE, NONE, NONE);
        libc::syscall(libc::SYS_getcpu, NONE, &raw mut node, NONE)
    };
    if status == 0 && policy == MPOL_DEFAULT { Some(node as c_int) } else { None }
}

/// Returns the node of each page, after moving the pages if there is a `destination`.
fn move_pages(pages: &[usize], destination: Option<c_int>) -> Vec<c_int> {
    let destinations = destination.map(|node| vec![node; pages.len()]);
    let destinations = destinations.as_ref().map_or(ptr::null(), |nodes| nodes.as_ptr());
    let mut found: Vec<c_int> = vec![-1; pages.len()];
    // SAFETY: each array has an entry for every page. Moving a page changes neither its address nor
    // its contents. If the call fails, the pages stay where they are.
    unsafe {
        libc::syscall(
            libc::SYS_move_pages,
            THIS_PROCESS,
            pages.len(),
            pages.as_ptr(),
            destinations,
            found.as_mut_ptr(),
            MPOL_MF_MOVE,
        );
    }
    found
}

/// Whether this host has more than one NUMA node.
pub fn has_several_nodes() -> bool {
    let nodes = std::fs::read_to_string("/sys/devices/system/node/online").unwrap_or_default();
    nodes.contains(['-', ','])
}

/// Makes this process stop mapping the pages of a range until it next touches them, so that their
/// owner can move them. Their contents stay.
///
/// # Safety
/// The range must lie in a shared mapping. In a private one the contents would be lost.
pub unsafe fn unmap_until_touched(start: *mut u8, bytes: usize) {
    let offset_in_page = start.addr() % rustix::param::page_size();
    let first_page = start.wrapping_sub(offset_in_page);
    // SAFETY: a mapping consists of whole pages, and the caller guarantees that it is shared.
    unsafe { libc::madvise(first_page.cast(), offset_in_page + bytes, libc::MADV_DONTNEED) };
}
