rackcast_folder(gpu USES catalog)
