rackcast_folder(catalog USES sim SUBFOLDERS hardware hugging_face software)

file(GLOB entries CONFIGURE_DEPENDS data/*.yaml)
file(GLOB fitted CONFIGURE_DEPENDS data/fitted/*.yaml)
rackcast_embed(rackcast_catalog catalog catalog_files ${entries} ${fitted})
