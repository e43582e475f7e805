//! GPU memory as C, for reproducers. They declare the driver's calls, so that they need no toolkit.

use crate::gpu::MemoryKind;
use checker::script::GpuDialect;

/// For a window and local arrays in these kinds of memory.
pub fn dialect(memory: [MemoryKind; 2]) -> Option<GpuDialect> {
    let maker = memory.iter().find_map(|kind| kind.maker())?;
    let (init, count, select, free) = (maker.init, maker.count, maker.select, maker.free);
    let (allocate, managed) = (maker.allocate, maker.allocate_managed);
    let (upload, download, synchronize) = (maker.upload, maker.download, maker.synchronize);
    let (selects, selection) = match maker.context {
        Some(retain) => (
            format!("{retain}(void **, int), {select}(void *)"),
            format!("void *context;\n    {retain}(&context, local % gpus), {select}(context);"),
        ),
        None => (format!("{select}(int)"), format!("{select}(local % gpus);")),
    };
    let declarations = format!(
        r#"int {init}(unsigned), {count}(int *), {selects}, {synchronize}(void);
int {allocate}(void **, size_t), {managed}(void **, size_t, unsigned), {free}(void *);
int {upload}(void *, const void *, size_t), {download}(void *, const void *, size_t);
#define UPLOAD(to, from, length) {upload}(to, from, (length) * sizeof(T)), {synchronize}()
#define DOWNLOAD(to, from, length) {download}(to, from, (length) * sizeof(T))

static void open_gpu(void) {{
    const char *told = getenv("OMPI_COMM_WORLD_LOCAL_RANK") ?: getenv("MPI_LOCALRANKID") ?: getenv("SLURM_LOCALID");
    int gpus = 0, local = told ? atoi(told) : 0;
    if ({init}(0) || {count}(&gpus) || !gpus) puts("no GPU"), exit(2);
    {selection}
}}

static T *gpu_array(long length, int is_managed) {{
    void *array;
    size_t bytes = length * sizeof(T) + 1;
    if (is_managed ? {managed}(&array, bytes, 1) : {allocate}(&array, bytes)) puts("no GPU memory"), exit(2);
    return array;
}}
#define GPU_ARRAY(length) gpu_array(length, 0)
#define MANAGED_ARRAY(length) gpu_array(length, 1)"#
    );
    let allocators = memory.map(|kind| match kind {
        MemoryKind::Host | MemoryKind::Library => None,
        MemoryKind::Managed => Some("MANAGED_ARRAY"),
        MemoryKind::Cuda | MemoryKind::Rocm => Some("GPU_ARRAY"),
    });
    Some(GpuDialect { library: maker.libraries[0], declarations, allocators, free })
}
