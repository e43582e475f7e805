//! Runs a command in a QEMU guest that has an RDMA device and several NUMA nodes.
//!
//! The guest has no disk and no network device. It sees this machine's files, read-only, so it runs
//! the same programs and libraries. `init` and `start` beside this file set it up.

use super::debian::{Archive, provide_folder};
use crate::setup::{GUEST_TOOLS, provide_programs};
use crate::{files, shell, workspace};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use launch::CommandLine;
use launch::machine::glob;
use std::path::{Path, PathBuf};

/// The modules that the guest loads. The first three share this machine's files.
const MODULES: [&str; 7] =
    ["virtio_pci", "9pnet_virtio", "9p", "dummy", "crc32_generic", "rdma_rxe", "rdma_ucm"];

/// Automatic NUMA balancing is off, since it would move misplaced pages before a test saw them.
const KERNEL_OPTIONS: &str = "console=ttyS0 quiet panic=-1 mitigations=off numa_balancing=disable";

/// QEMU is stopped after this long, which is about ten times what the tests take.
const TIME_LIMIT: &str = "30m";

/// The CPUs of each NUMA node. Each pair of CPUs is a die, with a last-level cache of its own, and
/// the first socket has three dies. That is the smallest host on which every placement differs.
/// The last node has memory and no CPUs, as a GPU's or a CXL device's node does.
const NODES: [Option<&str>; 4] = [Some("0-3"), Some("4-5"), Some("6-11"), None];

/// QEMU wants equal sockets, so the second has room for four more CPUs, which stay absent.
const CPUS: &str = "8,sockets=2,dies=3,cores=2,maxcpus=12";
const MEBIBYTES_PER_NODE: usize = 1024;

pub struct Guest {
    /// This holds `vmlinuz`, and in `initramfs` the files that do not come from this checkout.
    folder: PathBuf,
}

impl Guest {
    pub fn provide(no_install: bool) -> Result<Self> {
        let programs = ["qemu-system-x86_64", "/sbin/depmod", "/bin/ip", "numactl"];
        provide_programs(&programs, &GUEST_TOOLS, no_install)?;
        let folder = workspace::local("guest");
        provide_folder("a kernel for the guest", &folder, no_install, unpack_kernel)?;
        Ok(Self { folder })
    }

    /// Boots the guest, runs `command` in it as root, and shows its output.
    pub fn run(&self, command: &CommandLine) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let initramfs = self.pack_initramfs(command, scratch.path())?;
        let status_file = scratch.path().join("status");
        let qemu = CommandLine::new(["timeout", "--foreground", "--kill-after=10", TIME_LIMIT]);
        let qemu = with_machine(qemu.arg("qemu-system-x86_64"))
            .with(["-serial", "stdio"])
            .with(["-serial", &format!("file:{}", status_file.display())])
            .with(["-append", KERNEL_OPTIONS])
            .arg("-kernel")
            .arg(self.folder.join("vmlinuz"))
            .arg("-initrd")
            .arg(initramfs);
        shell::run(&qemu).with_context(|| format!("QEMU failed, or ran for over {TIME_LIMIT}"))?;
        match fs::read_to_string(status_file)?.trim() {
            "0" => Ok(()),
            "" => bail!("the guest stopped before its command ended; see above"),
            status => bail!("the command failed in the guest (exit status {status}); see above"),
        }
    }

    fn pack_initramfs(&self, command: &CommandLine, scratch: &Path) -> Result<PathBuf> {
        files::copy_into(&self.folder.join("initramfs"), scratch)?;
        let tree = scratch.join("initramfs");
        for script in ["init", "start"] {
            files::copy_into(&workspace::root().join("xtask/src/bed/guest").join(script), &tree)?;
        }
        fs::write(tree.join("command"), command.to_string())?;
        let script = r#"cd "$0" && find . | ./busybox cpio -o -H newc > ../initramfs.cpio"#;
        shell::run_quietly(&CommandLine::new(["sh", "-c", script]).arg(tree))?;
        Ok(scratch.join("initramfs.cpio"))
    }
}

/// Adds the guest's hardware to QEMU's options. The CPUs are emulated even where KVM is available,
/// so that the guest is the same on every machine.
fn with_machine(qemu: CommandLine) -> CommandLine {
    let root = "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap";
    let mut qemu = qemu
        .with(["-nodefaults", "-no-reboot", "-display", "none", "-nic", "none", "-virtfs", root])
        .with(["-accel", "tcg,thread=multi", "-smp", CPUS])
        // QEMU can describe a cache for each die only in the way that Intel's processors do.
        .with(["-cpu", "max,vendor=GenuineIntel"])
        .with(["-m", &format!("{}M", NODES.len() * MEBIBYTES_PER_NODE)]);
    for (node, cpus) in NODES.iter().enumerate() {
        let memory = format!("memory-backend-ram,id=memory{node},size={MEBIBYTES_PER_NODE}M");
        let cpus = cpus.map(|list| format!(",cpus={list}")).unwrap_or_default();
        let numa = format!("node,nodeid={node},memdev=memory{node}{cpus}");
        qemu = qemu.with(["-object", &memory, "-numa", &numa]);
    }
    qemu
}

/// Keeps Debian's kernel, the modules that the guest needs, and BusyBox.
fn unpack_kernel(folder: &Path) -> Result<()> {
    let packages = folder.join("packages");
    let archive = Archive::open("amd64")?;
    archive.unpack(&[&archive.resolve("linux-image-amd64")?, "busybox-static"], &packages)?;
    let kernel = glob(&packages, "boot/vmlinuz-*").pop().context("the package has no kernel")?;
    let name = kernel.file_name().unwrap_or_default().to_string_lossy();
    let version = name.trim_start_matches("vmlinuz-");

    let initramfs = folder.join("initramfs");
    files::copy_into(&packages.join("bin/busybox"), &initramfs)?;
    fs::create_dir(initramfs.join("modules"))?;
    for (position, module) in modules_in_loading_order(&packages, version)?.iter().enumerate() {
        fs::copy(module, initramfs.join(format!("modules/{position:02}.ko")))?;
    }
    fs::rename(&kernel, folder.join("vmlinuz"))?;
    Ok(files::remove_folder(&packages)?)
}

/// The files of `MODULES` and of their dependencies. This loads nothing into the running kernel.
fn modules_in_loading_order(packages: &Path, version: &str) -> Result<Vec<PathBuf>> {
    shell::run_quietly(
        &CommandLine::new(["/sbin/depmod", "--basedir"]).arg(packages).arg(version),
    )?;
    let query =
        CommandLine::new(["/sbin/modprobe", "--show-depends", "--all", "--config=/dev/null"]);
    let query = query.with(["--set-version", version, "--dirname"]).arg(packages).with(MODULES);
    let listing = shell::output(&query).with_context(|| format!("`{query}` failed"))?;
    let mut files = Vec::new();
    for file in listing.lines().filter_map(|line| line.strip_prefix("insmod ")) {
        let file = PathBuf::from(file.trim());
        if !files.contains(&file) {
            files.push(file);
        }
    }
    Ok(files)
}
