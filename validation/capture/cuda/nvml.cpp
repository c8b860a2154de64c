#include "cuda/nvml.h"

#include <dlfcn.h>

namespace rackcast::capture {
namespace {

// From nvml.h, whose interface NVIDIA keeps stable. Its enumerations are passed as unsigned.
constexpr int nvml_success = 0;
constexpr unsigned nvml_clock_sm = 1;
constexpr unsigned nvml_clock_memory = 2;
constexpr unsigned nvml_temperature_gpu = 0;
constexpr unsigned nvml_most_nvlinks = 18;
constexpr int nvml_remote_is_gpu = 0;
constexpr int nvml_remote_is_switch = 2;
constexpr unsigned nvml_p2p_over_nvlink = 2;
constexpr int nvml_p2p_ok = 0;
constexpr unsigned char nvml_fabric_completed = 3;
constexpr unsigned nvml_field_instant_power = 186;
constexpr int nvml_value_is_unsigned = 1;

/// nvmlFieldValue_t, for a field that holds an unsigned.
struct NvmlField {
  unsigned id;
  unsigned scope;
  long long timestamp;
  long long latency_us;
  int value_type;
  int status;
  unsigned value;
  unsigned rest_of_value;
};

/// nvmlGpuFabricInfo_v2_t.
struct NvmlFabric {
  unsigned version = sizeof(NvmlFabric) | 2U << 24U;
  std::array<unsigned char, 16> cluster{};
  int status = 0;
  unsigned clique = 0;
  unsigned char state = 0;
  unsigned health = 0;
};

/// Null if the library is missing or does not start. It stays loaded until the process ends.
void* nvml_library() {
  static void* const library = []() -> void* {
    void* loaded = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    const auto start =
        loaded == nullptr ? nullptr : reinterpret_cast<int (*)()>(dlsym(loaded, "nvmlInit_v2"));
    return start != nullptr && start() == nvml_success ? loaded : nullptr;
  }();
  return library;
}

/// True if the function exists and succeeds. The arguments must have exactly the types of its parameters.
template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  void* function = nvml_library() == nullptr ? nullptr : dlsym(nvml_library(), name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == nvml_success;
}

/// Calls a function whose last parameter receives an unsigned.
template <class... Selectors>
std::optional<int> ask_nvml(const char* name, void* device, Selectors... selectors) {
  unsigned value = 0;
  if (device == nullptr || !call_nvml(name, device, selectors..., &value)) {
    return std::nullopt;
  }
  return static_cast<int>(value);
}

std::optional<int> watts(std::optional<int> milliwatts) {
  return milliwatts ? std::optional{(*milliwatts + 500) / 1000} : std::nullopt;
}

} // namespace

NvmlDevice::NvmlDevice(const std::string& pci_bus_id) {
  if (!call_nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id.c_str(), &handle_)) {
    handle_ = nullptr;
  }
}

void NvmlDevice::describe(Gpu& gpu) const {
  if (handle_ == nullptr) {
    return;
  }
  std::array<char, 80> driver{};
  if (call_nvml("nvmlSystemGetDriverVersion", driver.data(), static_cast<unsigned>(driver.size()))) {
    gpu.versions.driver = driver.data();
  }
  gpu.device = ask_nvml("nvmlDeviceGetIndex", handle_);
  gpu.power_limit_w = watts(ask_nvml("nvmlDeviceGetEnforcedPowerLimit", handle_));
  gpu.pcie_width = ask_nvml("nvmlDeviceGetCurrPcieLinkWidth", handle_);
  gpu.pcie_generation = ask_nvml("nvmlDeviceGetMaxPcieLinkGeneration", handle_);
  gpu.max_sm_mhz = ask_nvml("nvmlDeviceGetMaxClockInfo", handle_, nvml_clock_sm);
  describe_nvlinks(gpu);
  gpu.nvlink_peers = nvlink_peers();
  gpu.nvlink_fabric = nvlink_fabric();
}

