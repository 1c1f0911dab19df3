// Translations of ops on point clouds, which are tensors of [points, coordinates].
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(bounds) {
  const Value all = aten::cat(ctx.list("clouds"));
  const Value margin = ctx.optional("margin").value_or(0);
  return {aten::amin(all, {0}) - margin, aten::amax(all, {0}) + margin};
}

OPWEAVE_TRANSLATION(columns) {
  const Value cloud = ctx.tensor("cloud");
  const auto count = cloud.static_size(1);
  if (!count) return ctx.decline("the number of coordinates must be static");
  ValueList columns;
  for (int64_t i = 0; i < *count; ++i) columns.push_back(aten::select(cloud, 1, i));
  return columns;
}

// How many points are kept shows only at run time; the host gives that size a symbol.
OPWEAVE_TRANSLATION(within) {
  const Value cloud = ctx.tensor("cloud");
  const Value is_near = aten::linalg_vector_norm(cloud, 2, {1}) <= ctx.scalar("radius");
  return onnx::Compress(cloud, is_near, "axis"_a = 0);
}

// An op that writes returns its results, and then the new value of each written argument.
OPWEAVE_TRANSLATION(recenter) {
  const Value cloud = ctx.tensor("cloud");
  const Value center = aten::mean(cloud, {0});
  return {center, cloud - center};
}
