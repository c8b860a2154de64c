rackcast_folder(network USES topology SUBFOLDERS analytic flow)
