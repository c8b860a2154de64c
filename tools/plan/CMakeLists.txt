rackcast_folder(plan USES validation SUBFOLDERS serving)
