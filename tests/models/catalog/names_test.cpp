#include "models/catalog/hardware/cluster_spec.h"
#include "models/catalog/hardware/gpu_names.h"
#include "models/catalog/model_shape.h"
#include "sim/settings/yaml.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

namespace rackcast::catalog {
namespace {

std::string gpu_called(const std::string& name, std::int64_t mebibytes = 0, std::uint64_t pci_id = 0) {
  return catalog_gpu({name, Bytes{mebibytes << 20}, pci_id}, Catalog{}).value_or("none");
}

TEST_CASE("a driver's name or a PCI id gives that very product") {
  // From NVIDIA's table of supported products.
  for (const auto& [name, id, listed] :
       {std::tuple{"NVIDIA H100 80GB HBM3", 0x2330, "h100-sxm5"},
        {"NVIDIA H100 PCIe", 0x2331, "h100-pcie"},
        {"NVIDIA H100 NVL", 0x2321, "h100-nvl"},
        {"NVIDIA H200 NVL", 0x233b, "h200-nvl"},
        {"NVIDIA H200", 0x2335, "h200-sxm"},
        {"NVIDIA H20", 0x2329, "h20"},
        {"NVIDIA H800 PCIe", 0x2322, "h800-pcie"},
        {"NVIDIA A10", 0x2236, "a10"},
        {"NVIDIA A30", 0x20b7, "a30"},
        {"NVIDIA A800-SXM4-80GB", 0x20f3, "a800-sxm4-80gb"},
        {"NVIDIA A800 80GB PCIe", 0x20f5, "a800-pcie-80gb"},
        {"A100-SXM4-40GB", 0x20b0, "a100-sxm4-40gb"},
        {"NVIDIA L4", 0x27b8, "l4"},
        {"NVIDIA L20", 0x26ba, "l20"},
        {"NVIDIA GeForce RTX 4090", 0x2684, "rtx-4090"},
        {"NVIDIA B300 SXM6 AC", 0x3182, "b300"},
        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", 0x2bb5, "rtx-pro-6000"}}) {
    CHECK(gpu_called(name) == listed);
    CHECK(gpu_called("NVIDIA Graphics Device", 0, id) == listed);
    CHECK(Catalog{}.get<GpuSpec>(name).name == listed);
  }
  CHECK(gpu_called("NVIDIA H100", 81559) == "h100-sxm5");
  CHECK(gpu_called("NVIDIA H100", 97871) == "h100-96gb-hbm2e-500w");
}

TEST_CASE("a near name is no other product's") {
  for (const char* name :
       {"NVIDIA GeForce RTX 4090 D", "NVIDIA GeForce RTX 4090 Laptop GPU", "NVIDIA A10G", "NVIDIA L2",
        "NVIDIA H20-3e", "NVIDIA H800 NVL", "NVIDIA A100-SXM-64GB", "NVIDIA GH200 144G HBM3e",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "NVIDIA A100-SXM4-80GB MIG 3g.40gb",
        "NVIDIA", ""}) {
    INFO(std::string{name});
    CHECK(gpu_called(name) == "none");
  }
}

TEST_CASE("every GPU of the catalog has a driver's name and a PCI id that lead back to it") {
  const Catalog catalog;
  for (const std::string& name : catalog.names(GpuSpec::section)) {
    CAPTURE(name);
    Node own;
    for (const Node& mapping : catalog.layers(GpuSpec::section, Node::scalar(name)).mappings) {
      own = mapping.find("base") != nullptr ? mapping : own;
    }
    REQUIRE((own.find("driver_names") != nullptr && own.find("pci_ids") != nullptr));
    for (const Node& driver_name : own.find("driver_names")->items()) {
      CHECK(gpu_called(driver_name.text(), catalog.get<GpuSpec>(name).memory.count() >> 20) == name);
    }
    CHECK(gpu_called("", 0, std::stoull(own.find("pci_ids.0")->text(), nullptr, 16)) == name);
  }
}

TEST_CASE("the usual node of a card has PCIe alone") {
  const Catalog catalog;
  for (const char* name : {"rtx-4090", "a10", "a30", "l20", "h100-nvl", "h200-nvl", "h800-pcie"}) {
    for (const std::string& node :
         {usual_node_of(catalog.get<GpuSpec>(name), catalog), std::string{"dgx-h100"}}) {
      const Node cluster = Node{}.with("node.base", Node::scalar(node)).with("node.gpu", Node::scalar(name));
      CHECK(read_cluster(cluster, catalog).pools.front().node.interior == Interior::pcie);
    }
  }
}

TEST_CASE("a model goes by its Hugging Face names, unless a folder of that name holds another") {
  const Catalog catalog;
  for (const auto& [name, listed] : {std::pair{"Llama-3.1-70B", "llama3-70b"},
                                     {"meta-llama/Llama-3.1-8B", "llama3-8b"},
                                     {"meta-llama/Meta-Llama-3-8B-Instruct", "llama3-8b"},
                                     {"Llama 3.3 70B Instruct", "llama3-70b"},
                                     {"mistralai/Mixtral-8x7B-Instruct-v0.1", "mixtral-8x7b"},
                                     {"DeepSeek-R1", "deepseek-v3"},
                                     {"resnet50", "resnet-50"}}) {
    CHECK(read_model(Node::scalar(name), catalog).name == listed);
  }
  for (const char* name :
       {"meta-llama/Llama-3.2-1B", "DeepSeek-R1-Distill-Llama-8B", "bert-base-cased", "qwen-38b"}) {
    CHECK_FALSE(catalog.lookup(ModelShape::section, name));
  }
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder.path() / "Llama-3.1-8B");
  folder.write("Llama-3.1-8B/config.json",
               R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64,
                                              "num_attention_heads": 4, "vocab_size": 100})");
  CHECK(read_model(parse_yaml("Llama-3.1-8B", {"in.yaml", folder.path()}), catalog).layers == 2);
}

TEST_CASE("a profile may override an entry under any of its names, or take one for an entry of its own") {
  const Catalog catalog = Catalog{}.with_profile(parse_yaml(R"(
gpus:
  NVIDIA H100 80GB HBM3: {sms: 100}
  mine: {base: a10, sms: 80, driver_names: [NVIDIA A10G], pci_ids: [0x2237]}
models:
  llama-3.1-8b: {base: llama3-8b, layers: 2}
)",
                                                            {"in.yaml", {}}));
  CHECK(catalog.get<NodeSpec>("dgx-h100").gpu.sms == 100);
  CHECK(catalog_gpu({"NVIDIA A10G"}, catalog) == "mine");
  CHECK(catalog_gpu({.pci_id = 0x2237}, catalog) == "mine");
  CHECK(catalog.get<ModelShape>("llama-3.1-8b").layers == 2);
  CHECK(catalog.get<ModelShape>("llama3-8b").layers == 32);
}

