#include "validation/diagnosis/commands.h"

#include "sim/io/host_list.h"
#include "sim/io/shell_word.h"
#include "sim/io/strings.h"
#include "validation/acceptance/finding.h"

#include <fmt/core.h>

namespace rackcast::validation::diagnosis {
namespace {

std::string on_host(const Scene& scene, std::string_view command) {
  return scene.host.empty() ? std::string{command} : validation::on_host({&scene.host, 1}, command);
}

std::string ask_driver(const Scene& scene, std::string_view question) {
  return on_host(
      scene, fmt::format("nvidia-smi {}{}", question, scene.gpu ? fmt::format(" -i {}", *scene.gpu) : ""));
}

std::string program_for(std::string_view operation) {
  return same_name(operation, "all_to_all")                                  ? "alltoall_perf"
         : same_name(operation, "send_recv") || same_name(operation, "send") ? "sendrecv_perf"
         : operation.empty()                                                 ? "all_gather_perf"
                             : shell_word(lower_case(operation) + "_perf");
}

/// nccl-tests under Open MPI, with a process for each GPU.
std::string launch(const Scene& scene, const std::vector<std::string>& hosts,
                   std::string_view variable = {}) {
  constexpr std::size_t most_spelled_out = 8;
  std::string list;
  for (const std::string& host : hosts) {
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", host, scene.gpus_per_host);
  }
  std::string command = fmt::format("mpirun -N {} ", scene.gpus_per_host);
  command += hosts.empty() ? "--hostfile HOSTS"
             : hosts.size() > most_spelled_out
                 ? fmt::format("--oversubscribe -H \"$(scontrol show hostnames {} | paste -sd,)\"",
                               shell_word(compress_hosts(hosts)))
                 : "-H " + shell_word(list);
  command +=
      scene.gpu && scene.gpus_per_host == 1 ? fmt::format(" -x CUDA_VISIBLE_DEVICES={}", *scene.gpu) : "";
  command += variable.empty() ? "" : fmt::format(" -x {}", variable);
  return fmt::format("{} {} -b 1M -e 1G -f 2", command, program_for(scene.operation));
}

} // namespace

std::string check_ports(const Scene& scene) {
  return on_host(scene, "ibstat");
}

/// NCCL prints a line for each connection, which ends in /GDRDMA if that has GPUDirect.
std::string check_gpudirect(const Scene& scene) {
  return launch(scene, scene.hosts, "NCCL_DEBUG=INFO") + " | grep 'via NET' | grep -v GDRDMA";
}

std::string check_pcie(const Scene& scene) {
  return ask_driver(scene,
                    "--query-gpu=index,pcie.link.gen.current,pcie.link.gen.max,pcie.link.width.current,"
                    "pcie.link.width.max --format=csv");
}

std::string check_nvlinks(const Scene& scene) {
  return ask_driver(scene, "nvlink --status");
}

std::string check_clocks(const Scene& scene) {
  return ask_driver(scene, "-q -d PERFORMANCE,CLOCK,POWER,TEMPERATURE");
}

/// Ethernet switches have no common tool, but more queue pairs help only where flows are hashed.
std::string check_routing(const Scene& scene) {
  return scene.is_infiniband ? "ibswitches; smparquery ARInfo SWITCH_LID"
                             : launch(scene, scene.hosts, "NCCL_IB_QPS_PER_CONNECTION=8");
}

std::string repeat_on(const Scene& scene, const std::vector<std::string>& hosts) {
  return launch(scene, hosts);
}

} // namespace rackcast::validation::diagnosis
