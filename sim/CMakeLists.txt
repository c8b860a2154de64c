rackcast_folder(sim SUBFOLDERS input PRIVATE yaml-cpp nlohmann_json::nlohmann_json)
