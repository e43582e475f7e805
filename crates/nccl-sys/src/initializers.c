/* These functions expose NCCL's initializer macros, which bindgen cannot translate. Their default
 * values differ between NCCL's versions. */

#include <nccl_device/host.h>

ncclDevCommRequirements_t farside_nccl_requirements(void) {
  return (ncclDevCommRequirements_t)NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
}

ncclCommProperties_t farside_nccl_properties(void) {
  return (ncclCommProperties_t)NCCL_COMM_PROPERTIES_INITIALIZER;
}
