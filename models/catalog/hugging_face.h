#pragma once

#include "models/catalog/model_shape.h"

namespace rackcast {

/// Whether `name` is the path of a Hugging Face config.json, or of its folder, and not a catalog name.
bool names_model_file(const Node& name, const Catalog& catalog);

/// The keys of a catalog model that say what the config.json at `path` does.
Node translate_hugging_face(const Node& path);

/// A model from a catalog name, a config.json, or a mapping whose `base` may be either.
ModelShape read_model(const Node& reference, const Catalog& catalog);

} // namespace rackcast
