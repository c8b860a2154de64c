# The peers that tools/bench/bench.py measures. It builds them; the default build does not.
if(TARGET simgrid)
  add_executable(bench-simgrid EXCLUDE_FROM_ALL peers/simgrid_flows.cpp)
  target_link_libraries(bench-simgrid PRIVATE rackcast_topology simgrid)
endif()

find_library(NS3_CORE ns3-core)
find_library(NS3_NETWORK ns3-network)
find_library(NS3_POINT_TO_POINT ns3-point-to-point)
if(NS3_CORE AND NS3_NETWORK AND NS3_POINT_TO_POINT)
  add_executable(bench-ns3 EXCLUDE_FROM_ALL peers/ns3_forwarding.cpp)
  target_link_libraries(bench-ns3 PRIVATE ${NS3_POINT_TO_POINT} ${NS3_NETWORK} ${NS3_CORE})
endif()
