find_library(LIBCSV csv REQUIRED)
rackcast_folder(sim SUBFOLDERS input PRIVATE yaml-cpp nlohmann_json::nlohmann_json ${LIBCSV})
