// What a library may do with the elements of weights. Both functions may throw Declined.
#pragma once

#include "core/build/builder.hpp"

namespace opweave::core {

struct LibraryKernel {
  opweave_kernel function;
  /// Bytes.
  std::string parameters;
  /// Whom to blame when it fails.
  std::string plugin, stage;
};

/// See `opweave_host::transform`.
Values transform_weights(Builder& builder, const Values& sources, const Values& results,
                         const LibraryKernel& kernel);

/// See `opweave_host::magnitude`.
Value magnitude_of(Builder& builder, const Value& tensor);

}  // namespace opweave::core
