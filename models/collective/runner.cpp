#include "models/collective/runner.h"
