#include "core/nics.h"
#include "tests/capture/fake_rig.h"

#include <doctest/doctest.h>

namespace rackcast::capture {

TEST_CASE("a device's name and memory give its catalog name") {
  const auto name = [](const char* device, std::int64_t memory_mib) {
    return find_catalog_name(device, memory_mib * mib).value_or("");
  };
  CHECK(name("NVIDIA H100 80GB HBM3", 81559) == "h100-sxm5");
  CHECK(name("NVIDIA H100 PCIe", 81559) == "h100-pcie");
  CHECK(name("NVIDIA H200", 143771) == "h200-sxm");
  CHECK(name("NVIDIA H20", 97871) == "h20");
  CHECK(name("NVIDIA GH200 480GB", 97871) == "gh200");
  CHECK(name("NVIDIA A100-SXM4-40GB", 40960) == "a100-sxm4-40gb");
  CHECK(name("NVIDIA A100 80GB PCIe", 81920) == "a100-pcie-80gb");
  CHECK(name("Tesla V100-SXM2-32GB", 32768) == "v100-sxm2");
  CHECK(name("Tesla T4", 14930) == "t4");
  CHECK(name("NVIDIA L40S", 45490) == "l40s");
  CHECK(name("NVIDIA GB200", 189471) == "gb200");
  // Near relatives with other clocks or memory must not pass for these.
  CHECK(name("NVIDIA H200 NVL", 143771) == "h200-nvl");
  CHECK(name("NVIDIA H100", 65536).empty());
  CHECK(plain_gpu_name("NVIDIA H100", 65536 * mib) == "h100-64gb");
  CHECK(name("NVIDIA H20-3e", 143771).empty());
  CHECK(name("NVIDIA A100-SXM4-80GB MIG 3g.40gb", 40192).empty());
}

TEST_CASE("each GPU goes to one process, whatever the processes see") {
  SUBCASE("more processes than GPUs, and all see all") {
    const auto gpus = assign_gpus({fake_gpu("a", 0, 0), fake_gpu("a", 1, 0), fake_gpu("a", 0, 1),
                                   fake_gpu("a", 1, 1), fake_gpu("a", 0, 2), fake_gpu("a", 1, 2)});
    REQUIRE(gpus.size() == 2);
    CHECK(gpus[0].process == 0);
    CHECK(gpus[1].process == 1);
  }
  SUBCASE("each sees only its own, as device 0") {
    std::vector seen{fake_gpu("a", 5, 0), fake_gpu("a", 2, 1)};
    seen[0].device = seen[1].device = 0;
    const auto gpus = assign_gpus(seen);
    CHECK(gpus.at(1).process == 0);
    CHECK(gpus.at(1).device == 1);
  }
  SUBCASE("a chosen GPU keeps its index in the host") {
    CHECK(assign_gpus({fake_gpu("a", 5)}).at(0).device == 5);
  }
}

TEST_CASE("a GPU's NIC is the nearest of the fastest active ones") {
  namespace fs = std::filesystem;
  const TemporaryFolder sysfs;
  const auto link = [&](const std::string& from, const std::string& device) {
    fs::create_directories(sysfs.path() / device);
    fs::create_directories((sysfs.path() / from).parent_path());
    fs::create_directory_symlink(sysfs.path() / device, sysfs.path() / from);
  };
  const auto add_nic = [&](const std::string& name, const std::string& under, const char* state,
                           const char* rate) {
    const auto nic = "class/infiniband/" + name;
    link(nic + "/device", under + name);
    fs::create_directories(sysfs.path() / nic / "ports/1");
    sysfs.write(nic + "/ports/1/state", state);
    sysfs.write(nic + "/ports/1/rate", rate);
    sysfs.write(nic + "/ports/1/link_layer", "Ethernet\n");
  };
  CHECK(find_nics("0000:1B:00.0", "", sysfs.path()).names.empty());

  link("bus/pci/devices/0000:1b:00.0", "devices/socket0/switch1/gpu");
  add_nic("far", "devices/socket0/switch0/", "4: ACTIVE\n", "400 Gb/sec (4X NDR)\n");
  add_nic("near", "devices/socket0/switch1/", "4: ACTIVE\n", "400 Gb/sec (4X NDR)\n");
  add_nic("down", "devices/socket0/switch1/", "1: DOWN\n", "400 Gb/sec (4X NDR)\n");
  add_nic("storage", "devices/socket0/switch1/", "4: ACTIVE\n", "100 Gb/sec (4X EDR)\n");
  const auto nics = find_nics("0000:1B:00.0", "", sysfs.path());
  CHECK(nics.names.str() == "near");
  CHECK(nics.fabric.str() == "roce");
  CHECK(nics.gbps == 400);
  CHECK(find_nics("0000:99:00.0", "", sysfs.path()).names.str() == "far near");

  const auto allowed_by = [&](const char* ib_hca) {
    return find_nics("0000:99:00.0", ib_hca, sysfs.path()).names.str();
  };
  CHECK(allowed_by("ne,storage") == "near");
  CHECK(allowed_by("=ne,far:1") == "far");
  CHECK(allowed_by("^=far,near") == "storage");
  CHECK(allowed_by("far:2").empty());

  // On Grace each device has a PCI root of its own.
  link("bus/pci/devices/0008:01:00.0", "devices/pci0008/gpu");
  sysfs.write("devices/pci0008/gpu/numa_node", "1\n");
  sysfs.write("devices/socket0/switch0/far/numa_node", "1\n");
  sysfs.write("devices/socket0/switch1/near/numa_node", "0\n");
  CHECK(find_nics("0008:01:00.0", "", sysfs.path()).names.str() == "far");
}

} // namespace rackcast::capture
