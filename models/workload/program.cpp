#include "models/workload/program.h"
