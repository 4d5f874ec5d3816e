// The C++ interface, but for cereal.hpp and the headers for files. It needs C++20, and libshmem-pgas and
// libshmem-local, which oshc++ links.
#pragma once

#include "aggregator.hpp"
#include "algorithm.hpp"
#include "array.hpp"
#include "array2d.hpp"
#include "bloom_filter.hpp"
#include "collectives/collectives.hpp"
#include "collectives/nonblocking.hpp"
#include "collectives/operators.hpp"
#include "collectives/uneven.hpp"
#include "core/context.hpp"
#include "core/lock.hpp"
#include "core/memory_resource.hpp"
#include "core/request.hpp"
#include "core/team.hpp"
#include "messages/dist_object.hpp"
#include "messages/future.hpp"
#include "queue.hpp"
#include "rma/global_ptr.hpp"
#include "rma/rma.hpp"
#include "rma/symmetric_array.hpp"
#include "rma/window.hpp"
#include "rpc.hpp"
#include "runtime.hpp"
#include "sequence.hpp"
#include "unordered_map.hpp"
#include "unordered_multimap.hpp"
#include "unordered_set.hpp"

/// The C++ interface of Isoshmem.
namespace shmem {}
