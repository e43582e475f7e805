//! The `nccl` transport: the communicator, its windows and its device communicator.

use super::{
    Buffers, Library, Link, NCCL_KERNELS, Sides, Swap, host_memory,
    launcher::{KERNELS, Kernels, Launcher},
};
use crate::{
    Result,
    cuda::{Buffer, Device},
    gin::{Loop, Memory, Plan, Shape, Side, Stall},
};
use cudarc::driver::DeviceRepr;
use nccl_sys::{self as sys, ncclComm_t, ncclDevComm, ncclUniqueId, ncclWindow_t};
use std::{ffi::c_char, mem::ManuallyDrop, ptr, rc::Rc, sync::Arc};

/// The kernels for buffers in host memory.
const HOST_KERNELS: [&str; 4] = ["ping_put_host", "ping_get_host", "bw_put_host", "bw_get_host"];

/// `Windows` in `device/gin/nccl_transport.h`.
#[repr(C)]
struct Windows {
    local: ncclWindow_t,
    remote: ncclWindow_t,
    local_memory: u64,
}

#[repr(transparent)]
struct DeviceCommunicator(ncclDevComm);

// SAFETY: `repr(C)`, with the layout of its namesake in the kernels.
unsafe impl DeviceRepr for Windows {}
// SAFETY: bindgen read the very header that the kernels were compiled against.
unsafe impl DeviceRepr for DeviceCommunicator {}

/// One of the two ranks of an NCCL communicator that supports GIN.
pub struct Communicator {
    library: Library,
    device: Device,
    kernels: Kernels,
    handle: ncclComm_t,
}

impl Communicator {
    /// Both ranks call this together with rank 0's `id`, each on the thread that opened its `device`.
    pub fn new(library: Library, device: Device, rank: u32, id: &[u8]) -> Result<Self> {
        let (api, mut handle) = (library.api, ptr::null_mut());
        let id: [u8; 128] = id.try_into().map_err(|_| "NCCL's unique id is malformed")?;
        let id = ncclUniqueId { internal: id.map(|byte| c_char::from_ne_bytes([byte])) };
        // SAFETY: `handle` outlives the call. NCCL takes its GPU from this thread's current context.
        let status = unsafe { api.ncclCommInitRank(&mut handle, 2, id, rank.cast_signed()) };
        library.check(status, "create a communicator")?;

        let mut properties = sys::farside_nccl_properties();
        // SAFETY: the communicator is live, and `properties` has NCCL's own size and version.
        let status = unsafe { api.ncclCommQueryProperties(handle, &mut properties) };
        library.check(status, "describe its communicator")?;
        let mut communicator = Self { library, device, kernels: Kernels::new(), handle };
        if let Some(lack) = lack(&properties) {
            communicator.close()?;
            return Err(format!("NCCL {} connected the ranks but {lack}", library.version()));
        }

        let device = &communicator.device;
        let kernels =
            device.named_kernels(NCCL_KERNELS, KERNELS.into_iter().chain(HOST_KERNELS))?;
        communicator.kernels = kernels;
        Ok(communicator)
    }

    /// The GPU.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Creates a device communicator and registers the buffers. Both ranks call this together.
    /// Also names the GIN back end that NCCL chose.
    pub fn link(self: &Rc<Self>, shape: &Shape) -> Result<(Box<dyn Link>, String)> {
        let (library, api) = (self.library, self.library.api);
        let int =
            |count: u32| i32::try_from(count).map_err(|_| format!("NCCL cannot take {count}"));
        let requirements = sys::ncclDevCommRequirements {
            ginConnectionType: sys::NCCL_GIN_CONNECTION_FULL,
            ginContextCount: int(shape.contexts)?,
            ginQueueDepth: int(shape.depth)?,
            ginSignalCount: 1,
            ginCounterCount: 1,
            ginStrongSignalsRequired: shape.strong_signals,
            ginVaSignalsRequired: false,
            ..sys::farside_nccl_requirements()
        };
        let mut comm = Box::new(DeviceCommunicator(ncclDevComm::default()));
        // SAFETY: the communicator is live, and both structures outlive the call, which blocks.
        let status = unsafe { api.ncclDevCommCreate(self.handle, &requirements, &mut comm.0) };
        library.check(status, "create a device communicator")?;
        // The count that was asked for is only a hint.
        if comm.0.ginContextCount < shape.contexts {
            let (granted, asked) = (comm.0.ginContextCount, shape.contexts);
            return Err(format!(
                "NCCL granted {granted} GIN contexts for {asked} blocks: lower -c"
            ));
        }
        let backend = backend_name(comm.0.ginNetDeviceTypes[0].into());

        let buffers = Buffers::new(shape, |memory| self.allocate(memory, shape.bytes))?;
        let windows = Sides::new(shape, |memory| {
            self.register(buffers.get(if memory == shape.local {
                Side::Local
            } else {
                Side::Exposed
            }))
        })?;
        let launcher = Launcher::new(&self.device, shape.contexts)?;
        let (owner, buffers) = (self.clone(), ManuallyDrop::new(buffers));
        Ok((Box::new(NcclLink { owner, shape: *shape, launcher, comm, buffers, windows }), backend))
    }