Telemetry NvmlDevice::telemetry() const {
  Telemetry state;
  if (handle_ == nullptr) {
    return state;
  }
  state.sm_mhz = ask_nvml("nvmlDeviceGetClockInfo", handle_, nvml_clock_sm);
  unsigned long long reasons = 0;
  if (call_nvml("nvmlDeviceGetCurrentClocksEventReasons", handle_, &reasons) ||
      call_nvml("nvmlDeviceGetCurrentClocksThrottleReasons", handle_,
                &reasons)) { // Its name in older drivers.
    state.throttle = reasons;
  }
  state.power_w = power_w();
  state.memory_mhz = ask_nvml("nvmlDeviceGetClockInfo", handle_, nvml_clock_memory);
  state.temperature_c = ask_nvml("nvmlDeviceGetTemperature", handle_, nvml_temperature_gpu);
  return state;
}

void NvmlDevice::move_thread_near() const {
  if (handle_ != nullptr) {
    call_nvml("nvmlDeviceSetCpuAffinity", handle_); // A scheduler may forbid it, and then its choice stands.
  }
}

std::optional<int> NvmlDevice::power_w() const {
  NvmlField field{};
  field.id = nvml_field_instant_power;
  if (call_nvml("nvmlDeviceGetFieldValues", handle_, 1, &field) && field.status == nvml_success &&
      field.value_type == nvml_value_is_unsigned) {
    return watts(static_cast<int>(field.value));
  }
  // On recent GPUs this is the mean of a second, which is longer than most cases.
  return watts(ask_nvml("nvmlDeviceGetPowerUsage", handle_));
}

void NvmlDevice::describe_nvlinks(Gpu& gpu) const {
  int active = 0;
  bool switched = false;
  bool direct = false;
  for (unsigned link = 0; link < nvml_most_nvlinks; ++link) {
    if (ask_nvml("nvmlDeviceGetNvLinkState", handle_, link) == 1) {
      ++active;
      const auto remote = ask_nvml("nvmlDeviceGetNvLinkRemoteDeviceType", handle_, link);
      switched = switched || remote == nvml_remote_is_switch;
      direct = direct || remote == nvml_remote_is_gpu;
    }
  }
  gpu.nvlinks = active;
  if (active == 0) {
    gpu.intra = "pcie";
  } else if (switched || direct) { // A virtual machine may hide the far ends.
    gpu.intra = switched ? "nvswitch" : "nvlink";
  }
}

std::optional<GpuSet> NvmlDevice::nvlink_peers() const {
  unsigned count = 0;
  if (!call_nvml("nvmlDeviceGetCount_v2", &count)) {
    return std::nullopt;
  }
  GpuSet peers;
  for (unsigned index = 0; index < count && index < peers.size(); ++index) {
    void* other = nullptr;
    if (call_nvml("nvmlDeviceGetHandleByIndex_v2", index, &other) && other != handle_) {
      const auto status = ask_nvml("nvmlDeviceGetP2PStatus", handle_, other, nvml_p2p_over_nvlink);
      if (!status) {
        return std::nullopt;
      }
      peers[index] = status == nvml_p2p_ok;
    }
  }
  return peers;
}

std::string NvmlDevice::nvlink_fabric() const {
  NvmlFabric fabric;
  // As in NCCL, a cluster of all zeros means that NVLink ends at the host.
  if (!call_nvml("nvmlDeviceGetGpuFabricInfoV", handle_, &fabric) || fabric.state != nvml_fabric_completed ||
      fabric.cluster == NvmlFabric{}.cluster) {
    return "";
  }
  constexpr std::string_view digits = "0123456789abcdef";
  std::string name;
  for (const unsigned byte : fabric.cluster) {
    name += {digits[byte / 16], digits[byte % 16]};
  }
  return name + '.' + std::to_string(fabric.clique);
}

} // namespace rackcast::capture
