rackcast_folder(workload USES collective SUBFOLDERS training)
