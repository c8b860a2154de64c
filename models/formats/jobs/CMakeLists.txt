find_package(tomlplusplus REQUIRED)
rackcast_folder(jobs USES operations workload SUBFOLDERS shell training megatron
                PRIVATE simdjson::simdjson tomlplusplus::tomlplusplus)
