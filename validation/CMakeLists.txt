find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

rackcast_folder(validation USES scenario SUBFOLDERS rows fit logs PRIVATE Eigen3::Eigen Threads::Threads)

find_library(CSV_LIBRARY csv REQUIRED)
target_link_libraries(rackcast_sim PRIVATE ${CSV_LIBRARY})
