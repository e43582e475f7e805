//! The `peer` transport: a GPU's own loads and stores to the other rank's memory.

use super::{
    Buffers, Link, PEER_KERNELS, Swap, host_memory,
    launcher::{KERNELS, Kernels, Launcher},
};
use crate::{
    Result,
    cuda::{Buffer, Device, Explain},
    gin::{
        Memory, Plan, Shape, Side, Stall,
        plan::{Addresses, DOORBELL_BYTES},
    },
};
use cudarc::driver::sys::{
    self, CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUipcMemHandle,
};
use std::{mem::ManuallyDrop, rc::Rc, sync::Arc};

/// One of two ranks on one host.
pub struct Peers {
    device: Device,
    kernels: Kernels,
    in_process: bool,
}

impl Peers {
    /// If `in_process`, both ranks must be threads of this process with the same GPU. Otherwise
    /// they must be two processes.
    pub fn new(device: Device, in_process: bool) -> Result<Self> {
        let kernels = device.named_kernels(PEER_KERNELS, KERNELS)?;
        Ok(Self { device, kernels, in_process })
    }

    /// The GPU.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Allocates this rank's buffers and maps the other's. Both ranks call this together. Between
    /// two processes, only device memory can be exposed.
    pub fn link(self: &Rc<Self>, shape: &Shape, swap: Swap) -> Result<Box<dyn Link>> {
        let buffers = Buffers::new(shape, |memory| {
            let buffer = match memory {
                Memory::Device => Buffer::new(&self.device, shape.bytes)?,
                Memory::Host => host_memory::allocate(&self.device, shape.bytes)?,
            };
            buffer.clear().map(|()| Arc::new(buffer))
        })?;
        let doorbells = Buffer::new(&self.device, u64::from(shape.contexts) * DOORBELL_BYTES)?;
        doorbells.clear()?;
        let launcher = Launcher::new(&self.device, shape.contexts)?;
        let theirs = [self.share(&buffers.exposed, swap)?, self.share(&doorbells, swap)?];
        let memory = ManuallyDrop::new(Mapped { theirs, buffers, doorbells });
        Ok(Box::new(PeerLink { peers: self.clone(), shape: *shape, launcher, memory }))
    }

    /// Offers `own` to the other rank, and maps its counterpart, which has the same size.
    fn share(&self, own: &Buffer, swap: Swap) -> Result<Buffer> {
        let malformed = |_| String::from("the other rank sent a malformed GPU address");
        if self.in_process {
            let address = swap(&own.address().to_ne_bytes()).try_into().map_err(malformed)?;
            let address = u64::from_ne_bytes(address);
            // SAFETY: the other rank uses the same context, and frees its buffer only in `close`.
            return Ok(unsafe { Buffer::adopt(&self.device, address, own.bytes(), drop) });
        }
        let (mut handle, mut address) = (CUipcMemHandle { reserved: [0; 64] }, 0);
        // SAFETY: `own` is the start of an allocation, and the context is current since its clearing.
        unsafe { sys::cuIpcGetMemHandle(&mut handle, own.address()) }
            .explain("share GPU memory")?;
        let theirs = swap(&handle.reserved.map(|byte| byte.to_ne_bytes()[0]));
        let theirs: [u8; 64] = theirs.try_into().map_err(malformed)?;
        handle.reserved = theirs.map(|byte| std::ffi::c_char::from_ne_bytes([byte]));
        // SAFETY: the handle is the other rank's, which frees its buffer only in `close`.
        unsafe {
            sys::cuIpcOpenMemHandle_v2(
                &mut address,
                handle,
                CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as _,
            )
            .explain("map the other rank's GPU memory")
            .map_err(|cause| {
                format!(
                    "{cause}; each rank must see both GPUs, and they need peer access \
                         (nvidia-smi topo -p2p r); or use --in-process on one GPU"
                )
            })?;
            let unmap = |address| _ = sys::cuIpcCloseMemHandle(address);
            Ok(Buffer::adopt(&self.device, address, own.bytes(), unmap))
        }
    }
}

struct Mapped {
    /// The other rank's exposed buffer and doorbells.
    theirs: [Buffer; 2],
    buffers: Buffers,
    doorbells: Buffer,
}

struct PeerLink {
    peers: Rc<Peers>,
    shape: Shape,
    launcher: Launcher,
    /// The other rank's kernels may use it until both ranks have called `close`.
    memory: ManuallyDrop<Mapped>,
}

impl Link for PeerLink {
    fn buffer(&self, side: Side) -> &Buffer {
        self.memory.buffers.get(side)
    }

    fn run(&self, plan: &Plan, beat: &dyn Fn()) -> Result<Result<f64, Stall>> {
        plan.assert_fits(self.shape.bytes, self.shape.contexts);
        let addresses = Addresses {
            local: self.buffer(Side::Local).address(),
            remote: self.memory.theirs[0].address(),
            own_doorbells: self.memory.doorbells.address(),
            peers_doorbells: self.memory.theirs[1].address(),
        };
        let (device, kernel) = (&self.peers.device, &self.peers.kernels[plan.kernel().as_str()]);
        // SAFETY: these are the parameters in `device/gin/peer.cu`, and the plan fits the buffers.
        unsafe { self.launcher.run(device, kernel, plan, &addresses, None::<&u8>, beat) }
    }

    fn close(self: Box<Self>, swap: Swap) -> Result<()> {
        let Mapped { theirs, buffers, doorbells } = ManuallyDrop::into_inner(self.memory);
        // Memory must not be freed while the other process has it mapped.
        drop(theirs);
        swap(&[]);
        drop((buffers, doorbells));
        Ok(())
    }
}
