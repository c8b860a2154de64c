#include "cuda/cuda_rig.h"

#include "core/errors.h"
#include "core/nics.h"
#include "cuda/communicator.h"
#include "cuda/nvml.h"
#include "cuda/operations.h"
#include "cuda/worker.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <unistd.h>

namespace rackcast::capture {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

std::string library_version(int code) {
  if (code == 0) {
    return "";
  }
  return join({std::to_string(code / 10000), std::to_string(code / 100 % 100), std::to_string(code % 100)},
              ".");
}

std::string cuda_version(int code) {
  return std::to_string(code / 1000) + '.' + std::to_string(code % 1000 / 10);
}

std::string why_no_gpu(cudaError_t status) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) {
    return "no NVIDIA driver is loaded";
  }
  if (status == cudaErrorInsufficientDriver) {
    return "the driver supports CUDA " + cuda_version(driver) + ", and this program was built with " +
           cuda_version(CUDART_VERSION) + "; build it with an older toolkit";
  }
  return std::string{cudaGetErrorString(status)} + "; see nvidia-smi and CUDA_VISIBLE_DEVICES";
}

Gpu describe_gpu(int ordinal, const NcclEnvironment& nccl) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  const auto bus_id = pci_bus_id_of(ordinal);
  int runtime = 0;
  check(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion");

  Gpu gpu;
  gpu.host = host_name();
  gpu.ordinal = ordinal;
  gpu.name = properties.name;
  gpu.pci_bus_id = bus_id;
  gpu.capability = 10 * properties.major + properties.minor;
  gpu.sms = properties.multiProcessorCount;
  gpu.memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem);
  gpu.nics = find_nics(bus_id, setting_of(nccl, "NCCL_IB_HCA"));
  gpu.versions.cuda = cuda_version(runtime);
  gpu.versions.cublas = library_version(cublas_version());
  gpu.versions.cudnn = library_version(cudnn_version());
  gpu.versions.nccl = library_version(nccl_version());
  NvmlDevice{bus_id}.describe(gpu);
  return gpu;
}

} // namespace

std::vector<Gpu> CudaRig::visible_gpus(const NcclEnvironment& nccl) {
  int count = 0;
  const auto status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw CannotStart("no GPU on " + host_name() + ": " +
                      why_no_gpu(status == cudaSuccess ? cudaErrorNoDevice : status));
  }
  std::vector<Gpu> gpus(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    gpus[ordinal] = describe_gpu(ordinal, nccl);
  }
  return gpus;
}

std::int64_t CudaRig::free_bytes(const Gpu& gpu) {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaSetDevice(gpu.ordinal), "cudaSetDevice");
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  return static_cast<std::int64_t>(free);
}

void CudaRig::set_nccl_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot set " + name);
  }
}

GroupId CudaRig::new_group_id() {
  return make_group_id();
}

std::unique_ptr<Worker> CudaRig::open(const Gpu& gpu) {
  return make_worker(gpu);
}

} // namespace rackcast::capture
