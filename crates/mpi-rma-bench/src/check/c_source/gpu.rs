//! This module prints the C code with which a reproducer uses GPU memory. The code declares the driver's
//! functions itself, so that it compiles without a GPU toolkit.

use crate::gpu::MemoryKind;
use checker::reproducer::GpuDialect;
use gpu_runtime::CallNames;

/// Returns `None` if both the window and the local arrays are in host memory.
pub fn dialect(window_memory: MemoryKind, local_memory: MemoryKind) -> Option<GpuDialect> {
    let names = window_memory.call_names().or_else(|| local_memory.call_names())?;
    Some(GpuDialect {
        driver_library: names.libraries[0],
        declarations: declarations(names),
        window_allocator: allocator(window_memory),
        local_allocator: allocator(local_memory),
        free: names.free,
    })
}

fn allocator(memory: MemoryKind) -> Option<&'static str> {
    match memory {
        MemoryKind::Host | MemoryKind::Library => None,
        MemoryKind::Managed => Some("MANAGED_ARRAY"),
        MemoryKind::Cuda | MemoryKind::Rocm => Some("GPU_ARRAY"),
    }
}

fn declarations(names: &CallNames) -> String {
    let CallNames { init, count, select, synchronize, upload, download, .. } = names;
    let CallNames { allocate, allocate_managed, free, .. } = names;
    // CUDA selects a GPU through its context, and HIP by its number.
    let select_prototypes;
    let select_gpu;
    if let Some(retain_context) = names.context {
        select_prototypes = format!("{retain_context}(void **, int), {select}(void *)");
        select_gpu = format!(
            "void *context;\n    {retain_context}(&context, local % gpus);\n    {select}(context);"
        );
    } else {
        select_prototypes = format!("{select}(int)");
        select_gpu = format!("{select}(local % gpus);");
    }
    format!(
        r#"int {init}(unsigned), {count}(int *), {select_prototypes}, {synchronize}(void);
int {allocate}(void **, size_t), {allocate_managed}(void **, size_t, unsigned), {free}(void *);
int {upload}(void *, const void *, size_t), {download}(void *, const void *, size_t);
#define UPLOAD(to, from, length) {upload}(to, from, (length) * sizeof(T)), {synchronize}()
#define DOWNLOAD(to, from, length) {download}(to, from, (length) * sizeof(T))

static void open_gpu(void) {{
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK") ?: getenv("MPI_LOCALRANKID") ?: getenv("SLURM_LOCALID");
    int gpus = 0, local = local_rank ? atoi(local_rank) : 0;
    if ({init}(0) || {count}(&gpus) || !gpus) puts("no GPU"), exit(2);
    {select_gpu}
}}

static T *gpu_array(long length, int is_managed) {{
    void *array;
    size_t bytes = length * sizeof(T) + 1;
    if (is_managed ? {allocate_managed}(&array, bytes, 1) : {allocate}(&array, bytes)) puts("no GPU memory"), exit(2);
    return array;
}}
#define GPU_ARRAY(length) gpu_array(length, 0)
#define MANAGED_ARRAY(length) gpu_array(length, 1)"#
    )
}
