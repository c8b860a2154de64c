rackcast_folder(logs USES site operations SUBFOLDERS nccl_tests PRIVATE simdjson::simdjson)
