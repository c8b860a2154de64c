#include "models/topology/topology.h"
