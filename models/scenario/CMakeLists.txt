rackcast_folder(scenario USES workload SUBFOLDERS jobs)