    /// Destroys the communicator. Both ranks call this together, after closing their links.
    pub fn close(self) -> Result<()> {
        // SAFETY: the communicator is live, and no link holds it any more.
        let status = unsafe { self.library.api.ncclCommDestroy(self.handle) };
        self.library.check(status, "destroy its communicator")
    }

    fn allocate(&self, memory: Memory, bytes: u64) -> Result<Arc<Buffer>> {
        let buffer = if memory == Memory::Host {
            host_memory::allocate(&self.device, bytes)?
        } else {
            self.device.require_free(bytes)?;
            let (api, mut address) = (self.library.api, ptr::null_mut());
            // SAFETY: `address` outlives the call, and then names memory that is the buffer's alone.
            unsafe {
                self.library.check(api.ncclMemAlloc(&mut address, bytes as usize), "allocate")?;
                let free = move |address| _ = api.ncclMemFree(address as *mut _);
                Buffer::adopt(&self.device, address as u64, bytes, free)
            }
        };
        buffer.clear().map(|()| Arc::new(buffer))
    }

    fn register(&self, buffer: &Buffer) -> Result<ncclWindow_t> {
        let (address, bytes) = (buffer.address() as *mut _, buffer.bytes() as usize);
        let (flags, mut window) = (sys::NCCL_WIN_GIN_ONLY.cast_signed(), ptr::null_mut());
        // SAFETY: the buffer is freed only after the window is deregistered.
        let status = unsafe {
            self.library.api.ncclCommWindowRegister(self.handle, address, bytes, &mut window, flags)
        };
        self.library.check(status, "register a window")?;
        // Where it has no symmetric memory, NCCL reports success and gives no window.
        Some(window).filter(|window| !window.is_null()).ok_or("NCCL registered no window".into())
    }
}

/// What keeps a communicator from GIN, with the remedy.
fn lack(properties: &sys::ncclCommProperties) -> Option<&'static str> {
    if properties.ginType == sys::NCCL_GIN_TYPE_NONE {
        Some(if properties.railedGinType == sys::NCCL_GIN_TYPE_NONE {
            "has no GIN back end: it needs an RDMA NIC with GPUDirect RDMA, or GDRCopy for TCP \
             (NCCL_DEBUG=INFO says which failed); --backend peer needs neither"
        } else {
            "offers GIN only within a rail, not between any two GPUs: see NCCL_CROSS_NIC"
        })
    } else if !properties.deviceApiSupport {
        Some(
            "has no device API here: it needs peer access between a host's GPUs, and \
             NCCL_CUMEM_ENABLE and NCCL_WIN_ENABLE left on",
        )
    } else {
        None
    }
}

fn backend_name(kind: sys::ncclGinType_t) -> String {
    match kind {
        sys::NCCL_GIN_TYPE_PROXY => "proxy".into(),
        sys::NCCL_GIN_TYPE_GDAKI => "GDAKI".into(),
        sys::NCCL_GIN_TYPE_GPI => "GPI".into(),
        sys::NCCL_GIN_TYPE_EFA_GDA => "EFA GDA".into(),
        other => format!("type {other}"),
    }
}

struct NcclLink {
    owner: Rc<Communicator>,
    shape: Shape,
    launcher: Launcher,
    comm: Box<DeviceCommunicator>,
    /// The NIC may use them until their windows are deregistered.
    buffers: ManuallyDrop<Buffers>,
    windows: Sides<ncclWindow_t>,
}

impl Link for NcclLink {
    fn buffer(&self, side: Side) -> &Buffer {
        self.buffers.get(side)
    }

    fn run(&self, plan: &Plan, beat: &dyn Fn()) -> Result<Result<f64, Stall>> {
        plan.assert_fits(self.shape.bytes, self.shape.contexts);
        let on_host = [self.shape.local, self.shape.remote].contains(&Memory::Host);
        let name = plan.kernel() + if on_host && plan.kind != Loop::Settle { "_host" } else { "" };
        let windows = Windows {
            local: self.windows.local,
            remote: self.windows.exposed,
            local_memory: self.buffer(Side::Local).address(),
        };
        let (device, kernel) = (&self.owner.device, &self.owner.kernels[name.as_str()]);
        // SAFETY: these are the parameters in `device/gin/nccl.cu`, and the plan fits the windows.
        unsafe { self.launcher.run(device, kernel, plan, &windows, Some(&*self.comm), beat) }
    }

    fn close(self: Box<Self>, swap: Swap) -> Result<()> {
        // Neither rank's kernels are running once both have come this far.
        swap(&[]);
        let Communicator { library, handle, .. } = *self.owner;
        let mut windows = vec![self.windows.local, self.windows.exposed];
        windows.dedup();
        for window in windows {
            // SAFETY: the window is this communicator's, and is deregistered once.
            let status = unsafe { library.api.ncclCommWindowDeregister(handle, window) };
            library.check(status, "deregister a window")?;
        }
        drop(ManuallyDrop::into_inner(self.buffers));
        // SAFETY: the device communicator is this communicator's, and is destroyed once.
        let status = unsafe { library.api.ncclDevCommDestroy(handle, &self.comm.0) };
        library.check(status, "destroy its device communicator")
    }
}