TEST_CASE("a slip gets a suggestion, and another product does not") {
  const Catalog catalog;
  for (const auto& [section, name] : {std::pair{"nodes", "gb900-nvl72"},
                                      {"nodes", "gb200-nvl36"},
                                      {"nodes", "dgx-b100"},
                                      {"nodes", "dgx-2"},
                                      {"nodes", "a10"},
                                      {"models", "llama3-7b"},
                                      {"models", "Llama-3.2-3B"},
                                      {"models", "mixtral-8x14b"},
                                      {"models", "deepseek-v2"},
                                      {"gpus", "a10g"},
                                      {"gpus", "l2"},
                                      {"gpus", "NVIDIA H800 NVL"},
                                      {"gpus", "geforce-rtx-4090-d"},
                                      {"gpus", "rtx-4090-d"},
                                      {"gpus", "rtx-5090"},
                                      {"gpus", "p100-pcie"},
                                      {"gpus", "NVIDIA GeForce RTX 4090 Laptop GPU"}}) {
    CHECK(catalog.remedy_for(section, name).substr(0, 11) == "choose from");
  }
  for (const auto& [section, name, meant] : {std::tuple{"nodes", "gb200-nlv72", "gb200-nvl72"},
                                             {"nodes", "bg200-nvl72", "gb200-nvl72"},
                                             {"nodes", "dgx-hl00", "dgx-h100"},
                                             {"nodes", "gb200-nvl", "gb200-nvl72"},
                                             {"gpus", "h200-nlv", "h200-nvl"},
                                             {"models", "maverick", "llama4-maverick"},
                                             {"models", "Lama-3.1-70B", "Llama-3.1-70B"}}) {
    CHECK(catalog.remedy_for(section, name) == std::string{"did you mean '"} + meant + "'?");
  }
}

} // namespace
} // namespace rackcast::catalog
