// The C++ interface, but for cereal.hpp, storage.hpp and text_files.hpp, which take long to compile. It needs
// C++20, and libshmem-local, which oshc++ links.
#pragma once

#include "aggregator.hpp"
#include "algorithm.hpp"
#include "array.hpp"
#include "array2d.hpp"
#include "bloom_filter.hpp"
#include "collectives.hpp"
#include "context.hpp"
#include "dist_object.hpp"
#include "future.hpp"
#include "global_ptr.hpp"
#include "lock.hpp"
#include "memory_resource.hpp"
#include "nonblocking.hpp"
#include "operators.hpp"
#include "queue.hpp"
#include "request.hpp"
#include "rma.hpp"
#include "rpc.hpp"
#include "runtime.hpp"
#include "symmetric_array.hpp"
#include "team.hpp"
#include "uneven.hpp"
#include "unordered_map.hpp"
#include "unordered_multimap.hpp"
#include "unordered_set.hpp"
#include "window.hpp"

/// The C++ interface of Isoshmem.
namespace shmem {}
