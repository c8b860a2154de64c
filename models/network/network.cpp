#include "models/network/network.h"
